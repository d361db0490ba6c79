// Averages a pixel's samples of colour. Depth is the middle sample alone.
uniform sampler2D colours;
uniform sampler2D depths;

layout(location = 0) out vec4 colour;
layout(location = 1) out float depth;

void main() {
    ivec2 corner = ivec2(gl_FragCoord.xy) * SAMPLES;
    vec4 sum = vec4(0.0);
    for (int y = 0; y < SAMPLES; y++) {
        for (int x = 0; x < SAMPLES; x++) {
            sum += texelFetch(colours, corner + ivec2(x, y), 0);
        }
    }
    colour = sum / float(SAMPLES * SAMPLES);
    depth = texelFetch(depths, corner + SAMPLES / 2, 0).r;
}
