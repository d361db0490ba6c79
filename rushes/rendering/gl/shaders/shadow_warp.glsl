// Depth from -1 to 1, on the steepest curve whose square fits a float. The curve keeps light from bleeding through.
float warped(float depth) {
    return exp2(56.0 * clamp(depth, -1.0, 1.0));
}
