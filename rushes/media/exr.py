"""Reading OpenEXR pictures, which OpenCV's wheels cannot."""

import av
import numpy as np

from rushes.schemas.arrays import Floats


def decode_exr(data: bytes, max_pixels: int) -> Floats:
    """(H, W, 3) linear RGB, top row first. Raises ValueError if it is damaged, too large or not in colour."""
    decoder = av.CodecContext.create("exr", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.options = {"max_pixels": str(max_pixels)}
    decoder.thread_count = 1
    try:
        frames = decoder.decode(av.Packet(data))
    except MemoryError:
        raise
    except av.FFmpegError as error:
        raise ValueError(
            f"an OpenEXR file that is damaged, too large or of an unread kind ({error.strerror})"
        ) from None
    layouts = {"gbrpf32le": "<f4", "gbrapf32le": "<f4", "gbrpf16le": "<f2", "gbrapf16le": "<f2"}
    if not frames or frames[0].format.name not in layouts:
        raise ValueError("an OpenEXR file without floating-point R, G and B channels")
    frame = frames[0]
    green, blue, red = (
        np.frombuffer(memoryview(plane), layouts[frame.format.name]).reshape(frame.height, -1)[:, : frame.width]
        for plane in frame.planes[:3]
    )
    return np.stack([red, green, blue], axis=-1, dtype=np.float32)
