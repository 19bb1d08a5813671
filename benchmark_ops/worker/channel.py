"""JSON messages and open files, between the supervisor and the worker."""

from __future__ import annotations

import json
import socket
from multiprocessing.connection import Connection
from typing import Any

Message = dict[str, Any]


class Channel:
    """One end of a Unix socket pair. Its methods raise `EOFError` once the other end has gone."""

    def __init__(self, descriptor: int) -> None:
        self._connection: Connection[Any, Any] = Connection(descriptor)

    def send(self, message: Message) -> None:
        try:
            # A benchmark's text may hold half a character, which no record could.
            text = json.dumps(message, ensure_ascii=False)
            self._connection.send_bytes(text.encode(errors="replace"))
        except OSError:
            raise EOFError from None

    def receive(self) -> Message:
        try:
            message: Message = json.loads(self._connection.recv_bytes())
        except OSError:
            raise EOFError from None
        return message

    def send_files(self, descriptors: list[int]) -> None:
        try:
            with self._socket() as end:
                socket.send_fds(end, [b"."], descriptors)
        except ConnectionError:
            raise EOFError from None

    def receive_files(self, count: int) -> list[int]:
        with self._socket() as end:
            descriptors = socket.recv_fds(end, 1, count)[1]
        if not descriptors:
            raise EOFError
        return descriptors

    def poll(self, seconds: float) -> bool:
        return self._connection.poll(seconds)

    def fileno(self) -> int:
        return self._connection.fileno()

    def close(self) -> None:
        self._connection.close()

    def _socket(self) -> socket.socket:
        return socket.fromfd(self.fileno(), socket.AF_UNIX, socket.SOCK_STREAM)
