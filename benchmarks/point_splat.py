"""The baseline: a bilinear point splat in torch, by the method of GEN3C and TrajectoryCrafter.

It splats depth alone, where they splat colour and then depth, which favours it.
"""

import torch

DEPTH_WEIGHT_SCALE = 50


def project_as_published(pixels, depth_m, intrinsics, source_to_target):
    """Three small matrix products for each pixel."""
    points = depth_m[..., None, None] * (torch.linalg.inv(intrinsics)[None, None] @ pixels[..., None])
    moved = source_to_target[None, None] @ torch.cat([points, torch.ones_like(points[..., :1, :])], -2)
    return (intrinsics[None, None] @ moved[..., :3, :])[..., 0]


def project_at_once(pixels, depth_m, intrinsics, source_to_target):
    """One product for the whole picture: what anyone tuning the splat would do first."""
    moved = intrinsics @ source_to_target[:3]
    return (pixels * depth_m[..., None]) @ (moved[:, :3] @ torch.linalg.inv(intrinsics)).T + moved[:, 3]


def splat(depth_m, intrinsics, source_to_target, project=project_as_published):
    """Depth and mask in the target. Each point is shared among four pixels, and nearer points weigh far more."""
    height, width = depth_m.shape
    rows, columns = torch.meshgrid(torch.arange(height) + 0.5, torch.arange(width) + 0.5, indexing="ij")
    projected = project(torch.stack([columns, rows, torch.ones_like(rows)], -1), depth_m, intrinsics, source_to_target)
    z = projected[..., 2]
    log_z = torch.log1p(z.clamp(min=0))
    weight = ((z > 0) & (depth_m > 0)) / torch.exp(DEPTH_WEIGHT_SCALE * log_z / log_z.max())

    # The canvas has a border of one pixel, which takes whatever falls outside.
    x = (projected[..., 0] / (z + 1e-7) + 0.5).clamp(0, width + 1)
    y = (projected[..., 1] / (z + 1e-7) + 0.5).clamp(0, height + 1)
    across = [(at.long(), 1 - (x - at).abs()) for at in (x.floor(), x.ceil())]
    down = [(at.long(), 1 - (y - at).abs()) for at in (y.floor(), y.ceil())]
    sums, weights = torch.zeros(2, height + 2, width + 2)
    for row, row_share in down:
        for column, column_share in across:
            share = weight * row_share * column_share
            sums.index_put_((row, column), z * share, accumulate=True)
            weights.index_put_((row, column), share, accumulate=True)
    sums, weights = sums[1:-1, 1:-1], weights[1:-1, 1:-1]
    mask = weights > 0
    return torch.where(mask, sums / weights, 0), mask
