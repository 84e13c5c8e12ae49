"""Adds the protocol's generated code and the two binaries to the wheel. `build-wheel` runs it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def generate_protocol(protos: Path, source: Path) -> None:
    """Writes the package `oriel.v1`, which has every message and enum value under its own name."""
    package = source / "oriel/v1"
    shutil.rmtree(package, ignore_errors=True)
    files = sorted(protos.glob("oriel/v1/*.proto"))
    outputs = [f"--{kind}_out={source}" for kind in ("python", "grpc_python")]
    stubs = [f"--{kind}_out=quiet:{source}" for kind in ("mypy", "mypy_grpc")]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", f"-I{protos}", *outputs, *stubs, *files], check=True)
    imports = [f"from oriel.v1.{file.stem}_pb2 import *\n" for file in files]
    (package / "__init__.py").write_text('"""The messages of the protocol."""\n\n' + "".join(imports))


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        generate_protocol(root.parent / "proto", root / "src")
        binaries = Path(os.environ["ORIEL_BINARIES"])
        build_data["shared_scripts"] = {str(binaries / name): name for name in ("oriel", "oriel-server")}
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"
