"""reidd follows people between cameras.

For recordings, with no daemon:

    boxes = reidd.replay("lobby.mp4", "gate.mp4")

For a live tracker, with a running daemon:

    camera = reidd.Camera("gate")
    for frame, detections in your_tracker():
        identities = camera.update(frame, detections)
"""

from ._camera import Camera
from ._client import Client
from ._errors import Error
from ._identities import Identities
from ._recording import Recording
from ._replay import Box, replay
from ._sender import Stats
from ._tracks import Track

__all__ = [
    "Box",
    "Camera",
    "Client",
    "Error",
    "Identities",
    "Recording",
    "Stats",
    "Track",
    "replay",
]
