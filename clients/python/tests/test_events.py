"""Reading events, and folding them into identities."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from typing import Any

import pytest
from daemon import CAMERAS, PATIENCE, Daemon, wait_for
from scenes import Office, boxes, recently, seconds

import reidd


def visit(daemon: Daemon, office: Office, people: int) -> None:
    """Gives a decision and an end for each."""
    with reidd.Camera("lobby", daemon.client()) as camera:
        office.show(camera, {id: id % 8 for id in range(people)}, recently(), frames=1)


def test_events_go_on_from_a_stored_position(daemon: Daemon, office: Office) -> None:
    client, file = daemon.client(), daemon.folder / "position"
    visit(daemon, office, 3)
    events = daemon.events()
    with closing(client.events(position_file=file)) as reader:
        assert list(islice(reader, 3)) == events[:3]
    # The third was in hand when the reader stopped, so it comes again.
    assert list(client.events("latest", position_file=file, follow=False)) == events[2:]
    assert list(client.events(position_file=file, follow=False)) == []
    assert list(client.events(events[3], follow=False)) == events[4:]
    file.write_text("{")
    with pytest.raises(ValueError, match="does not hold a position"):
        client.events(position_file=file)


def test_more_than_a_page_is_read(daemon: Daemon, office: Office) -> None:
    visit(daemon, office, 501)
    ids = [int(event["id"]) for event in daemon.client().events(follow=False)]
    assert ids == list(range(1, int(daemon.json("/v1/status")["last_event"]) + 1))
    assert len(ids) > 1000


def test_a_follower_skips_the_past_and_outlasts_a_crash(daemon: Daemon, office: Office) -> None:
    visit(daemon, office, 1)
    file, past = daemon.folder / "position", len(daemon.events())
    reader = daemon.client().events("latest", position_file=file)
    with closing(reader), ThreadPoolExecutor() as threads:
        first = threads.submit(next, reader)
        wait_for("the reader to begin", file.exists)
        visit(daemon, office, 1)
        heard = [first.result(PATIENCE)]
        daemon.kill()
        daemon.start()
        visit(daemon, office, 2)
        expected = daemon.events()[past:]
        heard += islice(reader, len(expected) - 1)
    assert heard == expected


@pytest.mark.parametrize("people", [1, 4])
def test_a_replaced_store_is_read_from_its_start(
    daemon: Daemon, office: Office, people: int
) -> None:
    visit(daemon, office, 2)
    last = daemon.events()[-1]
    daemon.kill()
    with pytest.raises(reidd.Error, match="cannot reach"):
        next(daemon.client().events(follow=False))
    shutil.rmtree(daemon.folder / "state")
    daemon.start()
    visit(daemon, office, people)
    assert list(daemon.client().events(last, follow=False)) == daemon.events()


def test_the_fold_agrees_with_the_daemon(daemon: Daemon, office: Office) -> None:
    client, identities = daemon.client(), reidd.Identities()
    shift = recently() - seconds(office.rows[0]["time"])
    with ExitStack() as stack:
        cameras = {id: stack.enter_context(reidd.Camera(id, client, wait=True)) for id in CAMERAS}
        for row in office.rows[:400]:
            crop, time = office.crop(row["path"]), seconds(row["time"]) + shift
            cameras[row["camera"]].update(crop, xyxy=boxes(1), ids=[row["track"]], time=time)
    erased = daemon.json("/v1/tracks")["tracks"][0]
    daemon.json(f"/v1/identities/{erased['identity']}", "DELETE")

    def at_rest() -> tuple[list[Any], list[Any]] | None:
        events = list(client.events(follow=False))
        tracks = daemon.json("/v1/tracks?limit=1000")["tracks"]
        is_still = daemon.json("/v1/status")["last_event"] == events[-1]["id"]
        return (events, tracks) if is_still else None

    events, tracks = wait_for("a moment with no event", at_rest)
    # Given twice, as a sink may deliver them.
    for event in events + events[: len(events) // 2]:
        identities.apply(event)
    assert len(tracks) > 30 and daemon.events("identity.matched")
    assert identities.of_key(erased["track_key"]) is None
    for track in tracks:
        assert identities.of_key(track["track_key"]) == track["identity"]
        found = identities.of(track["camera"], track["track"], seconds(track["first"]))
        assert found == track["identity"]


def folded(*story: tuple[str, str, dict[str, Any]], max_tracks: int = 9) -> reidd.Identities:
    identities = reidd.Identities(max_tracks)
    for id, (kind, subject, data) in enumerate(story, 1):
        head = {"id": str(id), "source": "s", "type": f"reidd.identity.{kind}", "subject": subject}
        identities.apply({**head, "data": {"camera": "gate", "track": "7", **data}})
    return identities


def test_the_fold_follows_moves_merges_and_erasure() -> None:
    identities = folded(
        ("created", "a", {"track_key": "1"}),
        ("matched", "a", {"track_key": "2"}),
        ("reassigned", "b", {"track_key": "2", "from": "a"}),
        ("created", "c", {"track_key": "3"}),
        ("merged", "b", {"from": "c"}),
        ("created", "d", {"track_key": "4"}),
        ("merged", "d", {"from": "b"}),
        ("of_a_later_release", "d", {}),
        ("erased", "a", {}),
    )
    assert [identities.of_key(key) for key in "1234"] == [None, "d", "d", "d"]
    assert identities.successor("c") == "d"


def test_an_undone_merge_leads_back_to_the_old_identity() -> None:
    identities = folded(
        ("created", "a", {"track_key": "1"}),
        ("created", "b", {"track_key": "2"}),
        ("created", "c", {"track_key": "3"}),
        ("merged", "b", {"from": "c"}),
        ("merged", "a", {"from": "b"}),
        ("unmerged", "b", {"from": "a", "merged_ids": ["c"]}),
        ("reassigned", "b", {"track_key": "2", "from": "a"}),
        ("reassigned", "b", {"track_key": "3", "from": "a"}),
    )
    assert [identities.of_key(key) for key in "123"] == ["a", "b", "b"]
    assert [identities.successor(id) for id in "abc"] == ["a", "b", "b"]


def test_the_fold_is_bounded() -> None:
    identities = folded(*(("created", key, {"track_key": key}) for key in "123"), max_tracks=2)
    assert [identities.of_key(key) for key in "123"] == [None, "2", "3"]
