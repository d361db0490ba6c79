// What the lighting pass needs to know of the nearest surface.
uniform sampler2D image;
uniform float finish;
uniform float glow;

in vec3 surface_normal;
in vec4 surface_colour;
in vec2 surface_uv;

layout(location = 0) out vec4 albedo_and_glow;
layout(location = 1) out vec4 normal_and_finish;
layout(location = 2) out float depth;

void main() {
    vec3 albedo = surface_colour.rgb;
#ifdef TEXTURED
#ifdef ACTOR
    // Trilinear filtering takes the eyebrows off a face. A bias is slow on llvmpipe, so scenery goes without.
    vec4 texel = texture(image, surface_uv, -0.7);
#else
    vec4 texel = texture(image, surface_uv);
#endif
#ifdef CUT_OUT
    if (texel.a < 0.5) discard;
#endif
    albedo *= texel.rgb;
#endif
#if defined(CUT_OUT) && !defined(ACTOR)
    float side = 0.5;  // Light comes through leaves, so both sides look alike.
#else
    float side = gl_FrontFacing ? 0.5 : -0.5;
#endif
    // Stretched to the unit cube, a normal makes the most of eight bits.
    vec3 size = abs(surface_normal);
    float stretch = side / max(max(size.x, size.y), max(size.z, 1e-20));
    // What glows needs no occlusion, so the two share a channel: openness up to a half, glow above it.
    albedo_and_glow = vec4(albedo, (glow > 0.0 ? 127.0 + 128.0 * glow : 127.0 * surface_colour.a) / 255.0);
    normal_and_finish = vec4(surface_normal * stretch + 0.5, finish);
    depth = 1.0 / gl_FragCoord.w;
}
