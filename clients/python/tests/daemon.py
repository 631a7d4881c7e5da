"""The real daemon, in a folder of its own, read without the client that is under test."""

import http.client
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import reidd

REPOSITORY = Path(__file__).parents[3]
BINARY = Path(os.environ.get("REIDD", REPOSITORY / "target/debug/reidd")).resolve()
CAMERAS = ["lobby", "lifts", "corridor", "canteen"]
# Long enough for a loaded machine. Only a failing test waits this long.
PATIENCE = 60

Found = TypeVar("Found")


def wait_for(what: str, look: Callable[[], Found | None]) -> Found:
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return found


def run(*words: object) -> None:
    assert BINARY.is_file(), f"{BINARY} is missing: run `cargo build`, or set REIDD"
    subprocess.run([BINARY, *map(str, words)], check=True)


class Daemon:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = 0
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def client(self) -> reidd.Client:
        return reidd.Client(self.url, timeout=PATIENCE)

    def start(self, **settings: object) -> None:
        """Started again, it takes the same port."""
        self._listen = f"127.0.0.1:{self.port}"
        log = self.folder / "log"
        with log.open("wb") as file:
            command = [str(BINARY), "run", "--config", str(self._configure(settings))]
            process = self._process = subprocess.Popen(command, stderr=file)

        def listening() -> re.Match[str] | None:
            assert process.poll() is None, log.read_text()
            return re.search(r"listening on \S+:(\d+)\D", log.read_text())

        self.port = int(wait_for("the daemon to listen", listening)[1])

    def reload(self, **settings: object) -> None:
        assert self._process
        before = self.json("/v1/status")["reloads"]["applied"]
        self._configure(settings)
        self._process.send_signal(signal.SIGHUP)
        wait_for("the reload", lambda: self.json("/v1/status")["reloads"]["applied"] > before)

    def signal(self, number: int) -> None:
        assert self._process
        self._process.send_signal(number)

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def ask(
        self,
        method: str,
        route: str,
        body: bytes | None = None,
        headers: dict[str, str] | None = None,
    ) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)) as connection:
            connection.request(method, route, body, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read()

    def json(self, route: str, method: str = "GET") -> Any:
        status, body = self.ask(method, route)
        assert status == 200, body
        return json.loads(body)

    def events(self, kind: str = "") -> list[Any]:
        """Those whose type begins so, after `reidd.`."""
        events = self.json("/v1/events?limit=1000")["events"]
        return [event for event in events if f"{event['type']}".startswith(f"reidd.{kind}")]

    def ended(self) -> list[Any]:
        return [event["data"] for event in self.events("track.ended")]

    def _configure(self, settings: dict[str, object]) -> Path:
        file = self.folder / "reidd.yaml"
        defaults = {"state_dir": "state", "listen": self._listen, "workers": 1}
        cameras = [{"id": id} for id in CAMERAS]
        file.write_text(json.dumps({**defaults, "cameras": cameras, **settings}))
        return file
