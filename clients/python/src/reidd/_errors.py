"""Failures that are raised, and those that are only logged."""

import logging
import time

log = logging.getLogger("reidd")

SECONDS_BETWEEN_WARNINGS = 60
MAX_KINDS = 64


class Error(Exception):
    """The daemon refused a request, or could not be reached.

    `reason` is the daemon's word for why, such as `unknown_camera`. The client adds `unreachable`,
    `certificate`, `not_reidd` and `timeout`, and for recordings `no_command` and `replay_failed`.
    """

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class TemporaryError(Error):
    """The same request may succeed later, though not within `retry_after` seconds."""

    def __init__(self, message: str, reason: str = "", retry_after: float = 0.0) -> None:
        super().__init__(message, reason)
        self.retry_after = retry_after


class Warnings:
    """Logs each kind of trouble at most once a minute."""

    def __init__(self, about: str) -> None:
        self._about = about
        self._quiet_until: dict[str, float] = {}

    def warn(self, kind: str, message: object) -> None:
        now = time.monotonic()
        if now < self._quiet_until.get(kind, now):
            return
        if len(self._quiet_until) >= MAX_KINDS:
            self._quiet_until.clear()
        self._quiet_until[kind] = now + SECONDS_BETWEEN_WARNINGS
        log.warning("reidd: %s: %s", self._about, message)
