"""Ops that apply together."""

from collections.abc import Iterable
from typing import Self

from oriel import v1
from oriel.builders.assets import Material, Mesh
from oriel.builders.base import unwrap
from oriel.builders.entity import Entity


class Edit:
    """A list of ops. Unlike the other builders it grows in place, so it can be filled in a loop."""

    def __init__(self) -> None:
        self.message = v1.EditRequest()

    def op(self, op: v1.Op) -> Self:
        return self.ops([op])

    def ops(self, ops: Iterable[v1.Op]) -> Self:
        self.message.ops.extend(ops)
        return self

    def spawn(self, entity: Entity | v1.Entity) -> Self:
        """Creates an entity, whose id must be free."""
        return self.op(v1.Op(spawn=unwrap(entity)))

    def put(self, entity: Entity | v1.Entity) -> Self:
        """Creates an entity, or replaces its components whole."""
        return self.op(v1.Op(put=unwrap(entity)))

    def update(self, entity: Entity | v1.Entity) -> Self:
        """Replaces each component that this has. The transform is one component."""
        return self.op(v1.Op(update=v1.EntityUpdate(set=unwrap(entity))))

    def clear(self, id: str, *components: str) -> Self:
        return self.op(v1.Op(update=v1.EntityUpdate(set=v1.Entity(id=id), clear=components)))

    def despawn(self, id: str) -> Self:
        """Deletes an entity with its descendants."""
        return self.op(v1.Op(despawn=id))

    def put_mesh(self, mesh: Mesh | v1.Mesh) -> Self:
        return self.op(v1.Op(put_mesh=unwrap(mesh)))

    def put_material(self, material: Material | v1.Material) -> Self:
        return self.op(v1.Op(put_material=unwrap(material)))

    def put_texture(self, id: str, file: bytes) -> Self:
        """From the bytes of a PNG, JPEG, WebP, KTX2 or Radiance HDR file."""
        return self.op(v1.Op(put_texture=v1.Texture(id=id, image=v1.Buffer(data=file))))

    def put_clip(self, clip: v1.Clip) -> Self:
        return self.op(v1.Op(put_clip=clip))

    def play(self, rig: str, clip: str) -> Self:
        """Has a rig, such as an import's root, play the clip of this id. The rest of its `animation` stays."""
        playing = v1.Entity(id=rig, animation=v1.Animation(clip=clip))
        return self.op(v1.Op(update=v1.EntityUpdate(set=playing), mask=["animation.clip"]))

    def settings(self, settings: v1.WorldSettings) -> Self:
        return self.op(v1.Op(set_settings=settings))

    def expect_revision(self, revision: int) -> Self:
        """Makes it fail with ABORTED unless the world is at this revision."""
        self.message.expected_revision = revision
        return self

    def request_id(self, id: str) -> Self:
        """Makes it safe to send again after a lost connection: within ten minutes it applies only once."""
        self.message.request_id = id
        return self

    def want_undo(self) -> Self:
        """Asks for the ops that undo it, as the answer's `undo`."""
        self.message.want_undo = True
        return self
