"""Renders a .glb file to a PNG on an Oriel server, with nothing but stock grpcio."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import grpc

from oriel.v1.blob_service_pb2 import UploadRequest
from oriel.v1.blob_service_pb2_grpc import BlobServiceStub
from oriel.v1.common_pb2 import Vec3
from oriel.v1.frame_pb2 import FrameHeader
from oriel.v1.op_pb2 import GltfImport, Op
from oriel.v1.render_service_pb2 import RenderRequest
from oriel.v1.render_service_pb2_grpc import RenderServiceStub
from oriel.v1.view_pb2 import ENCODING_PNG, OUTPUT_KIND_COLOR, Camera, LookAt, Output, RenderOptions, View
from oriel.v1.world_service_pb2 import CreateWorldRequest, EditRequest
from oriel.v1.world_service_pb2_grpc import WorldServiceStub

CHUNK_BYTES = 1 << 20


@dataclass
class Frame:
    """A frame's header, and its images by OutputKind."""

    header: FrameHeader
    images: dict[int, bytes]


class World:
    """A new world in the server's memory, which goes after an idle minute."""

    def __init__(self, channel: grpc.Channel) -> None:
        self.channel = channel
        request = CreateWorldRequest()
        request.idle_ttl.FromTimedelta(timedelta(minutes=1))
        self.id = WorldServiceStub(channel).CreateWorld(request).world.id
        # The proxy in front of a fleet routes on this.
        self.metadata = (("oriel-world", self.id),)

    def upload(self, data: bytes) -> str:
        """Sends bytes of any size in pieces, and returns the blob's name."""

        def pieces() -> Iterator[UploadRequest]:
            yield UploadRequest(world=self.id)
            for start in range(0, len(data), CHUNK_BYTES):
                yield UploadRequest(data=data[start : start + CHUNK_BYTES])

        return BlobServiceStub(self.channel).Upload(pieces(), metadata=self.metadata).blob

    def edit(self, *ops: Op) -> None:
        """Applies all of the ops or none."""
        WorldServiceStub(self.channel).Edit(EditRequest(world=self.id, ops=ops), metadata=self.metadata)

    def render(self, view: View) -> Frame:
        """Draws one frame, and joins its parts."""
        request = RenderRequest(world=self.id, view=view)
        parts = [answer.part for answer in RenderServiceStub(self.channel).Render(request, metadata=self.metadata)]
        chunks: defaultdict[int, list[bytes]] = defaultdict(list)
        for part in parts:
            for chunk in part.chunks:
                chunks[chunk.kind].append(chunk.data)
        return Frame(parts[0].header, {kind: b"".join(data) for kind, data in chunks.items()})


def vector(text: str) -> Vec3:
    """Reads X,Y,Z."""
    x, y, z = map(float, text.split(","))
    return Vec3(x=x, y=y, z=z)


def main() -> None:
    """Runs the example."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("png", type=Path)
    parser.add_argument("--server", default="127.0.0.1:50051")
    parser.add_argument("--eye", type=vector, default="0,1.6,4")
    parser.add_argument("--target", type=vector, default="0,1,0")
    args = parser.parse_args()

    view = View(
        camera=Camera(look_at=LookAt(eye=args.eye, target=args.target)),
        outputs=[Output(kind=OUTPUT_KIND_COLOR, encoding=ENCODING_PNG)],
        options=RenderOptions(ambient_occlusion=True),
    )
    with grpc.insecure_channel(args.server) as channel:
        world = World(channel)
        world.edit(Op(import_gltf=GltfImport(root="model", blob=world.upload(args.model.read_bytes()))))
        frame = world.render(view)
    args.png.write_bytes(frame.images[OUTPUT_KIND_COLOR])
    cull = frame.header.stats.cull
    print(f"{args.png}: {cull.visible} of {cull.instances} instances drawn")


if __name__ == "__main__":
    main()
