"""The per-user folder for files that are downloaded or derived once."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("RUSHES_CACHE") or platformdirs.user_cache_dir("rushes"))
