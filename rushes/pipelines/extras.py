"""The packages that building needs beyond those for reading."""

from importlib.util import find_spec

from rushes.schemas.errors import SetupError

_CLIPS = ("cloudpickle", "cv2", "filelock", "numba", "PIL", "psutil")
MODULES_BY_EXTRA = {
    "clips": _CLIPS,
    "portrait": (*_CLIPS, "ai_edge_litert"),
    "multicam": (*_CLIPS, "anny", "moderngl"),
    "sample": (*_CLIPS, "ai_edge_litert", "torch", "torchvision", "transformers"),
    "train": (*_CLIPS, "diffusers", "ftfy", "peft", "tensorboard", "torch", "transformers", "xxhash"),
    "evaluate": (*_CLIPS, "ai_edge_litert", "cdfvd", "onnx", "onnxruntime", "open_clip", "torchmetrics"),
    "unreal": (*_CLIPS, "OpenEXR"),
}


def require_extra(extra: str) -> None:
    if missing := [name for name in MODULES_BY_EXTRA[extra] if find_spec(name) is None]:
        raise SetupError(f"`{extra}` needs {', '.join(missing)}. In the rushes checkout: pip install '.[{extra}]'")
