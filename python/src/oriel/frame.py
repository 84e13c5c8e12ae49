"""A frame, with its images as NumPy arrays. Rows run from the top."""

from collections.abc import Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from oriel import v1

Number = TypeVar("Number", bound=np.generic)


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    file = BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(file, "PNG")
    return file.getvalue()


class Picture(np.ndarray[tuple[int, ...], np.dtype[np.uint8]]):
    """An array of sRGB bytes that a notebook shows as a picture, and so does a crop of it."""

    def _repr_png_(self) -> bytes | None:
        is_picture = self.dtype == np.uint8 and self.ndim == 3 and self.shape[2] in (3, 4) and self.size > 0
        return encode_png(self) if is_picture else None

    def __array_wrap__(self, array: Any, context: object = None, return_scalar: bool = False) -> Any:  # noqa: ANN401
        """What is computed from a picture is a plain array or a number."""
        return array[()] if return_scalar else array.view(np.ndarray)


class Frame:
    """One frame. A notebook shows its colour."""

    def __init__(self, parts: Sequence[v1.FramePart]) -> None:
        self.header = v1.FrameHeader()
        self.header.CopyFrom(parts[0].header)
        self.width, self.height, self.revision = self.header.width, self.header.height, self.header.revision
        self.stats = self.header.stats
        self.ids = [id for part in parts for id in part.ids]
        """The entities that own a pixel, where the view asks for ids."""
        self.drawn = {drawn.entity: drawn.level for part in parts for drawn in part.drawn}
        """The level of each entity that survived culling, where the view asks for the list."""
        chunks = [chunk for part in parts for chunk in part.chunks]
        self._images = {
            image.kind: (image.encoding, b"".join(chunk.data for chunk in chunks if chunk.kind == image.kind))
            for image in self.header.images
        }

    def image(self, kind: "v1.OutputKind.ValueType") -> tuple["v1.Encoding.ValueType", bytes]:
        """An image as it was sent."""
        if kind not in self._images:
            raise ValueError(f"the view did not ask for {v1.OutputKind.Name(kind)}")
        return self._images[kind]

    def color(self) -> Picture:
        """Height x width x 4 bytes of sRGB, with straight alpha."""
        encoding, data = self.image(v1.OUTPUT_KIND_COLOR)
        if encoding == v1.ENCODING_H264:
            raise ValueError("H.264 is not decoded here; `image` gives its bytes")
        if encoding in (v1.ENCODING_PNG, v1.ENCODING_JPEG):
            return np.array(Image.open(BytesIO(data)).convert("RGBA")).view(Picture)
        return self._array(v1.OUTPUT_KIND_COLOR, np.uint8, 4).view(Picture)

    def depth(self) -> NDArray[np.float32]:
        """Height x width metres along the view axis, and infinity where nothing is drawn."""
        return self._array(v1.OUTPUT_KIND_DEPTH, np.float32)

    def id_image(self) -> NDArray[np.uint32]:
        """Height x width: 0 for nothing, else n for `ids[n - 1]`."""
        return self._array(v1.OUTPUT_KIND_ID, np.uint32)

    def linear_color(self) -> NDArray[np.float32]:
        """Height x width x 4: RGB before tone mapping, multiplied by alpha, and then alpha."""
        return self._array(v1.OUTPUT_KIND_LINEAR_COLOR, np.float32, 4)

    def normals(self) -> NDArray[np.float32]:
        """Height x width x 3, in world space."""
        return self._array(v1.OUTPUT_KIND_NORMAL, np.float32, 3)

    def occlusion(self) -> NDArray[np.uint8]:
        """Height x width x 2: ambient visibility, then the sun's."""
        return self._array(v1.OUTPUT_KIND_OCCLUSION, np.uint8, 2)

    def entity_at(self, x: int, y: int) -> str | None:
        """The entity that owns a pixel."""
        number = int(np.frombuffer(self.image(v1.OUTPUT_KIND_ID)[1], np.uint32).reshape(self.height, -1)[y, x])
        return self.ids[number - 1] if number else None

    def to_png(self) -> bytes:
        encoding, data = self.image(v1.OUTPUT_KIND_COLOR)
        return data if encoding == v1.ENCODING_PNG else encode_png(self.color())

    def save_png(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_png())

    def _array(self, kind: "v1.OutputKind.ValueType", number: type[Number], *channels: int) -> NDArray[Number]:
        return np.frombuffer(self.image(kind)[1], number).reshape(self.height, self.width, *channels).copy()

    def _repr_png_(self) -> bytes | None:
        encoding, _ = self._images.get(v1.OUTPUT_KIND_COLOR, (v1.ENCODING_H264, b""))
        return None if encoding == v1.ENCODING_H264 else self.to_png()

    def __repr__(self) -> str:
        return f"Frame({self.width}x{self.height}, revision {self.revision}, {self.stats.cull.visible} visible)"
