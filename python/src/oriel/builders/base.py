"""What the builders share."""

from collections.abc import Iterable, Sequence
from copy import copy, deepcopy
from os import PathLike, fspath
from typing import Any, Generic, Self, TypeAlias, TypeVar

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray

from oriel import v1

Vector: TypeAlias = Sequence[float] | NDArray[Any]
Strings: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]
Wrapped = TypeVar("Wrapped", bound=Message)

# Within this many metres of the origin, single precision is good to about a tenth of a millimetre.
NEAR_ORIGIN = 2048.0


class Builder(Generic[Wrapped]):
    """A message with methods. Each method returns a changed copy, so one builder can be the start of many."""

    def __init__(self, message: Wrapped) -> None:
        self.message = message

    def with_fields(self, **fields: object) -> Self:
        """Replaces any fields of the message, by the protocol's names."""
        changed = copy(self)
        changed.message = deepcopy(self.message)
        for name, value in fields.items():
            changed.message.ClearField(name)
            # Protobuf would take each character for an item.
            if isinstance(value, str) and self.message.DESCRIPTOR.fields_by_name[name].is_repeated:
                fields[name] = [value]
        changed.message.MergeFrom(type(self.message)(**fields))
        return changed

    def _within(self, field: str, **fields: object) -> Self:
        """Replaces fields of the message that is in one of its fields."""
        return self.with_fields(**{field: Builder(getattr(self.message, field)).with_fields(**fields).message})

    def __repr__(self) -> str:
        return f"{type(self).__name__}({' '.join(str(self.message).split())[:400]})"


def unwrap(value: Builder[Wrapped] | Wrapped) -> Wrapped:
    return value.message if isinstance(value, Builder) else value


def strings(value: Strings) -> list[str]:
    """One string or path is one item, and not a list of its characters."""
    return [fspath(item) for item in ([value] if isinstance(value, str | PathLike) else value)]


def numbers(value: Vector, name: str, *lengths: int) -> list[float]:
    if np.shape(value) not in [(length,) for length in lengths]:
        raise ValueError(f"`{name}` takes {' or '.join(map(str, lengths))} numbers, not {value!r}")
    return [float(number) for number in value]


def vec3(value: Vector, name: str) -> v1.Vec3:
    x, y, z = numbers(value, name, 3)
    return v1.Vec3(x=x, y=y, z=z)


def exact(value: Vector, name: str) -> tuple[v1.Vec3, v1.Offset | None]:
    """The nearest floats to a point, and the rest of it where the point is far from the origin."""
    nearest = vec3(value, name)
    x, y, z = rest = np.subtract(value, (nearest.x, nearest.y, nearest.z), dtype=np.float64)
    matters = np.abs(value).max() >= NEAR_ORIGIN and 0 < np.abs(rest).max() < np.inf
    return nearest, v1.Offset(x=x, y=y, z=z) if matters else None


def color(value: Vector, name: str) -> v1.Color:
    r, g, b, *alpha = numbers(value, name, 3, 4)
    return v1.Color(r=r, g=g, b=b, a=alpha[0] if alpha else None)
