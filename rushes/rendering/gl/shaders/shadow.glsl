#include "shadow_warp.glsl"

uniform sampler2D cascades;
uniform sampler2D actor_map;
uniform mat3 sun_axes;
uniform vec3 focus;
uniform vec3 cascade_reach;
uniform float cascade_texel;
uniform float depth_reach;
uniform vec3 actor_centre;
uniform float actor_reach;

// Chebyshev's bound on the share of the filter's area that lies no nearer to the sun than this depth.
float lit_share(sampler2D map, vec2 place, float depth) {
    vec4 moments = textureLod(map, place, 0.0);
    vec2 gap = max(warped(depth) - moments.xy, 0.0);
    vec2 squares = moments.xy * moments.xy;
    vec2 variance = max(moments.zw - squares, squares * vec2(1e-4, 2e-6));
    vec2 bounds = variance / (variance + gap * gap);
    return smoothstep(0.1, 1.0, min(bounds.x, bounds.y));
}

float sun_visibility(vec3 position, vec3 normal) {
    vec3 place = sun_axes * (position - focus);
    vec3 outward = sun_axes * normal;
    vec3 size = abs(place);
    float extent = max(max(size.x, size.y), size.z / depth_reach) * 1.02;
    float cascade = step(cascade_reach.x, extent) + step(cascade_reach.y, extent);
    float reach = cascade == 0.0 ? cascade_reach.x : cascade == 1.0 ? cascade_reach.y : cascade_reach.z;
    // Lifted off the surface by the filter's width, a point is not shaded by its own neighbours.
    vec3 mapped = place / reach + outward * (2.0 * cascade_texel);
    vec2 square = clamp(mapped.xy * 0.5 + 0.5, 0.001, 0.999);
    float lit = lit_share(cascades, vec2((square.x + cascade) / 3.0, square.y), mapped.z / depth_reach);
    lit = mix(lit, 1.0, smoothstep(0.85, 1.0, extent / cascade_reach.z));

    // Beyond the actors' map, its empty rim repeats.
    mapped = (place - actor_centre) / actor_reach + outward * 0.008;
    return lit * lit_share(actor_map, mapped.xy * 0.5 + 0.5, mapped.z / depth_reach);
}
