"""An OpenAI-style server whose delays are known: `python _known_server.py PORT [NAME=VALUE…]`.

With `record=FILE` it also writes the delays that it really gave, which a busy machine lengthens.
A delay counts from when the kernel received the request, however late this process reads it.
"""

import asyncio
import contextlib
import itertools
import json
import socket
import struct
import sys
import time
from typing import Any

SETTINGS: dict[str, Any] = {
    "ttft": 0.05,
    "tpot": 0.01,
    "tokens_in_a_chunk": 1,
    "slots": 100_000,  # requests that it works on at once
    "fail_every": 0,
    "short_every": 0,
    "missing_tokens": 1,  # in a short reply
    "refuses": "",  # a key of the request
    "keep_alive": 1,
    "usage": 1,
    "record": "",
}
for setting in sys.argv[2:]:
    name, _, text = setting.partition("=")
    SETTINGS[name] = type(SETTINGS[name])(text)
TEMPLATE_TOKENS = 7
SO_TIMESTAMPNS = 35
numbers = itertools.count(1)


def event(value: object) -> bytes:
    data = f"data: {value if isinstance(value, str) else json.dumps(value)}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(data), data) if SETTINGS["keep_alive"] else data


def whole(status: int, value: object) -> bytes:
    body = json.dumps(value).encode()
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


def is_due(every: str, number: int) -> bool:
    return bool(SETTINGS[every]) and number % SETTINGS[every] == 0


class Connection:
    def __init__(self, peer: socket.socket) -> None:
        self.peer, self.reader, self.arrived = peer, asyncio.StreamReader(), 0.0
        self.write = peer.sendall
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer.setblocking(True)
        asyncio.get_running_loop().add_reader(peer, self.receive)

    def receive(self) -> None:
        data = b""
        with contextlib.suppress(ConnectionError):
            data, stamps, _, _ = self.peer.recvmsg(1 << 16, 64)
        if not data:
            asyncio.get_running_loop().remove_reader(self.peer)
            self.reader.feed_eof()
            return
        self.arrived = time.monotonic()
        if stamps:
            seconds, nanoseconds = struct.unpack("ll", stamps[0][2])
            self.arrived -= time.time() - (seconds + nanoseconds / 1e9)
        self.reader.feed_data(data)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self.peer)
        self.peer.close()


async def complete(request: dict[str, Any], writer: Connection) -> None:
    began, number = writer.arrived, next(numbers)
    if SETTINGS["refuses"] in request or is_due("fail_every", number):
        writer.write(whole(422 if SETTINGS["refuses"] in request else 503, {"error": "no"}))
        return
    is_chat = "messages" in request
    prompt = request["messages"][0]["content"] if is_chat else request["prompt"]
    tokens = request["max_tokens"] - SETTINGS["missing_tokens"] * is_due("short_every", number)
    framing = b"Transfer-Encoding: chunked" if SETTINGS["keep_alive"] else b"Connection: close"
    writer.write(b"HTTP/1.1 200 OK\r\n%s\r\n\r\n" % framing)
    writer.write(event({"choices": [{"delta": {"role": "assistant", "content": ""}}]}))
    chunk = event({"choices": [{"delta": {"content": "a"}} if is_chat else {"text": "a"}]})
    sent = []
    is_queued = slots.locked()
    async with slots:
        first = (time.monotonic() if is_queued else began) + SETTINGS["ttft"]
        for token in sorted({*range(0, tokens, SETTINGS["tokens_in_a_chunk"]), tokens - 1}):
            await asyncio.sleep(first + token * SETTINGS["tpot"] - time.monotonic())
            sent.append(time.monotonic())
            writer.write(chunk)
    usage = {
        "prompt_tokens": 2 * len(prompt.split()) + TEMPLATE_TOKENS,
        "completion_tokens": tokens,
    }
    ending = event({"choices": [], "usage": usage if SETTINGS["usage"] else None}) + event("[DONE]")
    writer.write(ending + b"0\r\n\r\n" * SETTINGS["keep_alive"])
    if record:
        given = {"ttft": sent[0] - began, "tpot": (sent[-1] - sent[0]) / max(tokens - 1, 1)}
        print(json.dumps(given | {"prompt": prompt, "model": request["model"]}), file=record)


async def serve(writer: Connection) -> None:
    reader = writer.reader
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            if head.startswith(b"get"):
                writer.write(whole(200, {"data": [{"id": "first"}, {"id": "second"}]}))
                continue
            length = int(head.partition(b"content-length:")[2].split()[0])
            await complete(json.loads(await reader.readexactly(length)), writer)
            if not SETTINGS["keep_alive"]:
                return
    except (asyncio.IncompleteReadError, ConnectionError):
        pass
    finally:
        writer.close()


async def main() -> None:
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])), backlog=4096)
    listener.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    listener.setblocking(False)
    async with asyncio.TaskGroup() as tasks:
        while True:
            peer, _ = await asyncio.get_running_loop().sock_accept(listener)
            tasks.create_task(serve(Connection(peer)))


slots = asyncio.Semaphore(SETTINGS["slots"])
record = SETTINGS["record"] and open(SETTINGS["record"], "a", buffering=1)  # noqa: SIM115, PTH123
asyncio.run(main())
