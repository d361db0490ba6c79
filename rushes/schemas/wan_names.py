"""The Wan models that have a short name."""

WAN_1_3B, WAN_5B = "wan2.1-1.3b", "wan2.2-5b"
HUB_NAMES = {WAN_1_3B: "Wan-AI/Wan2.1-T2V-1.3B-Diffusers", WAN_5B: "Wan-AI/Wan2.2-TI2V-5B-Diffusers"}

TINY_2_1, TINY_2_2 = "tiny-2.1", "tiny-2.2"
TINY_NAMES = (TINY_2_1, TINY_2_2)
"""Random stand-ins, made on the spot. Checkpoints rest on their weights, so other weights need another name."""
