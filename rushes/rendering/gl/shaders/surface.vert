uniform mat4 to_clip;

in vec3 position;
in vec3 normal;
in vec2 uv;
in vec3 colour;
in float openness;

out vec3 surface_normal;
out vec4 surface_colour;
out vec2 surface_uv;

void main() {
    gl_Position = to_clip * vec4(position, 1.0);
    surface_normal = normal;
    surface_colour = vec4(colour, openness);
    surface_uv = uv;
}
