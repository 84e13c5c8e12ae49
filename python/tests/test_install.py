"""The wheel, as installed in an environment of its own."""

import subprocess
import sys
import time
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
from grpc import StatusCode
from PIL import Image

import oriel


def test_the_package_is_the_installed_one_and_matches_its_server(oriel_server: oriel.Client) -> None:
    assert Path(oriel.__file__).is_relative_to(sys.prefix)
    assert (Path(oriel.__file__).parent / "py.typed").exists()
    wheel = distribution("oriel-render")
    assert oriel_server.info().version == wheel.version
    assert "Tag: py3-none-manylinux_" in (wheel.read_text("WHEEL") or "")


def test_the_command_draws_with_an_empty_environment(model: Path, tmp_path: Path) -> None:
    command = [Path(sys.prefix) / "bin/oriel", "render", model, "--size", "64x36", "-o", tmp_path / "wall.png"]
    subprocess.run(command, env={"PATH": "/nonexistent", "VK_ICD_FILENAMES": "/nonexistent"}, check=True)
    picture = np.asarray(Image.open(tmp_path / "wall.png"))
    assert picture.shape[:2] == (36, 64)
    assert (picture[18, 32] != picture[0, 0]).any()


def test_a_private_server_ends_with_its_block() -> None:
    with oriel.Client.private() as client:
        client.create_world("mine")
        assert [world.id for world in client.worlds()] == ["mine"]
    with oriel.Client(client.url) as late, pytest.raises(oriel.Error) as raised:
        late.info()
    assert raised.value.code == StatusCode.UNAVAILABLE
    with pytest.raises(oriel.Error, match="ended before it listened"):
        oriel.Client.private(["--no-such-flag"])


def test_a_private_server_ends_with_a_killed_owner() -> None:
    script = "import os, oriel; client = oriel.Client.private(['--allow-unauthenticated']); "
    script += "print(client.url, flush=True); os.kill(os.getpid(), 9)"
    owner = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, check=False)

    def ask_for_a_minute() -> None:
        for _ in range(600):
            with oriel.Client(owner.stdout.strip()) as client:
                client.info()
            time.sleep(0.1)

    with pytest.raises(oriel.Error):
        ask_for_a_minute()
