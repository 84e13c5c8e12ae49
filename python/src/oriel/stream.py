"""Frames that follow a camera."""

from queue import SimpleQueue
from typing import TYPE_CHECKING, Self

from oriel import v1
from oriel.builders.base import unwrap
from oriel.builders.view import Camera, View
from oriel.error import Error, translated
from oriel.frame import Frame

if TYPE_CHECKING:
    from oriel.world import World


class ViewStream:
    """An iterator of frames. Its first view has sequence number 1, and gets a frame like any other.

    After an `Error` with a `refused_sequence` it lives on. As a context manager it closes itself.
    """

    def __init__(self, world: "World", first: v1.StreamViewRequest) -> None:
        self._requests: SimpleQueue[v1.StreamViewRequest | None] = SimpleQueue()
        self._sequence = self._view_sequence = 0
        self._acknowledges = first.window > 0
        self._ask(first)
        requests = iter(self._requests.get, None)
        self._responses = world.client.connection.renders.StreamView(requests, metadata=world.metadata)
        # The world keeps a private server alive.
        self._world = world

    def set_camera(self, camera: Camera | v1.Camera) -> int:
        """Replaces the camera, and returns the sequence number that its frame will have."""
        return self._ask(v1.StreamViewRequest(camera=unwrap(camera)))

    def set_view(self, view: View | v1.View) -> int:
        """Replaces the view, and returns the sequence number that its frame will have."""
        return self._ask(v1.StreamViewRequest(view=unwrap(view)))

    def render(self, camera: Camera | v1.Camera) -> Frame:
        """Replaces the camera, and waits for the frame that shows it.

        Frames before that one are dropped, and so are the refusals of cameras and views that have been replaced.
        """
        sequence = self.set_camera(camera)
        while True:
            try:
                return next(frame for frame in self if frame.header.sequence >= sequence)
            except Error as error:
                # A camera does not replace a view, so without the newest view the frame is not what was asked for.
                if error.refused_sequence in (None, sequence, self._view_sequence):
                    raise

    def close(self) -> None:
        self._requests.put(None)
        self._responses.cancel()

    def _ask(self, request: v1.StreamViewRequest) -> int:
        self._sequence += 1
        request.sequence = self._sequence
        if request.HasField("view"):
            self._view_sequence = self._sequence
        self._requests.put(request)
        return self._sequence

    def __next__(self) -> Frame:
        parts = []
        with translated():
            for response in self._responses:
                if response.HasField("error"):
                    raise Error.of_refusal(response.error)
                if response.HasField("part"):
                    parts.append(response.part)
                if response.part.last:
                    frame = Frame(parts)
                    if self._acknowledges:
                        self._requests.put(v1.StreamViewRequest(ack_frame=frame.header.frame))
                    return frame
        raise StopIteration

    def __iter__(self) -> Self:
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
