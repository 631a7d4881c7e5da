"""Ids and times, in the one form in which they are compared and sent."""

import unicodedata
from datetime import datetime
from typing import Any

MAX_ID_BYTES = 128
MAX_REF_BYTES = 1024
# The daemon's list. A float rounds the unsigned -1 up.
PLACEHOLDERS = {"-1", "-1.0", "none", "null", "nan", "n/a", str(2**64 - 1), str(2**64)}
# The years 2001 to 2286. Outside them lie a video's own clock, time.monotonic() and milliseconds.
UNIX_SECONDS = (1e9, 1e10)

TrackId = int | float | str
Time = float | datetime


def checked_id(text: str, kind: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"a {kind} id must be text, not {text!r}")
    is_printable = text.isprintable() or all(
        unicodedata.category(letter) not in ("Cc", "Cs") for letter in text
    )
    if not is_printable or not 0 < len(text.encode()) <= MAX_ID_BYTES:
        rule = f"printable text of 1 to {MAX_ID_BYTES} bytes"
        raise ValueError(f"{text[:MAX_ID_BYTES]!r} is not a {kind} id: give {rule}")
    return text


def track_id(value: Any) -> str | None:
    """17, 17.0 and "17" are one id. A placeholder such as -1 is none."""
    if hasattr(value, "item"):
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, TrackId | None):
        raise TypeError(f"a track id must be a number or text, not {value!r}")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value)
    return None if text.strip().lower() in PLACEHOLDERS else checked_id(text, "track")


def milliseconds(time: Time) -> int:
    """A datetime with no zone is in the host's, as elsewhere in Python."""
    seconds = time.timestamp() if isinstance(time, datetime) else float(time)
    if not UNIX_SECONDS[0] <= seconds < UNIX_SECONDS[1]:
        raise ValueError(
            f"the time {time} is not in Unix seconds, as time.time() gives them: "
            "for a recording, use reidd.Recording, or add the time at which it began"
        )
    return round(seconds * 1000)


def checked_ref(ref: object) -> str | None:
    if ref is None:
        return None
    text = str(ref)
    if (size := len(text.encode())) > MAX_REF_BYTES:
        raise ValueError(f"a ref of {size} bytes is past the limit of {MAX_REF_BYTES} bytes")
    return text
