"""MediaPipe's face networks (Apache-2.0), taken once from Google's wheel.

The package itself is never installed: its old releases pin numpy 1, and its new ones send telemetry.
"""

import hashlib
import logging
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from rushes.schemas.errors import SetupError
from rushes.storage.cache import cache_folder
from rushes.storage.files import atomic_path, file_sha256

MEDIAPIPE_VERSION = "0.10.21"
DETECTOR = "face_detection/face_detection_full_range_sparse.tflite"
LANDMARKS = "face_landmark/face_landmark.tflite"
IRIS = "iris_landmark/iris_landmark.tflite"
SHA256 = {
    DETECTOR: "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    LANDMARKS: "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    IRIS: "d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f",
}
# Only data is taken from the wheel, so this one serves every machine, even those for which none was built.
WHEEL_TAGS = ["--only-binary=:all:", "--platform=manylinux_2_28_x86_64", "--python-version=3.11"]


def network_path(network: str) -> Path:
    return cache_folder() / f"mediapipe-{MEDIAPIPE_VERSION}" / Path(network).name


def ensure_networks() -> None:
    if all(network_path(name).exists() and file_sha256(network_path(name)) == sha for name, sha in SHA256.items()):
        return
    requirement, folder = f"mediapipe=={MEDIAPIPE_VERSION}", network_path(DETECTOR).parent
    logging.getLogger("rushes").info("Downloading the face networks (%s, 36 MB), once, into %s", requirement, folder)
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-P", "-m", "pip", "download", "--no-deps", *WHEEL_TAGS, "-d", scratch, requirement]
        # pip's output is not passed on: it can hold the credentials of a private index.
        if subprocess.run(command, capture_output=True, check=False).returncode:
            raise SetupError(
                f"pip could not download {requirement}. To see why: python -m pip download --no-deps {requirement}. "
                f"On a machine with no network, copy {folder} from one that has run rushes."
            )
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            for name, sha in SHA256.items():
                content = wheel.read(f"mediapipe/modules/{name}")
                if hashlib.sha256(content).hexdigest() != sha:
                    raise SetupError(f"{name} in the {requirement} wheel from your package index has a wrong SHA-256")
                with atomic_path(network_path(name)) as partial:
                    partial.write_bytes(content)
