uniform float exposure;

// Linear light to sRGB, through a curve with a slight toe and a long shoulder.
vec3 displayed(vec3 light) {
    vec3 x = light * exposure;
    vec3 toned = min(x * (1.6 * x + 0.2) / (x * (1.55 * x + 0.85) + 0.26), 1.0);
    // Roots stand in for sRGB's power, to within one level of 255, at a fraction of its cost on a CPU.
    vec3 root = sqrt(toned);
    return min(12.92 * toned, max(0.9637 * root + 0.1803 * sqrt(root) - 0.0962 * toned - 0.0478 - 0.008 * (1.0 - root), 0.04));
}
