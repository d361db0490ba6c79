uniform mat4 to_clip;
uniform float depth_scale;

in vec3 position;
in vec2 uv;

out vec2 surface_uv;
out float surface_depth;

void main() {
    gl_Position = to_clip * vec4(position, 1.0);
    surface_uv = uv;
    surface_depth = gl_Position.z * depth_scale;
}
