"""Finds the files that a glTF model names."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

import grpc

from oriel.error import Error


def external_uris(model: bytes, kind: str) -> list[str]:
    """Of its "buffers" or "images". A model that does not parse names none, and the server says what is wrong."""
    text = model[20 : 20 + int.from_bytes(model[12:16], "little")] if model.startswith(b"glTF") else model
    try:
        document = json.loads(text.rstrip(b"\0"))
        uris = [resource.get("uri", "") for resource in document.get(kind, [])]
        return [uri for uri in uris if uri and uri[:5].lower() != "data:"]
    except (ValueError, AttributeError, TypeError):
        return []


def external_files(model: Path, content: bytes, allowed_folders: list[Path]) -> dict[str, Path]:
    """By URI. An image that is not there is left out, since the server warns of it and draws the rest."""
    files = {uri: locate(model, uri, allowed_folders) for uri in external_uris(content, "buffers")}
    for uri in external_uris(content, "images"):
        try:
            files[uri] = locate(model, uri, allowed_folders)
        except Error as error:
            if error.code == grpc.StatusCode.PERMISSION_DENIED:
                raise
    return files


def locate(model: Path, uri: str, allowed_folders: Iterable[Path]) -> Path:
    """The real path of the file that a URI names, if it lies in the model's folder or an allowed one."""

    def refusal(code: grpc.StatusCode, why: str) -> Error:
        return Error(code, f"{model} names {uri!r}: {why}")

    # Exporters on Windows write backslashes.
    spelled = uri.replace("\\", "/")
    if spelled.split("/")[0].endswith(":") or spelled.startswith("//"):
        raise refusal(grpc.StatusCode.INVALID_ARGUMENT, "only files are read, by their path from the model")
    home = model.parent.resolve()
    folders = [folder.resolve() for folder in (home, *allowed_folders)]
    try:
        file = Path(os.path.normpath(home / unquote(spelled))).resolve()
        if not any(file.is_relative_to(folder) for folder in folders):
            raise refusal(grpc.StatusCode.PERMISSION_DENIED, "it is outside the model's folder; see `allow_folders`")
        if not file.is_file():
            raise refusal(grpc.StatusCode.NOT_FOUND, f"there is no file {file}")
    # Before Python 3.13, a loop of links is a RuntimeError.
    except (OSError, ValueError, RuntimeError) as error:
        denied = isinstance(error, PermissionError)
        code = grpc.StatusCode.PERMISSION_DENIED if denied else grpc.StatusCode.INVALID_ARGUMENT
        raise refusal(code, f"cannot read it: {error}") from None
    return file
