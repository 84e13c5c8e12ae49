"""Rays and their hits, in double precision."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from oriel import v1
from oriel.builders.base import NEAR_ORIGIN, Vector, numbers, vec3

RAYS_PER_CALL = 8192


@dataclass(frozen=True)
class Hit:
    """Where a ray met a surface, in world space. The position has double precision."""

    entity: str
    distance: float
    position: tuple[float, float, float]
    normal: tuple[float, float, float]

    @classmethod
    def of(cls, hit: v1.Hit) -> Self:
        near, rest, normal = hit.position, hit.position_offset, hit.normal
        position = (near.x + rest.x, near.y + rest.y, near.z + rest.z)
        return cls(hit.entity, hit.distance, position, (normal.x, normal.y, normal.z))


def requests(world: str, rays: Iterable[tuple[Vector, Vector]]) -> Iterator[tuple[list[int], v1.RaycastRequest]]:
    """Each with the indices of its rays. A request has one offset, so only rays that start close together share it."""
    cell = 2 * NEAR_ORIGIN
    groups: dict[tuple[float, ...], list[tuple[int, v1.Ray]]] = defaultdict(list)
    for index, (origin, direction) in enumerate(rays):
        start = numbers(origin, "origin", 3)
        # What is not finite stays in the ray, so that the server's refusal names the ray.
        anchor = tuple(round(number / cell) * cell if math.isfinite(number) else 0 for number in start)
        x, y, z = (number - far for number, far in zip(start, anchor, strict=True))
        groups[anchor].append((index, v1.Ray(origin=v1.Vec3(x=x, y=y, z=z), direction=vec3(direction, "direction"))))
    for (x, y, z), group in groups.items():
        for first in range(0, len(group), RAYS_PER_CALL):
            indices, asked = zip(*group[first : first + RAYS_PER_CALL], strict=True)
            yield list(indices), v1.RaycastRequest(world=world, rays=asked, origin_offset=v1.Offset(x=x, y=y, z=z))
