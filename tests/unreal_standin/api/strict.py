"""What makes the module strict: declared properties, checked arguments, and the engine's container types.

Reading a struct always gives a copy, which must be written back. The engine does so for array elements and
for properties with a getter; scripts that write back every struct are right either way.
"""

import copy
import enum
import functools
import inspect
import struct
from collections.abc import MutableSequence
from dataclasses import dataclass

TYPES = {}


class Name:
    """Not a str, so JSON refuses it; compared without regard to case."""

    def __init__(self, value="None"):
        self._text = str(value) or "None"

    def __str__(self):
        return self._text

    def __repr__(self):
        return f'Name("{self._text}")'

    def __eq__(self, other):
        return isinstance(other, str | Name) and self._text.lower() == str(other).lower()

    def __hash__(self):
        return hash(self._text.lower())

    def is_none(self):
        return self == "None"


class Array(MutableSequence):
    """Not a list, so JSON refuses it."""

    def __init__(self, type, _items=()):
        self._kind = type if isinstance(type, str) else type.__name__
        self._items = [convert(item, self._kind) for item in _items]

    def __len__(self):
        return len(self._items)

    def __getitem__(self, index):
        return Array(self._kind, self._items[index]) if isinstance(index, slice) else _copied(self._items[index])

    def __setitem__(self, index, value):
        self._items[index] = convert(value, self._kind)

    def __delitem__(self, index):
        del self._items[index]

    def insert(self, index, value):
        self._items.insert(index, convert(value, self._kind))


class EnumBase(enum.Enum):
    pass


def declare_enum(name, members):
    TYPES[name] = EnumBase(name, members, start=0)
    return TYPES[name]


def convert(value, kind):
    """The value as the engine would hold it, or a TypeError."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if kind in ("float", "float32") and is_number:
        return float(value) if kind == "float" else struct.unpack("f", struct.pack("f", value))[0]
    if kind == "object" or (kind in ("int", "bool", "str") and type(value).__name__ == kind):
        return value
    if kind in ("str", "Name") and isinstance(value, str | Name):
        return str(value) if kind == "str" else Name(value)
    if kind.startswith("Array[") and isinstance(value, list | tuple | Array):
        return Array(kind[6:-1], value)
    wanted = TYPES.get(kind)
    if wanted and isinstance(value, wanted):
        return _copied(value)
    if kind == "Class" and isinstance(value, type) and issubclass(value, Object):
        return value.static_class()
    if wanted and issubclass(wanted, StructBase) and isinstance(value, list | tuple):
        return wanted(*value)
    if wanted and issubclass(wanted, Object) and value is None:
        return None
    raise TypeError(f"Nativize: Cannot nativize '{type(value).__name__}' as '{kind}'")


def _copied(value):
    return value.copy() if isinstance(value, StructBase) else value


def checked(function):
    """Convert a function's arguments and result as its annotations say."""
    signature, kinds = inspect.signature(function), function.__annotations__

    @functools.wraps(function)
    def call(*arguments, **keywords):
        try:
            bound = signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            for name, value in bound.arguments.items():
                if name in kinds:
                    bound.arguments[name] = value = convert(value, kinds[name])
                if getattr(value, "_gone", False):
                    raise Exception(f"{type(value).__name__}: Internal Error - ObjectInstance is null!")
        except TypeError as error:
            raise TypeError(f"{function.__qualname__}: {error}") from None
        result = function(*bound.args, **bound.kwargs)
        return result if result is None or "return" not in kinds else convert(result, kinds["return"])

    return call


@dataclass
class Property:
    kind: str
    default: object = None
    attribute: bool = True  # Otherwise only get_editor_property reads it,
    assignable: bool = True  # and only set_editor_property writes it,
    writable: bool = True  # if anything does.


class Wrapper:
    _properties = {}  # noqa: RUF012

    def __init_subclass__(cls):
        TYPES[cls.__name__] = cls
        cls._properties = dict(cls._properties)
        for name, member in list(vars(cls).items()):
            if isinstance(member, Property):
                cls._properties[name] = member
                delattr(cls, name)
                if member.attribute:
                    setattr(cls, name, property(functools.partial(Wrapper.get_editor_property, name=name)))
            elif isinstance(member, staticmethod):
                setattr(cls, name, staticmethod(checked(member.__func__)))
            elif inspect.isfunction(member) and not name.startswith("_"):
                setattr(cls, name, checked(member))

    def __init__(self):
        self._values = {name: convert(spec.default, spec.kind) for name, spec in self._properties.items()}

    def __setattr__(self, name, value):
        if name.startswith("_"):
            super().__setattr__(name, value)
        elif name in self._properties and self._properties[name].attribute and self._properties[name].assignable:
            self.set_editor_property(name, value)
        else:
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}' that can be set")

    def _property(self, name):
        if str(name) not in self._properties:
            kind = type(self).__name__
            raise Exception(f"{kind}: Failed to find property '{name}' for attribute '{name}' on '{kind}'")
        return self._properties[str(name)]

    def _changed(self):
        """What the engine recomputes after an edit."""

    def get_editor_property(self, name):
        self._property(name)
        return _copied(self._values[str(name)])

    def set_editor_property(self, name, value):
        spec = self._property(name)
        if not spec.writable:
            raise Exception(f"{type(self).__name__}: Property '{name}' is read-only and cannot be set")
        try:
            self._values[str(name)] = convert(value, spec.kind)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}.{name}: {error}") from None
        self._changed()


class StructBase(Wrapper):
    def __init__(self, *arguments, **keywords):
        super().__init__()
        names = [name for name, spec in self._properties.items() if spec.attribute]
        if len(arguments) > len(names) or not set(keywords) <= set(names[len(arguments) :]):
            raise TypeError(f"{type(self).__name__}() takes {names}, but got {arguments} and {sorted(keywords)}")
        for name, value in (*zip(names, arguments, strict=False), *keywords.items()):
            self._values[name] = convert(value, self._properties[name].kind)

    def __eq__(self, other):
        return type(other) is type(self) and self._values == other._values

    def __repr__(self):
        return f"<Struct '{type(self).__name__}' {self._values}>"

    def copy(self):
        twin = copy.copy(self)
        twin._values = dict(self._values)
        return twin

    def to_tuple(self):
        return tuple(map(_copied, self._values.values()))


class Object(Wrapper):
    _gone = False
    _module = "Engine"

    def __init__(self, outer=None, name="None"):
        super().__init__()
        self._outer, self._name = outer, f"{type(self).__name__}_0" if name == "None" else str(name)

    @classmethod
    def static_class(cls):
        return _class_of(cls)

    @classmethod
    def cast(cls, object):
        if not isinstance(object, cls):
            raise TypeError(f"Cannot cast type '{type(object).__name__}' to '{cls.__name__}'")
        return object

    def get_name(self):
        return self._name

    def get_outer(self):
        return self._outer

    def get_package(self):
        return self._outer.get_package() if self._outer else self

    def get_path_name(self):
        return f"{self._outer.get_path_name()}.{self._name}" if self._outer else self._name


class Package(Object):
    pass


class Class(Object):
    pass


@functools.cache
def _class_of(python_type):
    found = Class(Package(name=f"/Script/{python_type._module}"), python_type.__name__)
    found._type = python_type
    return found
