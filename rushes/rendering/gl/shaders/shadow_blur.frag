// One direction of a tent filter over the mean and mean square of warped depth.
#include "shadow_warp.glsl"

uniform sampler2D source;
uniform ivec2 corner;

out vec2 moments;

void main() {
    ivec2 here = ivec2(gl_FragCoord.xy) - corner;
    ivec2 last = textureSize(source, 0) - 1;
    moments = vec2(0.0);
    for (int offset = -RADIUS; offset <= RADIUS; offset++) {
#ifdef FIRST_PASS
        float depth = warped(texelFetch(source, clamp(here + ivec2(offset, 0), ivec2(0), last), 0).r);
        vec2 value = vec2(depth, depth * depth);
#else
        vec2 value = texelFetch(source, clamp(here + ivec2(0, offset), ivec2(0), last), 0).rg;
#endif
        moments += value * (float(RADIUS + 1 - abs(offset)) / float((RADIUS + 1) * (RADIUS + 1)));
    }
}
