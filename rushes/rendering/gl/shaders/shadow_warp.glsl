// Depth from -1 to 1 on two rising curves. The first, whose square just fits a float, keeps light from bleeding through
// stacked casters. The second keeps edges soft on what is not in the map, like an actor under a tree; it is flat well
// sunward of the middle, so that all the tree's leaves count alike.
vec2 warped(float depth) {
    float root = exp2(26.0 * clamp(depth, -1.0, 1.0));
    return vec2(root * root, -1.0 / max(root, 0.07));
}
