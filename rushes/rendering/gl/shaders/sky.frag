#include "display.glsl"

const float PI = 3.14159265;

uniform sampler2D panorama;
uniform float turn;
uniform float sky_exposure;
uniform mat3 pixel_to_ray;

out vec4 colour;

void main() {
    vec3 ray = pixel_to_ray * vec3(gl_FragCoord.xy, 1.0);
    vec2 place = 0.5 - vec2((atan(ray.x, ray.z) - turn) / (2.0 * PI), atan(ray.y, length(ray.xz)) / PI);
    colour = vec4(displayed(textureLod(panorama, place, 0.0).rgb * sky_exposure), 1.0);
}
