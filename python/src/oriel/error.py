"""The one error type of the client."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import grpc
from google.rpc.error_details_pb2 import BadRequest
from grpc_status import rpc_status

from oriel import v1


class Error(Exception):
    """A refusal by the server, a lost connection, or a fault in a model's files."""

    def __init__(
        self, code: grpc.StatusCode, message: str, field: str | None = None, refused_sequence: int | None = None
    ) -> None:
        super().__init__(code, message, field, refused_sequence)
        self.code = code
        self.message = message
        self.field = field
        """The path of the field at fault, such as `ops[2].spawn.transform.scale`."""
        self.refused_sequence = refused_sequence
        """The number of the view or camera that a stream refused. When there is one, the stream lives on."""

    @property
    def op(self) -> int | None:
        """The index of the op at fault in its edit, from 0."""
        found = re.match(r"ops\[(\d+)]", self.field or "")
        return int(found[1]) if found else None

    def __str__(self) -> str:
        where = f"{self.field}: " if self.field and self.field not in self.message else ""
        return f"{where}{self.message} ({self.code.name})"

    @classmethod
    def of_refusal(cls, refusal: v1.ViewError) -> Self:
        failure = refusal.failure
        code = next((code for code in grpc.StatusCode if code.value[0] == failure.code), grpc.StatusCode.UNKNOWN)
        return cls(code, failure.message, failure.field or None, refusal.sequence)


@contextmanager
def translated() -> Iterator[None]:
    """Turns gRPC's errors into `Error`."""
    try:
        yield
    except grpc.RpcError as error:
        status, request = rpc_status.from_call(error), BadRequest()
        for detail in status.details if status else []:
            detail.Unpack(request)
        field = request.field_violations[0].field if request.field_violations else None
        raise Error(error.code(), error.details() or "", field or None) from None
