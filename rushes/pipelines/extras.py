"""The packages that building needs beyond those for reading."""

from importlib.util import find_spec

from rushes.schemas.errors import SetupError

_CLIPS = ("cv2", "filelock", "psutil", "threadpoolctl")
MODULES_BY_EXTRA = {
    "clips": _CLIPS,
    "portrait": (*_CLIPS, "ai_edge_litert", "numba"),
    "multicam": (*_CLIPS, "anny", "moderngl", "numba", "PIL"),
    "sample": (*_CLIPS, "ai_edge_litert", "numba", "PIL", "torch", "torchvision", "transformers"),
    "train": (*_CLIPS, "diffusers", "ftfy", "peft", "tensorboard", "torch", "transformers", "xxhash"),
    "evaluate": (*_CLIPS, "ai_edge_litert", "cdfvd", "numba", "onnx", "onnxruntime", "open_clip", "torchmetrics"),
    "unreal": (*_CLIPS, "numba", "OpenEXR"),
}


def require_extra(extra: str) -> None:
    if missing := [name for name in MODULES_BY_EXTRA[extra] if find_spec(name) is None]:
        raise SetupError(f"`{extra}` needs {', '.join(missing)}. In the rushes checkout: pip install '.[{extra}]'")
