"""Arrays out of other programs' pickles, without running anything that they name.

Every class or function in the allow-list becomes an inert `_Call` that only notes its arguments. Not even NumPy's own
constructors are called, since they can be made to follow pointers. `array_of` then builds numbers from plain bytes.
"""

import pickle
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

MAX_UNPACKED_BYTES = 500_000_000
TORCH_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_ALLOWED = re.compile(
    r"numpy\.(ndarray|dtype|_?core\.multiarray\.(_reconstruct|scalar)|_?core\.numeric\._frombuffer)"
    r"|chumpy\.[\w.]+|scipy\.sparse\.[\w.]*cs[cr]_(matrix|array)"
    r"|(__builtin__|builtins)\.(object|set|bytes)|copy_?reg\._reconstructor|_codecs\.encode|collections\.OrderedDict"
    r"|torch\.(_utils\._rebuild_tensor_v2|storage\._load_from_bytes)"  # FLAME's landmark file holds unused tensors.
)


class PickleError(ValueError):
    """The message is a cause that follows the file's name."""


class _Call:
    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Call]:
        if not _ALLOWED.fullmatch(f"{module}.{name}"):
            raise PickleError(f"it asks for {f'{module}.{name}'[:80]!r}, which is not plain data and is not run")
        return type("Call", (_Call,), {"name": f"{module}.{name}"})  # A new one each time: a pickle can alter it.

    def persistent_load(self, _: object) -> None:
        raise PickleError("it holds torch tensors, where NumPy arrays are expected")


def read_pickle(data: bytes) -> Any:
    """Lists, dicts and numbers as they are. Pass anything else to `array_of`."""
    with _any_fault_named():
        return _load(BytesIO(data))


def read_torch_file(data: bytes) -> Any:
    """What `torch.save` wrote, in its zip format or the one before."""
    with _any_fault_named():
        file = BytesIO(data)
        if data.startswith(b"PK"):
            with zipfile.ZipFile(file) as archive:
                (member,) = (entry for entry in archive.infolist() if entry.filename.endswith("/data.pkl"))
                if member.file_size > MAX_UNPACKED_BYTES:
                    raise PickleError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
                return _load(BytesIO(archive.read(member)))
        if _load(file) != TORCH_LEGACY_MAGIC:
            raise PickleError("it was not written by torch.save")
        _version, _platform, content = (_load(file) for _ in range(3))
        return content


def read_npy_object(data: bytes) -> Any:
    """The one object, such as a dict, that `numpy.save` pickled."""
    with _any_fault_named():
        file = BytesIO(data)
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        (content,) = _load(file).state[-1]
        return content


def array_of(content: Any, *keys: str) -> NDArray[Any]:
    """The dense numbers at `content[key][key]...`: a NumPy array, a chumpy array or a SciPy sparse matrix."""
    for key in keys:
        if not isinstance(content, dict) or key not in content:
            raise PickleError(f"it has no {'/'.join(keys)}")
        content = content[key]
    with _any_fault_named():
        return _array(content)


def _array(call: _Call) -> NDArray[Any]:
    name, state = call.arguments[0].name if call.name.endswith("._reconstructor") else call.name, call.state
    kind = name.rpartition(".")[2]
    if kind == "_reconstruct":
        *_, shape, dtype, is_fortran, data = state
        return _numbers(data, dtype).reshape(shape, order="F" if is_fortran else "C")
    if kind == "_frombuffer":
        data, dtype, shape, order = call.arguments
        return _numbers(data, dtype).reshape(shape, order=order)
    if kind == "Ch":
        return _array(state["x"])
    if kind == "Select":
        chosen: NDArray[Any] = _array(state["a"]).ravel()[_array(state["idxs"])]
        return chosen.reshape(state.get("preferred_shape", chosen.shape))
    if name.startswith("scipy."):
        values, minor, starts = (_array(state[key]) for key in ("data", "indices", "indptr"))
        major = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        dense = np.zeros(state.get("_shape") or state["shape"], values.dtype)
        np.add.at(dense, (minor, major) if kind.startswith("csc") else (major, minor), values)
        return dense
    raise PickleError(f"it holds a {name}, where an array is expected")


def _numbers(data: bytes | str | _Call, dtype: _Call) -> NDArray[Any]:
    code, byte_order = dtype.arguments[0], dtype.state[1]
    if not re.fullmatch(r"[biuf][1248]", code):
        raise PickleError(f"it holds an array of {code[:20]!r}, where numbers are expected")
    raw = (data.arguments or (b"",))[0] if isinstance(data, _Call) else data
    return np.frombuffer(raw.encode("latin1") if isinstance(raw, str) else raw, np.dtype(code).newbyteorder(byte_order))


def _load(file: BinaryIO) -> Any:
    return _Unpickler(file, encoding="latin1").load()  # So that Python 2's strings keep their bytes.


@contextmanager
def _any_fault_named() -> Iterator[None]:
    try:
        yield
    except PickleError:
        raise
    except Exception as error:  # A damaged pickle may raise nearly anything.
        raise PickleError(f"it is damaged or of another kind ({type(error).__name__}: {error!s:.200})") from None
