"""A server that wants TLS and a token."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from grpc import StatusCode

import oriel
from oriel.golden import Golden

TOKEN = "a-token-of-sufficient-length"


def test_a_token_and_a_certificate_reach_the_server_and_the_golden_command(model: Path, tmp_path: Path) -> None:
    certificate, key, token = (tmp_path / name for name in ("cert.pem", "key.pem", "token"))
    token.write_text(TOKEN)
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    leaf = ["-addext", "basicConstraints=critical,CA:FALSE", "-out", certificate, "-keyout", key]
    subprocess.run([shutil.which("openssl", path=os.defpath), *request.split(), *leaf], check=True, capture_output=True)

    with oriel.PrivateServer([f"--tls-cert={certificate}", f"--tls-key={key}", f"--token-file={token}"]) as server:
        url, authority = server.url.replace("http", "https"), certificate.read_bytes()
        with oriel.Client(url, ca_certificate=authority) as stranger, pytest.raises(oriel.Error) as raised:
            stranger.info()
        assert raised.value.code == StatusCode.UNAUTHENTICATED
        with oriel.Client(url, ca_certificate=authority, token=f"{TOKEN}\r\n") as client:
            world = client.temporary_world()
            world.import_model(model)
            Golden(tmp_path, "wall", update=True, approval="")(world, oriel.View().size(32, 18))
    assert (tmp_path / "wall.png").exists()


def test_a_private_server_refuses_a_client_without_its_token() -> None:
    with oriel.Client.private() as owner:
        owner.create_world("mine")
        with oriel.Client(owner.url) as stranger, pytest.raises(oriel.Error) as raised:
            stranger.worlds()
        assert raised.value.code == StatusCode.UNAUTHENTICATED
        with oriel.Client(owner.url, token=owner.private_server.token) as guest:
            assert [world.id for world in guest.worlds()] == ["mine"]


def test_a_token_leaves_the_machine_in_the_clear_only_when_allowed() -> None:
    # A channel connects at its first call, and these make none.
    for url in ("http://localhost:1", "http://[::1]:1", "https://oriel.invalid"):
        oriel.Client(url, token=TOKEN).close()
    for url in ("http://localhost.invalid", "http://192.0.2.1:1"):
        with pytest.raises(ValueError, match="in the clear"):
            oriel.Client(url, token=TOKEN)
        oriel.Client(url, token=TOKEN, allow_plaintext=True).close()
