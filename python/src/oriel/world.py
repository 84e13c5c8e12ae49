"""A handle on one world: editing it, reading it, and asking what is seen in it."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import grpc
from google.protobuf.message import Message

from oriel import model, v1
from oriel.builders.base import Strings, Vector, strings, unwrap
from oriel.builders.edit import Edit
from oriel.builders.view import View
from oriel.error import Error, translated
from oriel.frame import Frame
from oriel.rays import Hit, requests
from oriel.stream import ViewStream

if TYPE_CHECKING:
    from oriel.client import Client

CHUNK_BYTES = 1 << 20
# An edit larger than the first has its buffers above the second uploaded apart.
MESSAGE_BYTES, INLINE_BYTES = 2 << 20, 1 << 10


def buffers_in(message: Message) -> Iterator[v1.Buffer]:
    if isinstance(message, v1.Buffer):
        yield message
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for part in [value] if isinstance(value, Message) else value:
                yield from buffers_in(part)


class World:
    """A world on a server.

    It remembers the world's uid, so its edits, streams, snapshots and deletion never reach a later world of that name.
    """

    def __init__(self, client: "Client", summary: v1.World) -> None:
        self.client = client
        self.id = summary.id
        self.uid = summary.uid
        self.metadata = client.connection.metadata(self.id)
        """What a call through `client.connection` must carry."""
        self._services = client.connection

    def describe(self) -> v1.GetWorldResponse:
        """Its summary, and its first 100 warnings."""
        with translated():
            return self._services.worlds.GetWorld(v1.GetWorldRequest(world=self.id), metadata=self.metadata)

    def info(self) -> v1.World:
        """Its revision, size and bounds now."""
        return self.describe().world

    def delete(self) -> None:
        """Deletes it and ends its streams."""
        request = v1.DeleteWorldRequest(world=self.id, world_uid=self.uid)
        with translated():
            self._services.worlds.DeleteWorld(request, metadata=self.metadata)

    def edit(self, edit: Edit | Iterable[v1.Op]) -> v1.EditResponse:
        """Applies all of the ops or none. Large buffers go up as blobs first, so meshes may have any size."""
        request = v1.EditRequest(world=self.id, world_uid=self.uid)
        request.MergeFrom((edit if isinstance(edit, Edit) else Edit().ops(edit)).message)
        if request.ByteSize() > MESSAGE_BYTES:
            for buffer in buffers_in(request):
                if len(buffer.data) > INLINE_BYTES:
                    buffer.blob = self.upload(buffer.data)
        with translated():
            return self._services.worlds.Edit(request, metadata=self.metadata)

    def import_model(
        self,
        path: str | PathLike[str],
        *,
        root: str | None = None,
        scene: int | None = None,
        replace: bool = False,
        keep_ids: bool = False,
        allow_folders: Strings = (),
    ) -> v1.EditResponse:
        """Imports a `.glb` or `.gltf` with the files that it names. Nodes become `ROOT/NAME`.

        The root is the file's stem by default. Nothing is read from outside the model's folder and the allowed ones.
        Importing a root again merges the file's changes, unless `replace` first deletes what the root holds. With
        `keep_ids`, what an Oriel export holds gets the ids that it had, with no root above it, if none is taken.
        """
        # An empty string would otherwise allow the working folder.
        file, allowed = Path(path), [Path(folder) for folder in strings(allow_folders) if folder]
        content = file.read_bytes()
        named = model.external_files(file, content, allowed)
        files = {uri: self.upload(found.read_bytes()) for uri, found in named.items()}
        op = v1.GltfImport(
            root=file.stem if root is None else root,
            blob=self.upload(content),
            files=files,
            scene=scene,
            replace=replace,
            keep_ids=keep_ids,
        )
        return self.edit([v1.Op(import_gltf=op)])

    def upload(self, data: bytes) -> str:
        """Uploads bytes of any size, unless the server has them, and returns their name."""
        name = hashlib.sha256(data).hexdigest()
        starts = range(0, max(len(data), 1), CHUNK_BYTES)
        pieces = (v1.UploadRequest(world="" if at else self.id, data=data[at : at + CHUNK_BYTES]) for at in starts)
        blobs = self._services.blobs
        with translated():
            if blobs.FindMissing(v1.FindMissingRequest(world=self.id, blobs=[name]), metadata=self.metadata).blobs:
                blobs.Upload(pieces, metadata=self.metadata)
        return name

    def entity(self, id: str) -> v1.Entity:
        """Reads one entity."""
        request = v1.GetEntitiesRequest(world=self.id, ids=[id])
        with translated():
            return self._services.worlds.GetEntities(request, metadata=self.metadata).entities[0]

    def clips(self) -> dict[str, v1.AssetInfo]:
        """The name and the duration of each clip, by its id."""
        request, found = v1.ListAssetsRequest(world=self.id), {}
        while True:
            with translated():
                page = self._services.worlds.ListAssets(request, metadata=self.metadata)
            found.update({info.asset.clip: info for info in page.assets if info.asset.HasField("clip")})
            request.page_token = page.next_page_token
            if not request.page_token:
                return found

    def snapshot(self) -> v1.SnapshotResponse:
        """The `ops` that rebuild it, and their `revision` to watch from. Large buffers are the names of blobs."""
        whole = v1.SnapshotResponse()
        with translated():
            for part in self._services.worlds.Snapshot(v1.SnapshotRequest(world=self.id), metadata=self.metadata):
                whole.MergeFrom(part)
        if whole.world_uid != self.uid:
            raise Error(grpc.StatusCode.FAILED_PRECONDITION, f"world {self.id!r} was deleted, and another has its id")
        return whole

    def watch(self, after_revision: int) -> Iterator[v1.WatchResponse]:
        """Every later edit, whole and in order. It waits for the next until the iterator is closed or dropped."""
        request = v1.WatchRequest(world=self.id, world_uid=self.uid, after_revision=after_revision)
        parts = self._services.worlds.Watch(request, metadata=self.metadata)
        try:
            with translated():
                edit = v1.WatchResponse()
                for part in parts:
                    edit.MergeFrom(part)
                    edit.more = part.more
                    if not edit.more:
                        yield edit
                        edit = v1.WatchResponse()
        finally:
            parts.cancel()

    def render(self, view: View | v1.View) -> Frame:
        """Draws one complete frame, which shows every edit answered so far."""
        request = v1.RenderRequest(world=self.id, view=unwrap(view))
        with translated():
            return Frame([answer.part for answer in self._services.renders.Render(request, metadata=self.metadata)])

    def stream(self, view: View | v1.View, *, lockstep: bool = False, max_fps: float | None = None) -> ViewStream:
        """Opens a stream of frames that follow the camera and the world, or in lockstep one for each camera."""
        pacing = v1.PACING_LOCKSTEP if lockstep else v1.PACING_LATEST
        first = v1.StreamViewRequest(world=self.id, world_uid=self.uid, view=unwrap(view), pacing=pacing)
        first.MergeFrom(v1.StreamViewRequest(window=0 if lockstep else 2, max_fps=max_fps))
        return ViewStream(self, first)

    def explain(self, view: View | v1.View, entity: str) -> v1.ExplainResponse:
        """Says why an entity is drawn in this view, or is not."""
        request = v1.ExplainRequest(world=self.id, view=unwrap(view), entity=entity)
        with translated():
            return self._services.renders.Explain(request, metadata=self.metadata)

    def raycast(self, rays: Iterable[tuple[Vector, Vector]]) -> list[Hit | None]:
        """Finds the first surface along each `(origin, direction)`. A miss is `None`. Origins keep double precision."""
        hits: dict[int, v1.Hit] = {}
        for indices, request in requests(self.id, rays):
            try:
                with translated():
                    answer = self._services.renders.Raycast(request, metadata=self.metadata)
            except Error as error:
                # The server counts the rays of one request, and the caller counts them all.
                if found := re.match(r"rays\[(\d+)]", error.field or ""):
                    ray = f"rays[{indices[int(found[1])]}]"
                    message, field = (text.replace(found[0], ray) for text in (error.message, found.string))
                    raise Error(error.code, message, field) from None
                raise
            hits.update(zip(indices, answer.hits, strict=True))
        return [Hit.of(hit) if hit.entity else None for _, hit in sorted(hits.items())]

    def __repr__(self) -> str:
        return f"World({self.id!r} on {self.client.url})"
