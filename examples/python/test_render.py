"""The example works, and a stock client with its default limits moves large frames and files."""

import base64
import hashlib
import json
import math
import os
import random
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import grpc

from oriel.v1.blob_service_pb2 import DownloadRequest
from oriel.v1.blob_service_pb2_grpc import BlobServiceStub
from oriel.v1.op_pb2 import GltfImport, Op
from oriel.v1.view_pb2 import OUTPUT_KIND_COLOR, OUTPUT_KIND_DEPTH, Camera, LookAt, Output, View
from render import World, vector

CORNERS = base64.b64encode(struct.pack("<9f", -1, -1, 0, 1, -1, 0, 0, 1, 0)).decode()
POSITIONS = {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [-1, -1, 0], "max": [1, 1, 0]}
TRIANGLE = json.dumps(
    {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [POSITIONS],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"byteLength": 36, "uri": f"data:application/octet-stream;base64,{CORNERS}"}],
    }
).encode()


class StockClient(unittest.TestCase):
    def setUp(self) -> None:
        flags = ["--no-env", "--in-memory", "--listen", "127.0.0.1:0", "--exit-with-stdin"]
        command = [os.environ["ORIEL_SERVER_PROGRAM"], *flags]
        server = self.enterContext(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        assert server.stdout
        self.address = server.stdout.readline().removeprefix("listening on ").strip()
        self.world = World(self.enterContext(grpc.insecure_channel(self.address)))

    def test_the_example_writes_a_png(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "in.gltf").write_bytes(TRIANGLE)
        example = Path(__file__).with_name("render.py").resolve()
        command = [sys.executable, str(example), "in.gltf", "out.png", "--server", self.address]
        self.assertEqual(subprocess.check_output(command, cwd=folder, text=True), "out.png: 1 of 1 instances drawn\n")
        self.assertEqual((folder / "out.png").read_bytes()[12:24], b"IHDR" + struct.pack(">2I", 1280, 720))

    def test_a_raw_1080p_frame_arrives_whole(self) -> None:
        self.world.edit(Op(import_gltf=GltfImport(root="model", blob=self.world.upload(TRIANGLE))))
        camera = Camera(look_at=LookAt(eye=vector("0,0,3"), target=vector("0,0,0")))
        outputs = [Output(kind=OUTPUT_KIND_COLOR), Output(kind=OUTPUT_KIND_DEPTH)]
        images = self.world.render(View(camera=camera, width=1920, height=1080, outputs=outputs)).images
        color, depth = memoryview(images[OUTPUT_KIND_COLOR]).cast("I"), memoryview(images[OUTPUT_KIND_DEPTH]).cast("f")
        self.assertEqual((len(color), len(depth)), (1920 * 1080, 1920 * 1080))
        middle = 540 * 1920 + 960
        self.assertNotEqual(color[middle], color[-1])
        self.assertAlmostEqual(depth[middle], 3, places=3)
        pixels_a_metre = 1080 / (2 * 3 * math.tan(math.pi / 6))
        self.assertAlmostEqual(sum(map(math.isfinite, depth)) / pixels_a_metre**2, 2, delta=0.01)

    def test_50_mb_go_up_and_come_back(self) -> None:
        data = random.Random(1).randbytes(50_000_000)
        blob = self.world.upload(data)
        self.assertEqual(blob, hashlib.sha256(data).hexdigest())
        pieces = BlobServiceStub(self.world.channel).Download(DownloadRequest(world=self.world.id, blob=blob))
        self.assertEqual(hashlib.sha256(b"".join(piece.data for piece in pieces)).hexdigest(), blob)
