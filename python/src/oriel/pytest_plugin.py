"""Fixtures for a server, a world and golden images. pytest finds them once the wheel is installed."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress

import pytest

from oriel.client import Client
from oriel.error import Error
from oriel.golden import Golden
from oriel.world import World


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("oriel").addoption(
        "--oriel-update", action="store_true", help="make the pictures that oriel_golden draws its references"
    )


@pytest.fixture(scope="session")
def oriel_server() -> Iterator[Client]:
    """A client of a private server, which all tests share.

    Unless ``ORIEL_ADAPTER`` names another, it has the native adapter, which draws the same bytes on every machine.
    """
    with Client.private(["--adapter", os.environ.get("ORIEL_ADAPTER") or "native"]) as client:
        yield client


@pytest.fixture
def oriel_world(oriel_server: Client) -> Iterator[World]:
    """An empty world, which is deleted after the test."""
    world = oriel_server.temporary_world()
    yield world
    # The test may have deleted it.
    with suppress(Error):
        world.delete()


@pytest.fixture
def oriel_golden(request: pytest.FixtureRequest) -> Golden:
    """An assertion that a view looks like its reference, which is in `golden/MODULE/` beside the test's file."""
    _, _, test = request.node.nodeid.partition("::")
    node_id = request.config.cwd_relative_nodeid(request.node.nodeid)
    return Golden(
        request.path.parent / "golden" / request.path.stem,
        test.replace("::", "."),
        update=request.config.getoption("oriel_update"),
        approval=shlex.join(["pytest", str(node_id), "--oriel-update"]),
    )
