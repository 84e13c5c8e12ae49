"""A channel to a server, with what every call on it must carry."""

import re
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import grpc

from oriel.v1.blob_service_pb2_grpc import BlobServiceStub
from oriel.v1.render_service_pb2_grpc import RenderServiceStub
from oriel.v1.world_service_pb2_grpc import WorldServiceStub

Metadata = tuple[tuple[str, str], ...]

# Pings end a call to a dead or frozen server. A live one may take as long as it needs.
OPTIONS = [("grpc.keepalive_time_ms", 10_000), ("grpc.keepalive_timeout_ms", 10_000)]
OPTIONS += [("grpc.http2.ping_timeout_ms", 10_000), ("grpc.http2.max_pings_without_data", 0)]
# As with the `oriel` command, the proxy variables that are meant for the web do not apply.
OPTIONS += [("grpc.enable_http_proxy", 0)]


def is_this_machine(host: str) -> bool:
    """Whether the host is this machine, whatever a name server says."""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


class Connection:
    """The generated clients of the three services, for the calls that have no method of their own."""

    def __init__(
        self,
        url: str,
        token: str | None,
        ca_certificate: bytes | None,
        identity: tuple[bytes, bytes] | None,
        *,
        allow_plaintext: bool,
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"a server's address is http://HOST:PORT or https://HOST:PORT, not {url!r}")
        target = parts.netloc if parts.port else f"{parts.netloc}:{443 if parts.scheme == 'https' else 80}"
        chain, key = identity or (None, None)
        if parts.scheme == "https":
            self.channel = grpc.secure_channel(
                target, grpc.ssl_channel_credentials(ca_certificate, key, chain), OPTIONS
            )
        elif ca_certificate or identity:
            raise ValueError(f"certificates need an https:// address, not {url!r}")
        elif token and not (allow_plaintext or is_this_machine(parts.hostname)):
            raise ValueError(f"the token would go to {url} in the clear: use https://, or allow_plaintext=True")
        else:
            self.channel = grpc.insecure_channel(target, OPTIONS)
        self._url, self._token = url, (token or "").strip()
        self._allow_plaintext = allow_plaintext
        self._pem = {"ORIEL_CA_CERT": ca_certificate, "ORIEL_CLIENT_CERT": chain, "ORIEL_CLIENT_KEY": key}
        self.worlds = WorldServiceStub(self.channel)
        self.blobs = BlobServiceStub(self.channel)
        self.renders = RenderServiceStub(self.channel)

    def metadata(self, world: str = "") -> Metadata:
        """The token, and the world's id for a fleet's proxy to route on."""
        token = [("authorization", f"Bearer {self._token}")] if self._token else []
        # A version lives where its world does.
        world = re.sub("/[^@]*", "", world, count=1)
        # An id that no header can hold names no world, which the server will say.
        route = [("oriel-world", world)] if world and world.isascii() and world.isprintable() else []
        return (*token, *route)

    def to_environment(self, folder: Path) -> dict[str, str]:
        """The variables with which the `oriel` command connects in the same way. Certificates go into the folder."""
        environment = {"ORIEL_SERVER": self._url, "ORIEL_TOKEN": self._token}
        environment["ORIEL_ALLOW_PLAINTEXT"] = str(self._allow_plaintext).lower()
        for variable, pem in self._pem.items():
            if pem:
                (folder / variable).write_bytes(pem)
                environment[variable] = str(folder / variable)
        return environment
