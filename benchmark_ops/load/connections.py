"""Many HTTP exchanges at once, each chunk with the time at which the kernel received it.

So a reply's times do not depend on how soon this process gets round to reading it.
"""

import select
import socket
import struct
import time
from dataclasses import dataclass, field

import httptools

_HOST = "127.0.0.1"
_SO_TIMESTAMPNS = 35  # Linux's, which `socket` does not name
_TIMESPEC = struct.Struct("ll")
_STAMP_BYTES = socket.CMSG_SPACE(_TIMESPEC.size)
_READ_BYTES = 1 << 16
_LARGEST_REPLY = 256 << 20


@dataclass
class Exchange:
    request: bytes
    due: float | None = None  # on the monotonic clock; by default, when it is sent
    sent: float = 0
    status: int = 0
    chunks: list[tuple[float, bytes]] = field(default_factory=list)
    error: str | None = None


def request_of(method: str, port: int, path: str, body: bytes = b"") -> bytes:
    head = f"{method} {path} HTTP/1.1\r\nHost: {_HOST}:{port}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


class _Connection:
    """It is also its parser's callbacks."""

    def __init__(self, port: int) -> None:
        self.socket = socket.socket()
        self.socket.setblocking(False)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        self.socket.connect_ex((_HOST, port))
        self.exchange: Exchange | None = None
        self.unsent = b""
        self.was_idle = False  # so the server may have closed it meanwhile
        self.received = 0
        self.is_complete = self.stays_open = self.has_length = False
        self._stamp = 0.0

    def begin(self, exchange: Exchange) -> None:
        self.exchange, self.unsent = exchange, exchange.request
        self.received, self.is_complete, self.has_length = 0, False, False
        self._chunks = exchange.chunks
        self._parser = httptools.HttpResponseParser(self)

    def feed(self, data: bytes, stamp: float) -> None:
        self._stamp = stamp
        self.received += len(data)
        self._parser.feed_data(data)

    def on_header(self, name: bytes, _value: bytes) -> None:
        self.has_length |= name.lower() in (b"content-length", b"transfer-encoding")

    def on_headers_complete(self) -> None:
        assert self.exchange
        self.exchange.status = self._parser.get_status_code()
        self.stays_open = self._parser.should_keep_alive()

    def on_body(self, body: bytes) -> None:
        self._chunks.append((self._stamp, body))

    def on_message_complete(self) -> None:
        self.is_complete = True


class Connections:
    def __init__(self, port: int) -> None:
        self.port = port
        self._poller = select.epoll()
        self._open: dict[int, _Connection] = {}
        self._idle: list[_Connection] = []
        self._ended: list[Exchange] = []
        self.busy = 0

    def open_ahead(self, count: int) -> None:
        """So that the first requests wait for no handshake."""
        while len(self._idle) < count:
            self._idle.append(self._connect())
            self._idle[-1].was_idle = True

    def send(self, exchange: Exchange) -> None:
        exchange.sent = time.monotonic()
        self.busy += 1
        self._begin(self._idle.pop() if self._idle else self._connect(), exchange)

    def wait(self, seconds: float | None = None) -> list[Exchange]:
        """Handle what arrives next, within that time, and return the exchanges that have ended."""
        if not self._ended:
            if seconds is not None:  # epoll's own timeout is in whole milliseconds
                select.select([self._poller], [], [], max(0, seconds))
            events = self._poller.poll(-1 if seconds is None else 0)
            # The kernel's stamps are on the wall clock, which may be set at any time.
            self._clock_offset = time.monotonic() - time.time()
            for descriptor, event in events:
                connection = self._open.get(descriptor)
                if connection and event & select.EPOLLOUT:
                    self._write(connection)
                elif connection:
                    self._read(connection)
        ended, self._ended = self._ended, []
        return ended

    def _connect(self) -> _Connection:
        connection = _Connection(self.port)
        self._open[connection.socket.fileno()] = connection
        self._poller.register(connection.socket, select.EPOLLIN)
        return connection

    def _begin(self, connection: _Connection, exchange: Exchange) -> None:
        connection.begin(exchange)
        self._write(connection)

    def _write(self, connection: _Connection) -> None:
        try:
            connection.unsent = connection.unsent[connection.socket.send(connection.unsent) :]
        except BlockingIOError:
            pass
        except OSError as error:
            self._lose(connection, str(error))
            return
        events = select.EPOLLOUT if connection.unsent else select.EPOLLIN
        self._poller.modify(connection.socket, events)

    def _read(self, connection: _Connection) -> None:
        try:
            data, stamps, _, _ = connection.socket.recvmsg(_READ_BYTES, _STAMP_BYTES)
            if not data or not connection.exchange:
                self._lose(connection, None)
                return
            connection.feed(data, self._time_of(stamps))
        except BlockingIOError:
            return
        except (OSError, httptools.HttpParserError) as error:
            self._lose(connection, str(error))
            return
        if connection.is_complete:
            self._end(connection, None)
            if connection.stays_open:
                connection.was_idle = True
                self._idle.append(connection)
            else:
                self._close(connection)
        elif connection.received > _LARGEST_REPLY:
            self._lose(connection, f"a reply is past the limit of {_LARGEST_REPLY >> 20} MiB")

    def _time_of(self, stamps: list[tuple[int, int, bytes]]) -> float:
        if not stamps:  # a sandbox's kernel may give none
            return time.monotonic()
        seconds, nanoseconds = _TIMESPEC.unpack(stamps[0][2])
        return float(seconds + nanoseconds / 1e9 + self._clock_offset)

    def _lose(self, connection: _Connection, error: str | None) -> None:
        """`error` is None if the server closed it in good order."""
        exchange = connection.exchange
        self._close(connection)
        if not exchange:
            self._idle.remove(connection)
        elif connection.was_idle and not connection.received:
            self._begin(self._connect(), exchange)
        elif not error and exchange.status and not connection.has_length:
            self._end(connection, None)  # closing is how such a reply ends
        else:
            self._end(connection, error or "the server closed the connection")

    def _end(self, connection: _Connection, error: str | None) -> None:
        assert connection.exchange
        connection.exchange.error = error
        self._ended.append(connection.exchange)
        connection.exchange = None
        self.busy -= 1

    def _close(self, connection: _Connection) -> None:
        del self._open[connection.socket.fileno()]
        connection.socket.close()
