"""The pytest plugin, in a user's project of its own."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from oriel import View, World
from oriel.golden import Golden

TESTS = """
import pytest
from oriel import Edit, Entity, Mesh, Primitive, View

@pytest.mark.parametrize("kind", ["a/b c"])
def test_crate(oriel_world, oriel_golden, kind):
    crate = Entity("crate").mesh("crate").at(({x}, 0, 0))
    oriel_world.edit(Edit().put_mesh(Mesh("crate", Primitive.cuboid((1, 1, 1)))).spawn(crate))
    oriel_golden(oriel_world, View().size(96, 54))
"""


def test_a_picture_fails_until_approved_and_again_once_it_changes(pytester: pytest.Pytester) -> None:
    pytester.makepyfile(test_art=TESTS.format(x=0))
    unapproved = pytester.runpytest_subprocess()
    unapproved.assert_outcomes(failed=1)
    command = next(line for line in unapproved.outlines if "to approve it: " in line).partition("it: ")[2]
    pytester.runpytest_subprocess(*shlex.split(command)[1:]).assert_outcomes(passed=1)
    assert (pytester.path / "golden/test_art/test_crate[a%2Fb c].png").exists()
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    assert not list(pytester.path.rglob("*.html"))

    pytester.makepyfile(test_art=TESTS.format(x=0.25))
    moved = pytester.runpytest_subprocess()
    moved.assert_outcomes(failed=1)
    moved.stdout.fnmatch_lines(['*color differs*"crate"*', "*report: *.report.html"])


def test_it_shares_its_references_and_its_verdicts_with_a_suite(oriel_world: World, model: Path) -> None:
    suite = model.parent / "suite.toml"
    suite.write_text("scene = 'wall.gltf'\neye = [0, 0, 3]\ntarget = [0, 0, 0]\nsize = [96, 54]")
    command = [Path(sys.prefix) / "bin/oriel", "golden", "update", suite, "--server", oriel_world.client.url]
    subprocess.run(command, check=True, env={**os.environ, "ORIEL_TOKEN": oriel_world.client.private_server.token})
    oriel_world.import_model(model)
    view = View.look_at((0, 0, 3), (0, 0, 0)).size(96, 54)

    def golden(update: bool = False) -> Golden:
        return Golden(model.parent / "golden", "wall", update=update, approval="")

    golden()(oriel_world, view)
    with pytest.raises(AssertionError, match="color differs"):
        golden()(oriel_world, view.exposure(0.5))
    golden()(oriel_world, view.exposure(0.5), mean=1, region=1)
    with pytest.raises(AssertionError, match="blank"):
        golden(update=True)(oriel_world, View.look_at((0, 0, 3), (0, 0, 9)).size(96, 54))
    twice = golden()
    twice(oriel_world, view)
    with pytest.raises(ValueError, match="give each a `name`"):
        twice(oriel_world, view)
