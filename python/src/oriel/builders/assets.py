"""Meshes and materials."""

from itertools import product
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oriel import v1
from oriel.builders.base import Builder, Vector, color, numbers, unwrap


def vertex_buffer(rows: ArrayLike, name: str, width: int) -> v1.Buffer:
    array = np.asarray(rows, dtype="<f4")
    if array.ndim != 2 or array.shape[1] != width:
        raise ValueError(f"`{name}` takes rows of {width} numbers, not an array of shape {array.shape}")
    return v1.Buffer(data=array.tobytes())


class Primitive(Builder[v1.Primitive]):
    """Geometry with one material. Each array has a row for each vertex."""

    def __init__(self, positions: ArrayLike) -> None:
        super().__init__(v1.Primitive(positions=vertex_buffer(positions, "positions", 3)))

    @classmethod
    def cuboid(cls, size: Vector) -> Self:
        """A box around the origin, with flat faces."""
        corners = np.array(list(product((-0.5, 0.5), repeat=3))) * numbers(size, "size", 3)
        faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
        return cls(corners).indices([(a, b, c, a, c, d) for a, b, c, d in faces])

    def indices(self, indices: ArrayLike) -> Self:
        """Of any shape. Triangles run counter-clockwise as seen from the front."""
        given = np.asarray(indices)
        packed = given.astype("<u4")
        if not np.array_equal(given, packed):
            raise ValueError("`indices` takes whole numbers from 0 to 2**32 - 1")
        return self.with_fields(indices=v1.Buffer(data=packed.tobytes()))

    def normals(self, normals: ArrayLike) -> Self:
        return self.with_fields(normals=vertex_buffer(normals, "normals", 3))

    def uvs(self, uvs: ArrayLike) -> Self:
        return self.with_fields(uvs=vertex_buffer(uvs, "uvs", 2))

    def colors(self, rgba: ArrayLike) -> Self:
        return self.with_fields(colors=vertex_buffer(rgba, "colors", 4))

    def material(self, material: str) -> Self:
        return self.with_fields(material=material)


class Mesh(Builder[v1.Mesh]):
    """Geometry that entities place."""

    def __init__(self, id: str, *primitives: Primitive | v1.Primitive) -> None:
        super().__init__(v1.Mesh(id=id, levels=[v1.MeshLevel(primitives=[unwrap(each) for each in primitives])]))

    def level(self, *primitives: Primitive | v1.Primitive) -> Self:
        """Adds a coarser level."""
        coarser = v1.MeshLevel(primitives=[unwrap(each) for each in primitives])
        return self.with_fields(levels=[*self.message.levels, coarser])


class Material(Builder[v1.Material]):
    """glTF's metallic-roughness material. Colours are linear."""

    def __init__(self, id: str) -> None:
        super().__init__(v1.Material(id=id))

    def color(self, rgb: Vector) -> Self:
        """A fourth number below 1 makes it blend."""
        base = color(rgb, "color")
        tinted = self.with_fields(base_color=base)
        return tinted.with_fields(alpha_mode=v1.ALPHA_MODE_BLEND) if base.HasField("a") and base.a < 1 else tinted

    def metallic(self, metallic: float) -> Self:
        return self.with_fields(metallic_factor=metallic)

    def roughness(self, roughness: float) -> Self:
        return self.with_fields(roughness_factor=roughness)

    def emissive(self, rgb: Vector) -> Self:
        return self.with_fields(emissive_factor=color(rgb, "emissive"))

    def texture(self, texture: str) -> Self:
        return self.with_fields(base_color_texture=v1.TextureInfo(texture=texture))

    def unlit(self) -> Self:
        return self.with_fields(unlit=True)

    def double_sided(self) -> Self:
        return self.with_fields(double_sided=True)
