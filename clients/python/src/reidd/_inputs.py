"""Arrays, supervision's `Detections` and Ultralytics' `Results`, brought to one form.

Those two are recognised by their attributes, so neither library is imported.
"""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._values import track_id

# As many tracks as the daemon keeps open for one camera.
MAX_TRACKS = 512
# The daemon's bound on a coordinate.
MAX_PIXEL = 1e9

Pixels = NDArray[np.uint8]
# Left, top, right and bottom.
Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Scene:
    """One frame, with a row for each box that was given."""

    pixels: Pixels | None
    is_bgr: bool
    # None for a box that is not tracked, or not a person.
    ids: list[str | None]
    # None for a box that has no area.
    boxes: list[Box | None]
    embeddings: NDArray[Any] | None


def is_bgr(colours: str) -> bool:
    if colours not in ("bgr", "rgb"):
        raise ValueError(f'colours is {colours!r}: give "bgr" or "rgb"')
    return colours == "bgr"


def class_names(classes: Collection[str] | None) -> set[str] | None:
    if isinstance(classes, str) or not all(isinstance(name, str) for name in classes or ()):
        raise TypeError(f'classes is {classes!r}: give a list of names, such as ["person"]')
    return None if classes is None else {name.lower() for name in classes}


def read_scene(
    frame: Any,
    detections: Any,
    *,
    xyxy: Any,
    tlwh: Any,
    ids: Any,
    embeddings: Any,
    is_bgr: bool,
    classes: Collection[str] | None,
) -> Scene:
    if isinstance(frame, list) and frame and _is_result(frame[0]):
        raise TypeError("this is a list of Ultralytics results: give one, such as results[0]")
    if _is_result(frame) and detections is None:
        # Ultralytics holds every source as BGR, whatever it was given.
        frame, detections, is_bgr = frame.orig_img, frame, True
    if sum(given is not None for given in (detections, xyxy, tlwh)) != 1:
        raise TypeError("give the boxes in one way: as detections, as xyxy= or as tlwh=")
    if (ids is None) != (detections is not None):
        raise TypeError("give ids= with xyxy= or tlwh=; detections bring their own")

    names = None
    if detections is not None:
        xyxy, ids, names = _unpack(detections)
    corners = _corners(xyxy, tlwh)
    scene = Scene(
        pixels=_pixels(frame),
        is_bgr=is_bgr,
        ids=_ids(ids, len(corners), names, classes),
        boxes=[_box(row) for row in corners],
        embeddings=_embeddings(embeddings, len(corners)),
    )
    if corners and scene.pixels is None and scene.embeddings is None:
        raise TypeError("the frame is None: give a frame, or embeddings=")
    return scene


def _is_result(value: Any) -> bool:
    return hasattr(value, "orig_img") and hasattr(value, "boxes")


def _unpack(detections: Any) -> tuple[Any, Any, Any]:
    """The corners, any ids and any class names."""
    if _is_result(detections):
        boxes = detections.boxes
        if boxes is None:
            raise ValueError("the result has no boxes: use a detection, segment or pose model")
        names = [detections.names[int(number)] for number in _on_host(boxes.cls).tolist()]
        return boxes.xyxy, boxes.id, names
    if hasattr(detections, "xyxy") and hasattr(detections, "tracker_id"):
        data = getattr(detections, "data", {})
        return detections.xyxy, detections.tracker_id, data.get("class_name")
    raise TypeError(
        "expected supervision's Detections or one Ultralytics result, not "
        f"{type(detections).__name__}: give plain boxes as xyxy= or tlwh=, with ids="
    )


def _on_host(values: Any) -> Any:
    """A torch tensor may be on a GPU."""
    return values.detach().cpu().numpy() if hasattr(values, "detach") else values


def _numbers(values: Any, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(_on_host(values))
    except ValueError:
        raise ValueError(f"the rows of {name} differ in length") from None
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}")
    return array


def _corners(xyxy: Any, tlwh: Any) -> list[list[float]]:
    name = "xyxy" if tlwh is None else "tlwh"
    array = _numbers(xyxy if tlwh is None else tlwh, name)
    if array.size == 0:
        return []
    if array.shape[1:] != (4,):
        raise ValueError(f"{name} has the shape {array.shape}: give a row of 4 for each box")
    rows: list[list[float]] = array.tolist()
    return rows if tlwh is None else [[x, y, x + w, y + h] for x, y, w, h in rows]


def _box(corners: list[float]) -> Box | None:
    if not all(abs(value) < MAX_PIXEL for value in corners):
        return None
    left, top, right, bottom = (math.floor(value + 0.5) for value in corners)
    return (left, top, right, bottom) if left < right and top < bottom else None


def _ids(ids: Any, count: int, names: Any, classes: Collection[str] | None) -> list[str | None]:
    if ids is None:
        return [None] * count
    ids = _on_host(ids)
    if isinstance(ids, str) or not hasattr(ids, "__iter__"):
        raise TypeError(f"ids is {ids!r}: give a list, with one id for each box")
    found = [track_id(value) for value in ids]
    if len(found) != count:
        raise ValueError(f"there are {count} boxes and {len(found)} ids: give one for each box")
    if names is not None and classes is not None:
        found = [id if str(name).lower() in classes else None for id, name in zip(found, names)]
    tracked = [id for id in found if id is not None]
    if len(tracked) > MAX_TRACKS:
        raise ValueError(f"{len(tracked)} people in a frame is past the limit of {MAX_TRACKS}")
    if len(set(tracked)) < len(tracked):
        id, times = Counter(tracked).most_common(1)[0]
        raise ValueError(f"{times} boxes have the id {id!r}: give the tracker's ids, not classes")
    return found


def _pixels(frame: Any) -> Pixels | None:
    if frame is None:
        return None
    if not isinstance(frame, np.ndarray):
        raise TypeError(
            f"the frame is a {type(frame).__name__}: give a NumPy array, and make the Camera "
            'with colours="rgb" if that is its order'
        )
    if frame.dtype != np.uint8:
        raise TypeError(f"the frame holds {frame.dtype}: give uint8, from 0 to 255")
    if frame.ndim == 2:
        return frame
    if frame.ndim != 3 or frame.shape[2] not in (1, 3, 4):
        raise ValueError(f"the frame has the shape {frame.shape}: give height x width x 3")
    return frame[:, :, 0] if frame.shape[2] == 1 else frame


def _embeddings(embeddings: Any, count: int) -> NDArray[Any] | None:
    if embeddings is None or count == 0:
        return None
    array = _numbers(embeddings, "embeddings")
    if array.ndim != 2 or len(array) != count:
        raise ValueError(
            f"there are {count} boxes, and embeddings has the shape {array.shape}: "
            "give one row for each box"
        )
    return array
