"""A small language for what a JSON value must look like, in which each rule carries its cure.

A shape is a function. It returns the very object that it was given if that fits, a corrected copy if it can be made to
fit, and `UNUSABLE` otherwise. A value that is missing is given as `UNUSABLE` too.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, TypeGuard

Json = dict[str, Any]
Shape = Callable[[Any], Any]
UNUSABLE: Any = object()
_LARGEST_SAFE = 2**53 - 1


def is_integer(value: object) -> TypeGuard[int]:
    return type(value) is int and abs(value) <= _LARGEST_SAFE


def is_count(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 <= value <= _LARGEST_SAFE


def is_name(value: object) -> TypeGuard[str]:
    return type(value) is str and value != ""


def part(owner: object, *keys: str) -> Json:
    """The object under these keys, or an empty one."""
    for key in keys:
        owner = owner.get(key) if isinstance(owner, dict) else None
    return owner if isinstance(owner, dict) else {}


def without(owner: Json, *keys: str) -> Json:
    return {key: value for key, value in owner.items() if key not in keys}


def fits(shape: Shape, value: object) -> bool:
    return value is not UNUSABLE and shape(value) is value


def accepting(test: Callable[[Any], object]) -> Shape:
    return lambda value: value if test(value) else UNUSABLE


def one_of(*choices: object) -> Shape:
    # Python takes 1 for True, and JavaScript does not.
    return accepting(lambda value: any(value == choice and type(value) is type(choice) for choice in choices))


def number_between(least: float, most: float = _LARGEST_SAFE) -> Shape:
    return accepting(lambda value: type(value) in (int, float) and least <= value <= most)


ANYTHING = accepting(lambda value: True)
OBJECT = accepting(lambda value: type(value) is dict)
TEXT = accepting(lambda value: type(value) is str)
NAME = accepting(is_name)
BOOLEAN = accepting(lambda value: type(value) is bool)
INTEGER = accepting(is_integer)
COUNT = accepting(is_count)
POSITIVE = accepting(lambda value: is_count(value) and value > 0)
TRUE = one_of(True)


def or_else(shape: Shape, default: object) -> Shape:
    return lambda value: deepcopy(default) if (mended := shape(value)) is UNUSABLE else mended


def always(value: object) -> Shape:
    return or_else(one_of(value), value)


def where(shape: Shape, test: Callable[[Any], object]) -> Shape:
    """For a rule between the parts of a value, which has no cure."""
    return then(shape, accepting(test))


def then(shape: Shape, following: Shape) -> Shape:
    return lambda value: UNUSABLE if (mended := shape(value)) is UNUSABLE else following(mended)


def either(*shapes: Shape) -> Shape:
    """What fits none of them is corrected by the first that can."""

    def mend(value: object) -> object:
        usable = [mended for shape in shapes if (mended := shape(value)) is not UNUSABLE]
        return value if any(mended is value for mended in usable) else next(iter(usable), UNUSABLE)

    return mend


def list_of(shape: Shape, may_be_empty: bool = True) -> Shape:
    """Members that are unusable are left out."""

    def mend(value: object) -> object:
        if type(value) is not list:
            return UNUSABLE
        mended = value
        for index, member in enumerate(value):
            if (corrected := shape(member)) is not member:
                members = [*value[:index], corrected, *map(shape, value[index + 1 :])]
                mended = [each for each in members if each is not UNUSABLE]
                break
        return mended if mended or may_be_empty else UNUSABLE

    return mend


def having(fields: Mapping[str, Shape]) -> Shape:
    """An object with these keys, and any others. A question mark makes one optional: it goes if it is unusable."""
    rules = [(key.removesuffix("?"), key.endswith("?"), shape) for key, shape in fields.items()]

    def mend(value: object) -> object:
        if type(value) is not dict:
            return UNUSABLE
        mended = value
        for key, is_optional, shape in rules:
            found = value.get(key, UNUSABLE)
            if found is UNUSABLE and is_optional:
                continue
            corrected = shape(found)
            if corrected is UNUSABLE:
                if not is_optional:
                    return UNUSABLE
                mended = without(mended, key)
            elif corrected is not found:
                mended = mended | {key: corrected}
        return mended

    return mend


def exactly(fields: Mapping[str, Shape]) -> Shape:
    """As `having`, but other keys are removed."""
    allowed = frozenset(key.removesuffix("?") for key in fields)
    return then(having(fields), lambda value: value if value.keys() <= allowed else _only(value, allowed))


def by(key: str, shapes: Mapping[str, Shape], otherwise: Shape = lambda value: UNUSABLE) -> Shape:
    """An object whose shape depends on the name under `key`."""

    def mend(value: object) -> object:
        name = value.get(key) if type(value) is dict else None
        return (shapes.get(name, otherwise) if type(name) is str else otherwise)(value)

    return mend


def _only(owner: Json, keys: frozenset[str]) -> Json:
    return {key: value for key, value in owner.items() if key in keys}
