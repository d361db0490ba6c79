uniform sampler2D image;

in vec2 surface_uv;
in float surface_depth;

out float depth;

void main() {
#ifdef CUT_OUT
    if (texture(image, surface_uv).a < 0.5) discard;
#endif
    depth = surface_depth;
}
