"""A server of one's own."""

import os
import subprocess
import threading
from importlib.metadata import distribution
from pathlib import Path
from typing import Self

import grpc

from oriel.builders.base import Strings, strings
from oriel.error import Error


def program(name: str) -> Path:
    """Where the wheel put `oriel` or `oriel-server`, whatever is on PATH."""
    files = distribution("oriel-render").files or []
    return next(Path(file.locate()).resolve() for file in files if file.name == name)


class PrivateServer:
    """An `oriel-server` child process, in memory and on a free loopback port.

    It ends when it is closed. It also ends when this process does, however that happens, because it watches a pipe that
    this process holds open. Other users of the machine can reach its port, so calls need its `token`, unless it was
    given tokens, client certificates or `--allow-unauthenticated`.
    """

    def __init__(self, arguments: Strings = ()) -> None:
        """Starts it, and returns once it serves. `--listen` replaces the port, and a store the memory."""
        arguments = strings(arguments)
        given = {argument.split("=")[0] for argument in arguments}
        command = [str(program("oriel-server")), "--no-env", "--private", "--exit-with-stdin", *arguments]
        command += [] if given & {"--data-dir", "--store", "--in-memory"} else ["--in-memory"]
        command += [] if "--listen" in given else ["--listen", "127.0.0.1:0"]
        # In a session of its own, it outlives the Ctrl+C that only stops a notebook's cell.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"RUST_LOG": "warn", **os.environ},
            text=True,
            start_new_session=True,
        )
        lines = self._process.stdout or ()
        self.token: str | None = None
        address = None
        for line in lines:
            if line.startswith("token "):
                self.token = line.split()[-1]
            elif line.startswith("listening on "):
                address = line.split()[-1]
                break
        # Whatever else it prints must not meet a full pipe.
        self._drain = threading.Thread(target=list, args=[lines], daemon=True)
        self._drain.start()
        if address is None:
            self.close()
            message = "the private server ended before it listened; its log says why"
            raise Error(grpc.StatusCode.FAILED_PRECONDITION, message)
        self.url = f"http://{address}"
        self.pid = self._process.pid

    def close(self) -> None:
        """Kills it, and returns when it has gone."""
        with self._process:
            self._process.kill()
            self._drain.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
