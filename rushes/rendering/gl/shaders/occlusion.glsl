// Reads what occlusion.py and contact.py work out.
uniform sampler3D occlusion_grid;
uniform vec3 floor_point;
uniform vec3 grid_even_within;
uniform vec3 grid_scale;
uniform vec3 grid_origin;
uniform vec3 grid_cells;
uniform sampler2D contact_map;
uniform float contact_span;

float openness(vec3 position, vec3 normal) {
    vec3 offset = (position - floor_point) / grid_even_within;
    vec3 growth = sqrt(offset * offset + 1.0);
    vec3 cell = sign(offset) * log(abs(offset) + growth) * grid_scale + grid_origin;
    vec3 outward = normalize(normal * growth * grid_even_within / grid_scale);
    vec3 place = (cell + outward) / grid_cells;
    vec4 blockers = textureLod(occlusion_grid, place.zyx, 0.0);
    // In this sum a surface's own plane cancels out.
    float blocked = blockers.w + 2.0 * dot(blockers.xyz - 0.5, outward);
    vec3 inside = min(place, 1.0 - place);
    return 1.0 - clamp(1.7 * blocked + 0.04, 0.0, 0.8) * clamp(25.0 * min(min(inside.x, inside.y), inside.z), 0.0, 1.0);
}

float contact_light(vec3 position) {
    vec3 offset = position - floor_point;
    float light = textureLod(contact_map, offset.xz / contact_span + 0.5, 0.0).r;
    return mix(light, 1.0, min(abs(offset.y) / 0.3, 1.0));
}
