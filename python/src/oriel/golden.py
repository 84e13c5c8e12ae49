"""Golden images, compared by `oriel golden` itself."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf.json_format import MessageToJson

from oriel import v1
from oriel.builders.base import unwrap
from oriel.builders.view import View
from oriel.private import program
from oriel.world import World


class Golden:
    """The references of one test."""

    def __init__(self, folder: Path, test: str, *, update: bool, approval: str) -> None:
        self.folder = folder
        self._test = test
        self._flags = [f"--folder={folder}", f"--approval={approval}", *(["--update"] if update else [])]
        self._names: set[str] = set()

    def __call__(
        self,
        world: World,
        view: View | v1.View | None = None,
        *,
        name: str | None = None,
        mean: float | None = None,
        region: float | None = None,
        blank: bool = False,
    ) -> None:
        """Fails unless the view looks like its reference. `mean` and `region` are the tolerance.

        A view without outputs has its colour compared, and one without a camera gets the automatic one. A test with
        several pictures gives each a `name`.
        """
        __tracebackhide__ = True
        case = self._test if name is None else f"{self._test}-{name}"
        if case.lower() in self._names:
            raise ValueError(f"two pictures would share the reference {case!r}; give each a `name`")
        self._names.add(case.lower())
        flags = [*self._flags, f"--world={world.id}", *(["--blank"] if blank else [])]
        flags += [f"--{limit}={value}" for limit, value in [("mean", mean), ("region", region)] if value is not None]
        flags += [] if view is None else [f"--view={MessageToJson(unwrap(view))}"]
        with TemporaryDirectory() as scratch:
            environment = {key: value for key, value in os.environ.items() if not key.startswith("ORIEL_")}
            environment |= world.client.connection.to_environment(Path(scratch))
            command = [str(program("oriel")), "golden", "view", *flags, "--", case]
            done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise (AssertionError if done.returncode == 1 else RuntimeError)((done.stdout + done.stderr).strip())
