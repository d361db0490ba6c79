// One direction of a tent filter over warped depth and its square.
#include "shadow_warp.glsl"

uniform sampler2D source;
uniform ivec2 corner;

out vec4 moments;

void main() {
    ivec2 here = ivec2(gl_FragCoord.xy) - corner;
    ivec2 last = textureSize(source, 0) - 1;
    moments = vec4(0.0);
    for (int offset = -RADIUS; offset <= RADIUS; offset++) {
#ifdef FIRST_PASS
        vec2 depth = warped(texelFetch(source, clamp(here + ivec2(offset, 0), ivec2(0), last), 0).r);
        vec4 value = vec4(depth, depth * depth);
#else
        vec4 value = texelFetch(source, clamp(here + ivec2(0, offset), ivec2(0), last), 0);
#endif
        moments += value * (float(RADIUS + 1 - abs(offset)) / float((RADIUS + 1) * (RADIUS + 1)));
    }
}
