"""Takes calls from ranks and from other pods, which must know a token."""

import secrets
import socket

from benchmark_ops.worker.channel import Channel, Message


def answer(listener: socket.socket, token: str) -> tuple[Channel, Message] | None:
    """The caller's channel and first message, or None for a stranger."""
    connection, _ = listener.accept()
    with connection:
        connection.settimeout(5)
        try:
            if not secrets.compare_digest(
                connection.recv(len(token), socket.MSG_WAITALL), token.encode()
            ):
                return None
            connection.settimeout(None)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            channel = Channel(connection.detach())
            return channel, channel.receive()
        except (OSError, EOFError):
            return None
