import json
from pathlib import Path

import numpy as np
import pytest

from oriel import Edit, Entity, Material, Mesh, Primitive, World


@pytest.fixture
def cube(oriel_world: World) -> World:
    """A red cube of two metres at the origin."""
    edit = Edit().put_mesh(Mesh("cube", Primitive.cuboid((2, 2, 2))))
    edit.put_material(Material("red").color((1, 0, 0)).unlit()).spawn(Entity("cube").material("red").mesh("cube"))
    oriel_world.edit(edit)
    return oriel_world


@pytest.fixture
def model(tmp_path: Path) -> Path:
    """A .gltf as Windows saves it, of a triangle at z = 0, whose buffer is a file with an awkward name."""
    (tmp_path / "model/data").mkdir(parents=True)
    (tmp_path / "model/data/mur carré.bin").write_bytes(np.array([[-1, -1, 0], [1, -1, 0], [0, 1, 0]], "<f4").tobytes())
    corners = {"componentType": 5126, "count": 3, "type": "VEC3", "min": [-1, -1, 0], "max": [1, 1, 0]}
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "Wall", "mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, **corners}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"uri": "data\\mur%20carré.bin", "byteLength": 36}],
    }
    path = tmp_path / "model/wall.gltf"
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False), encoding="utf-8-sig", newline="\r\n")
    return path
