"""What a running daemon costs, and how soon an upload becomes an event."""

import asyncio
import contextlib
import json
import re
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from process import cpu_seconds, peak_megabytes

CAMERAS = 16
CONNECTIONS = 64
IDLE_SECONDS = 15
LOAD_SECONDS = 5


@dataclass(frozen=True)
class Daemon:
    pid: int
    port: int
    start_seconds: float


@dataclass(frozen=True)
class Footprint:
    start_seconds: float
    idle_share: float
    identities: int
    megabytes: float


@contextlib.contextmanager
def running(reidd: Path, folder: Path, settings: dict[str, object]) -> Iterator[Daemon]:
    folder.mkdir(parents=True, exist_ok=True)
    config, log = folder / "reidd.yaml", folder / "log"
    config.write_text(json.dumps({"state_dir": "state", "listen": "127.0.0.1:0", **settings}))
    started = time.monotonic()
    with (
        log.open("wb") as file,
        subprocess.Popen([reidd, "run", "--config", config], stderr=file) as process,
    ):
        try:
            while not (found := re.search(r"listening on \S+:(\d+)\D", log.read_text())):
                if process.poll() is not None:
                    raise SystemExit(f"the daemon did not start:\n{log.read_text()}")
                time.sleep(0.002)
            yield Daemon(process.pid, int(found[1]), time.monotonic() - started)
        finally:
            process.terminate()


async def upload(port: int, crops: list[bytes], due: Iterator[tuple[int, float]]) -> int:
    """Sends each numbered crop as a whole track once it is due. Returns how many were sent."""

    async def connection() -> int:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        sent = 0
        for number, moment in due:
            await asyncio.sleep(moment - time.monotonic())
            body = crops[number % len(crops)]
            request = (
                f"POST /v1/cameras/c{number % CAMERAS}/crops?track={number}&end=true HTTP/1.1\r\n"
                f"Host: 127.0.0.1:{port}\r\nContent-Length: {len(body)}\r\n\r\n"
            )
            writer.write(request.encode() + body)
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"(?i)content-length: (\d+)", head)
            reply = await reader.readexactly(int(length[1]) if length else 0)
            if not head.startswith(b"HTTP/1.1 2"):
                raise SystemExit(f"an upload was refused: {reply.decode()}")
            sent += 1
        writer.close()
        return sent

    return sum(await asyncio.gather(*(connection() for _ in range(CONNECTIONS))))


def status(port: int) -> tuple[int, str]:
    """How many identities are live, and the id of the last event."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}/v1/status") as reply:
        report = json.load(reply)
    return report["identities"], report["last_event"]


def footprint(reidd: Path, crops: list[bytes], folder: Path) -> Footprint:
    """Watches 16 empty folders for a while, then takes uploads of 1,000 strangers."""
    cameras = [{"id": f"c{n}", "folder": {"path": f"feed{n}"}} for n in range(CAMERAS)]
    for n in range(CAMERAS):
        (folder / f"feed{n}").mkdir(parents=True)
    with running(reidd, folder, {"cameras": cameras, "matching": {"min_probability": 1}}) as daemon:
        time.sleep(1)
        before = cpu_seconds(daemon.pid)
        time.sleep(IDLE_SECONDS)
        idle_share = (cpu_seconds(daemon.pid) - before) / IDLE_SECONDS
        asyncio.run(upload(daemon.port, crops, ((number, 0.0) for number in range(1000))))
        identities, _ = status(daemon.port)
        return Footprint(daemon.start_seconds, idle_share, identities, peak_megabytes(daemon.pid))


async def delays_at(port: int, crops: list[bytes], rate: float) -> list[float]:
    """Seconds from when each upload was due until its decision came down the event stream."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(
        f"GET /v1/events?after={status(port)[1]} HTTP/1.0\r\n"
        f"Host: 127.0.0.1:{port}\r\nAccept: text/event-stream\r\n\r\n".encode()
    )
    await reader.readuntil(b"\r\n\r\n")
    start = time.monotonic() + 0.2
    due = {number: start + number / rate for number in range(int(rate * LOAD_SECONDS))}
    sending = asyncio.create_task(upload(port, crops, iter(list(due.items()))))
    delays: list[float] = []
    while due:
        line = await reader.readuntil(b"\n")
        if found := re.search(rb'identity\.(?:created|matched)".*?"track":"(\d+)"', line):
            delays.append(time.monotonic() - due.pop(int(found[1])))
    await sending
    writer.close()
    return delays


def latency(reidd: Path, crops: list[bytes], folder: Path) -> tuple[float, list[float]]:
    """Uploads a second at full load, and the delays of a fresh daemon at half of that."""
    settings: dict[str, object] = {"cameras": [{"id": f"c{n}"} for n in range(CAMERAS)]}
    with running(reidd, folder / "full", settings) as daemon:
        start = time.monotonic()

        def flat_out() -> Iterator[tuple[int, float]]:
            number = 0
            while time.monotonic() < start + LOAD_SECONDS:
                yield (number := number + 1), 0.0

        capacity = asyncio.run(upload(daemon.port, crops, flat_out())) / (time.monotonic() - start)
    with running(reidd, folder / "half", settings) as daemon:
        measuring = asyncio.wait_for(delays_at(daemon.port, crops, capacity / 2), 60)
        return capacity, asyncio.run(measuring)
