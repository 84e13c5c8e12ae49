"""Entities and their components."""

from typing import Self

from oriel import v1
from oriel.builders.base import Builder, Vector, color, exact, numbers, unwrap, vec3


class Light(Builder[v1.Light]):
    """A light, which shines down its entity's -Z."""

    @classmethod
    def directional(cls, lux: float) -> Self:
        return cls(v1.Light(kind=v1.LIGHT_KIND_DIRECTIONAL, intensity=lux))

    @classmethod
    def point(cls, candela: float) -> Self:
        return cls(v1.Light(kind=v1.LIGHT_KIND_POINT, intensity=candela))

    @classmethod
    def spot(cls, candela: float, inner_angle: float, outer_angle: float) -> Self:
        cone = v1.Light(kind=v1.LIGHT_KIND_SPOT, inner_cone_angle=inner_angle, outer_cone_angle=outer_angle)
        return cls(cone).with_fields(intensity=candela)

    def color(self, rgb: Vector) -> Self:
        return self.with_fields(color=color(rgb, "color"))


class Entity(Builder[v1.Entity]):
    """A node of the world's hierarchy. `with_fields` gives it the components that have no method here."""

    def __init__(self, id: str) -> None:
        super().__init__(v1.Entity(id=id))

    def parent(self, parent: str) -> Self:
        return self.with_fields(parent=parent)

    def at(self, translation: Vector) -> Self:
        nearest, offset = exact(translation, "translation")
        return self._within("transform", translation=nearest, translation_offset=offset)

    def rotation(self, xyzw: Vector) -> Self:
        x, y, z, w = numbers(xyzw, "rotation", 4)
        return self._within("transform", rotation=v1.Quat(x=x, y=y, z=z, w=w))

    def scale(self, scale: Vector) -> Self:
        return self._within("transform", scale=vec3(scale, "scale"))

    def hidden(self, hidden: bool = True) -> Self:
        return self.with_fields(hidden=hidden)

    def mesh(self, mesh: str) -> Self:
        return self._within("instance", mesh=mesh)

    def material(self, *by_primitive: str) -> Self:
        """Overrides the materials of its mesh."""
        return self._within("instance", materials=by_primitive)

    def variant(self, name: str) -> Self:
        """Has it and its descendants draw with this material variant."""
        return self.with_fields(variant=name)

    def animation(self, clip: str, *, start: float = 0, speed: float = 1, once: bool = False) -> Self:
        """Makes it the root of a rig that plays the clip of this id."""
        return self._within("animation", clip=clip, start=start, speed=speed, once=once)

    def light(self, light: Light | v1.Light) -> Self:
        return self.with_fields(light=unwrap(light))
