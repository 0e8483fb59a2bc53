"""How many calls a build keeps under way against an API: `python benches/waiting.py [OBJECTS]`.

The API is a mock on this machine's loopback. A call takes 100 ms, 3% are refused, and 50 may be under way.
"""

import asyncio
import json
import math
import random
import socket
import sys
import tempfile
import threading
import time

import numpy as np

import vindex

SECONDS, REFUSED, AT_ONCE = 0.1, 0.03, 50


class Mock:
    """It answers a line with two points by their distance, or by `busy`."""

    def __init__(self) -> None:
        self.busy_seconds = 0.0
        self.answered = 0
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=4 * AT_ONCE)
        threading.Thread(target=lambda: asyncio.run(self.serve()), daemon=True).start()

    async def serve(self) -> None:
        await (await asyncio.start_server(self.answer, sock=self.listener)).serve_forever()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        a, b = json.loads(await reader.readline())
        start = time.perf_counter()
        await asyncio.sleep(SECONDS)
        is_refused = random.random() < REFUSED
        self.busy_seconds += time.perf_counter() - start
        self.answered += not is_refused
        writer.write(b"busy\n" if is_refused else f"{math.dist(a, b)}\n".encode())
        writer.close()


def run(is_async: bool, objects: int) -> None:
    mock = Mock()
    address = mock.listener.getsockname()

    def plain(a: list[float], b: list[float]) -> float:
        with socket.create_connection(address) as connection:
            connection.sendall(json.dumps([a, b]).encode() + b"\n")
            return float(connection.makefile().readline())

    async def awaited(a: list[float], b: list[float]) -> float:
        reader, writer = await asyncio.open_connection(*address)
        writer.write(json.dumps([a, b]).encode() + b"\n")
        line = await reader.readline()
        writer.close()
        return float(line)

    points = np.random.default_rng(0).random((objects, 8)).tolist()
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        index = vindex.build(folder, points, awaited if is_async else plain, parallel_calls=AT_ONCE, retries=6)
        under_way = mock.busy_seconds / (time.perf_counter() - start)
        kind = "async" if is_async else "plain"
        print(f"| {kind} | {objects} | {mock.answered} | {under_way:.1f} | {len(index.failed())} |", flush=True)


if __name__ == "__main__":
    print("| function | objects | calls answered | mean under way | pairs lost |\n|---|---|---|---|---|")
    for is_async in (False, True):
        run(is_async, int(sys.argv[1]) if sys.argv[1:] else 600)
