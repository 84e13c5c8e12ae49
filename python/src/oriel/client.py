"""A connection to a server, and the calls that are not about one world."""

from datetime import timedelta
from typing import Self

from oriel import v1
from oriel.builders.base import Strings
from oriel.connection import Connection
from oriel.error import translated
from oriel.private import PrivateServer
from oriel.world import World

TEMPORARY_TTL = timedelta(minutes=5)
# A private server takes its worlds with it, so they need not expire while a notebook stands idle.
PRIVATE_TTL = timedelta(days=365)


class Client:
    """A connection to an Oriel server. As a context manager it closes itself, and its private server."""

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        ca_certificate: bytes | None = None,
        identity: tuple[bytes, bytes] | None = None,
        allow_plaintext: bool = False,
    ) -> None:
        """For `http://HOST:PORT` or `https://HOST:PORT`. Certificates are PEM; `identity` is a chain and its key.

        A token goes to an `http://` address beyond loopback only with `allow_plaintext`.
        """
        self.url = url
        self.connection = Connection(url, token, ca_certificate, identity, allow_plaintext=allow_plaintext)
        self.private_server: PrivateServer | None = None

    @classmethod
    def private(cls, arguments: Strings = ()) -> Self:
        """Starts a server of its own, with these further arguments. One string is one argument."""
        server = PrivateServer(arguments)
        client = cls(server.url, token=server.token)
        client.private_server = server
        return client

    def info(self) -> v1.GetServerInfoResponse:
        """The server's version, adapter, limits and features."""
        with translated():
            return self.connection.renders.GetServerInfo(v1.GetServerInfoRequest(), metadata=self.connection.metadata())

    def create_world(self, name: str = "", *, idle_ttl: timedelta | None = None) -> World:
        """Makes a durable world, or with `idle_ttl` one in memory that goes when it has been idle for so long."""
        request = v1.CreateWorldRequest(name=name)
        if idle_ttl is not None:
            request.idle_ttl.FromTimedelta(idle_ttl)
        with translated():
            return World(
                self, self.connection.worlds.CreateWorld(request, metadata=self.connection.metadata(name)).world
            )

    def temporary_world(self) -> World:
        """Makes a world in memory. On a server that is not private, it goes after five idle minutes."""
        return self.create_world(idle_ttl=PRIVATE_TTL if self.private_server else TEMPORARY_TTL)

    def world(self, id: str) -> World:
        """Finds a world by its id."""
        with translated():
            found = self.connection.worlds.GetWorld(v1.GetWorldRequest(world=id), metadata=self.connection.metadata(id))
        return World(self, found.world)

    def worlds(self) -> list[v1.World]:
        """Lists the worlds of one node, in id order."""
        worlds: list[v1.World] = []
        request = v1.ListWorldsRequest()
        while True:
            with translated():
                page = self.connection.worlds.ListWorlds(request, metadata=self.connection.metadata())
            worlds += page.worlds
            if not page.next_page_token:
                return worlds
            request.page_token = page.next_page_token

    def close(self) -> None:
        self.connection.channel.close()
        if self.private_server:
            self.private_server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.url!r})"
