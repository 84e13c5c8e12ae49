"""A typed client for the Oriel rendering server.

A `Client` is a connection, and nearly everything else is a method of `World`. Builders such as `Edit`, `Entity` and
`View` wrap the protocol's messages in `oriel.v1`, and every call takes either.
"""

from oriel import v1
from oriel.builders.assets import Material, Mesh, Primitive
from oriel.builders.edit import Edit
from oriel.builders.entity import Entity, Light
from oriel.builders.view import Camera, View
from oriel.client import Client
from oriel.error import Error
from oriel.frame import Frame, Picture
from oriel.private import PrivateServer
from oriel.rays import Hit
from oriel.stream import ViewStream
from oriel.world import World

__all__ = [
    "Camera",
    "Client",
    "Edit",
    "Entity",
    "Error",
    "Frame",
    "Hit",
    "Light",
    "Material",
    "Mesh",
    "Picture",
    "Primitive",
    "PrivateServer",
    "View",
    "ViewStream",
    "World",
    "v1",
]
