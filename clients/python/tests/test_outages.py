"""A daemon that is away for longer than `track_gap` decides as if it had never been."""

import signal
import threading
import time
from collections.abc import Callable

import pytest
from daemon import Daemon
from scenes import Office

import reidd

SETTINGS = {"matching": {"track_gap": "3s"}}
FRAME_SECONDS = 0.2

Action = Callable[[], None]


def walk(daemon: Daemon, office: Office, leave: Action, come_back: Action) -> int:
    """One person stays in the lobby. Another leaves it during the outage, and comes to the lifts.

    Gives the number of frames.
    """
    client, returning = daemon.client(), threading.Thread(target=come_back)
    with (
        reidd.Camera("lobby", client, interval=0, lost_after=0.5) as lobby,
        reidd.Camera("lifts", client, interval=0, lost_after=0.5) as lifts,
    ):
        step = 0
        while step < 36 or returning.is_alive():
            if step == 3:
                lobby.flush()
                leave()
            if step == 33:
                returning.start()
            now = time.time()
            office.show(lobby, {1: 0, 2: 1} if step < 12 else {1: 0}, now, frames=1)
            office.show(lifts, {7: 1} if 22 <= step < 28 else {}, now, frames=1)
            time.sleep(FRAME_SECONDS)
            step += 1
    return step


@pytest.mark.parametrize("outage", ["crash", "suspension"])
def test_queued_frames_carry_tracks_on(unstarted: Daemon, office: Office, outage: str) -> None:
    daemon = unstarted
    daemon.start(**SETTINGS)
    if outage == "crash":
        frames = walk(daemon, office, daemon.kill, lambda: daemon.start(**SETTINGS))
    else:
        stop, go_on = signal.SIGSTOP, signal.SIGCONT
        frames = walk(daemon, office, lambda: daemon.signal(stop), lambda: daemon.signal(go_on))
    # In the order that they happened, whichever camera was back first.
    ended = [(track["track"], track["crops"]) for track in daemon.ended()]
    assert ended == [("2", 12), ("7", 6), ("1", frames)]
