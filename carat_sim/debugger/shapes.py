"""Turning JSON back into the typed records that it was written from."""

from __future__ import annotations

from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

Shape = TypeVar("Shape")
_fields_of = cache(get_type_hints)


def shaped(shape: type[Shape], value: object) -> Shape:
    """A value of any other shape is a `TypeError` or a `ValueError`."""
    result: Shape = _shaped(shape, value)
    return result


def _shaped(shape: Any, value: Any) -> Any:
    container, parts = get_origin(shape), get_args(shape)
    if shape is Any:
        return value
    if container in (UnionType, Union):
        return value if type(value) in parts else _shaped(parts[0], value)
    if container is list:
        return [_shaped(parts[0], each) for each in _shaped(list, value)]
    if container is tuple:
        return tuple(_shaped(*each) for each in zip(parts, _shaped(list, value), strict=True))
    if container is dict:
        return {key: _shaped(parts[1], each) for key, each in _shaped(dict, value).items()}
    if is_dataclass(shape) and isinstance(shape, type):
        fields = _fields_of(shape)
        given = _shaped(dict, value).items()
        return shape(**{key: _shaped(fields[key], each) for key, each in given if key in fields})
    if issubclass(shape, tuple):  # a NamedTuple
        pairs = zip(_fields_of(shape).values(), _shaped(list, value), strict=True)
        return shape(*(_shaped(*each) for each in pairs))
    if not isinstance(value, shape):
        raise TypeError
    return value
