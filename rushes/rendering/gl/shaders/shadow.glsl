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
    vec3 sums = textureLod(map, place, 0.0).rgb;
    if (sums.z < 1e-3) return 1.0;
    vec2 moments = sums.xy / sums.z;
    float gap = max(warped(depth) / moments.x - 1.0, 0.0);
    float variance = max(moments.y / (moments.x * moments.x) - 1.0, 1e-4);
    return mix(1.0, smoothstep(0.1, 1.0, variance / (variance + min(gap * gap, 1e30))), sums.z);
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

    vec3 near_actors = place - actor_centre + outward * (0.008 * actor_reach);
    if (max(abs(near_actors.x), abs(near_actors.y)) < actor_reach && lit > 0.0) {
        near_actors /= actor_reach;
        lit *= lit_share(actor_map, near_actors.xy * 0.5 + 0.5, min(near_actors.z / depth_reach, 0.99));
    }
    return lit;
}
