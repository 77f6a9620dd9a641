"""Converts dataclasses to JSON's types and back, checking each value against its annotation."""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import Any, Literal, Optional, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")
NoneType = type(None)
Reader = Callable[[Any], Any]
_SCALARS = frozenset({str, int, float, bool, NoneType})
_LARGEST = 2.0**80


class ShapeError(ValueError):
    """The data does not fit the type."""


def to_plain(value: Any) -> Any:
    """Converts a value to JSON's types, leaving out the fields that hold their default."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, (tuple, list)):
        return [to_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if not is_dataclass(value):
        return value
    return {
        name: to_plain(item)
        for name, default in _defaults(cast(Any, value).__class__)
        if (item := getattr(value, name)) != default
    }


def from_plain(kind: type[T], data: Any) -> T:
    """Builds a value from JSON's types. It skips unknown fields, which a newer writer may have added."""
    return cast(T, _reader(cast(Any, kind))(data))


@cache
def _defaults(kind: type) -> tuple[tuple[str, Any], ...]:
    return tuple((field.name, field.default) for field in fields(kind))


@cache
def _reader(hint: Any) -> Reader:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Union:
        (present,) = (_reader(argument) for argument in arguments if argument is not NoneType)
        return lambda data: None if data is None else present(data)
    if origin is Literal:
        return _reader(arguments[0].__class__)  # any value will do, since a newer writer may know more
    if origin is dict:
        read_value = _reader(arguments[1])
        return lambda data: {key: read_value(value) for key, value in _expect(dict, data).items()}
    if origin is list or (origin is tuple and arguments[-1] is Ellipsis):
        read_item = _reader(arguments[0])
        return lambda data: origin(map(read_item, data if type(data) is list else _expect(list, data)))
    if origin is tuple:
        return _row_reader([_reader(argument) for argument in arguments])
    if hint in (int, float):
        return _number_reader(hint)
    if isinstance(hint, type) and is_dataclass(hint):
        return _dataclass_reader(hint)
    return lambda data: data if type(data) is hint else _expect(hint, data)


def _expect(kind: type[T], data: Any) -> T:
    if type(data) is not kind:
        raise ShapeError(f"expected {kind.__name__}, found {type(data).__name__}")
    return data


def _number_reader(kind: type) -> Reader:
    def read(data: Any) -> Any:
        if type(data) not in (int, float) or not -_LARGEST < data < _LARGEST:  # NaN fails this too
            raise ShapeError(f"expected a number, found {data!r:.40}")
        return kind(data)

    return read


def _row_reader(readers: list[Reader]) -> Reader:
    def read(data: Any) -> tuple[Any, ...]:
        if len(_expect(list, data)) != len(readers):
            raise ShapeError(f"expected {len(readers)} values, found {len(data)}")
        return tuple([reader(item) for reader, item in zip(readers, data)])

    return read


def _dataclass_reader(kind: type) -> Reader:
    readers: dict[str, Reader] = {}
    texts: set[str] = set()
    required = {f.name for f in fields(kind) if f.default is MISSING and f.default_factory is MISSING}

    def read(data: Any) -> Any:
        if not readers:  # on first use, because a type may contain itself
            hints = get_type_hints(kind)
            readers.update({field.name: _reader(hints[field.name]) for field in fields(kind) if field.init})
            texts.update(name for name in readers if hints[name] in (str, Optional[str]))
        if type(data) is not dict or not required <= data.keys():
            lacking = required - _expect(dict, data).keys()
            raise ShapeError(f"{kind.__name__} lacks {', '.join(sorted(lacking))}")
        values = {}
        for name, value in data.items():  # most are texts, which are spared a call
            if type(value) is str and name in texts:
                values[name] = value
            elif name in readers:
                values[name] = readers[name](value)
        return kind(**values)

    return read
