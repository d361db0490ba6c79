"""The arguments of diffusers' classes for each named model, for building one without its weights."""

from typing import Any

from rushes.schemas.wan_names import TINY_2_1, TINY_2_2, WAN_1_3B, WAN_5B

TINY_TEXT_WIDTH = 16
_TINY_TRANSFORMER = {
    "num_layers": 2,
    "num_attention_heads": 4,
    "attention_head_dim": 24,
    "ffn_dim": 192,
    "text_dim": TINY_TEXT_WIDTH,
    "freq_dim": 32,
}
_TINY_VAE = {"base_dim": 8, "decoder_base_dim": 4, "dim_mult": [1, 1, 1, 1], "num_res_blocks": 1}
_VAE_2_2 = {"is_residual": True, "in_channels": 12, "out_channels": 12, "patch_size": 2, "scale_factor_spatial": 16}

TRANSFORMERS: dict[str, dict[str, Any]] = {
    WAN_1_3B: {"num_layers": 30, "num_attention_heads": 12, "ffn_dim": 8960, "in_channels": 16, "out_channels": 16},
    WAN_5B: {"num_layers": 30, "num_attention_heads": 24, "ffn_dim": 14336, "in_channels": 48, "out_channels": 48},
    TINY_2_1: _TINY_TRANSFORMER | {"in_channels": 4, "out_channels": 4},
    TINY_2_2: _TINY_TRANSFORMER | {"in_channels": 6, "out_channels": 6},
}
VAES: dict[str, dict[str, Any]] = {
    WAN_1_3B: {"z_dim": 16},
    WAN_5B: _VAE_2_2
    | {"latents_mean": [0.0] * 48, "latents_std": [1.0] * 48, "z_dim": 48, "base_dim": 160, "decoder_base_dim": 256},
    TINY_2_1: _TINY_VAE
    | {"z_dim": 4, "latents_mean": [0.03, -0.04, 0.0, 0.0], "latents_std": [0.33, 0.39, 0.12, 0.24]},
    TINY_2_2: _TINY_VAE
    | _VAE_2_2
    | {
        "z_dim": 6,
        "latents_mean": [-0.06, 0.05, 0.02, 0.01, 0.02, -0.03],
        "latents_std": [0.45, 0.19, 0.19, 0.19, 0.31, 0.25],
    },
}
