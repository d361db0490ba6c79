// Exposed linear light to sRGB, through a curve with a slight toe and a long shoulder.
vec3 displayed(vec3 x) {
    vec3 toned = min(x * (1.9 * x + 0.14) / (x * (1.84 * x + 0.8) + 0.27), 1.0);
    // Roots stand in for sRGB's power, to within one level of 255, at a fraction of its cost on a CPU.
    vec3 root = sqrt(toned);
    vec3 curve = 0.816449 * root + 0.312902 * sqrt(root) - 0.049624 * toned - 0.080111;
    return min(12.92 * toned, max(curve, 0.04));
}
