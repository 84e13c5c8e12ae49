"""Cameras and views."""

from typing import Self

from oriel import v1
from oriel.builders.base import Builder, Vector, color, unwrap, vec3


class Camera(Builder[v1.Camera]):
    """A point of view. Its lens is 60 degrees by default."""

    @classmethod
    def look_at(cls, eye: Vector, target: Vector, up: Vector | None = None) -> Self:
        pose = v1.LookAt(eye=vec3(eye, "eye"), target=vec3(target, "target"), up=None if up is None else vec3(up, "up"))
        return cls(v1.Camera(look_at=pose))

    @classmethod
    def entity(cls, id: str) -> Self:
        """Looks through an entity, and follows it."""
        return cls(v1.Camera(entity=id))

    def fov_y(self, radians: float) -> Self:
        return self._within("projection", fov_y=radians)

    def orthographic(self, height: float) -> Self:
        return self._within("projection", orthographic_height=height)

    def intrinsics(self, fx: float, fy: float, cx: float, cy: float) -> Self:
        """A calibrated pinhole, in pixels from the top-left corner."""
        return self._within("projection", intrinsics=v1.Intrinsics(fx=fx, fy=fy, cx=cx, cy=cy))

    def near(self, metres: float) -> Self:
        return self._within("projection", z_near=metres)

    def far(self, metres: float) -> Self:
        return self._within("projection", z_far=metres)


class View(Builder[v1.View]):
    """What to draw, and what to send back: statistics only, until outputs are added. It is 1280x720 by default."""

    def __init__(self, camera: Camera | v1.Camera | None = None) -> None:
        super().__init__(v1.View(camera=None if camera is None else unwrap(camera)))

    @classmethod
    def look_at(cls, eye: Vector, target: Vector) -> Self:
        return cls(Camera.look_at(eye, target))

    def camera(self, camera: Camera | v1.Camera) -> Self:
        return self.with_fields(camera=unwrap(camera))

    def size(self, width: int, height: int) -> Self:
        return self.with_fields(width=width, height=height)

    def output(self, output: v1.Output) -> Self:
        """Asks for an image, in place of any other of its kind."""
        return self.with_fields(
            outputs=[*(other for other in self.message.outputs if other.kind != output.kind), output]
        )

    def color(self) -> Self:
        return self.output(v1.Output(kind=v1.OUTPUT_KIND_COLOR))

    def png(self) -> Self:
        return self.output(v1.Output(kind=v1.OUTPUT_KIND_COLOR, encoding=v1.ENCODING_PNG))

    def jpeg(self, quality: int = 85) -> Self:
        return self.output(v1.Output(kind=v1.OUTPUT_KIND_COLOR, encoding=v1.ENCODING_JPEG, quality=quality))

    def linear_color(self) -> Self:
        return self.output(v1.Output(kind=v1.OUTPUT_KIND_LINEAR_COLOR))

    def depth(self) -> Self:
        return self.output(v1.Output(kind=v1.OUTPUT_KIND_DEPTH))

    def ids(self) -> Self:
        return self.output(v1.Output(kind=v1.OUTPUT_KIND_ID))

    def normals(self) -> Self:
        return self.output(v1.Output(kind=v1.OUTPUT_KIND_NORMAL))

    def occlusion(self) -> Self:
        return self.output(v1.Output(kind=v1.OUTPUT_KIND_OCCLUSION))

    def list_drawn(self) -> Self:
        return self.with_fields(list_drawn=True)

    def options(self, **fields: object) -> Self:
        """Sets any fields of `v1.RenderOptions`, such as `exposure=2` or `culling=v1.CULLING_NONE`."""
        return self._within("options", **fields)

    def ambient_occlusion(self, on: bool = True) -> Self:
        return self.options(ambient_occlusion=on)

    def shadows(self, on: bool = True) -> Self:
        return self.options(shadows=v1.SHADOWS_SHARP if on else v1.SHADOWS_NONE)

    def soft_shadows(self) -> Self:
        return self.options(shadows=v1.SHADOWS_DISTANCE_FIELD)

    def antialias(self, on: bool = True) -> Self:
        return self.options(antialias=on)

    def exposure(self, factor: float) -> Self:
        return self.options(exposure=factor)

    def background(self, rgba: Vector) -> Self:
        """Linear. An alpha of 0 is transparent."""
        return self.options(background=color(rgba, "background"))
