mod departed;
mod links;
mod ownership;
mod simulation;

use std::fs;
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::domain::{
    Event, EventId, IdentityId, Occurrence, Quality, SteadyTime, Timestamp, TrackKey,
};
use crate::engine::{Commit, CorrectionChange, KeptDescriptor, Stored, Thumbnail, Times};

const HOUR: Duration = Duration::from_secs(3600);

fn open() -> (TempDir, Store) {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path(), "head office", StoreId(7)).unwrap();
    (dir, store)
}

fn who(number: u64) -> IdentityId {
    IdentityId::from_bits(number)
}

fn event(kind: &str, subject: u64, data: Value) -> Occurrence {
    let line = json!({ "time": "100", "subject": who(subject), "type": format!("reidd.identity.{kind}"), "data": data });
    serde_json::from_value(line).unwrap()
}

fn decided(kind: &str, subject: u64, track: u64, from: Option<u64>) -> Occurrence {
    let (track, from) = (track.to_string(), from.map(who));
    let data = json!({ "camera": "gate'; --", "track": track, "track_key": track, "from": from, "probability": 0.9, "crop": {} });
    event(kind, subject, data)
}

fn merged(into: u64, from: u64) -> Occurrence {
    event(
        "merged",
        into,
        json!({ "from": who(from), "probability": 0.9 }),
    )
}

fn departed(kind: &str, subject: u64) -> Occurrence {
    event(kind, subject, json!({ "reason": "retention" }))
}

fn commit(store: &mut Store, events: Vec<Occurrence>) {
    store
        .commit(&Commit {
            events,
            ..Commit::default()
        })
        .unwrap();
}

fn kinds(store: &Store) -> Vec<String> {
    let events = store.reader().events_after(EventId::new(0), 100).unwrap();
    let kind = |event: &StoredEvent| {
        serde_json::from_str::<Event>(&event.line)
            .unwrap()
            .occurrence
            .kind
            .name()
    };
    events
        .iter()
        .map(|event| kind(event).rsplit('.').next().unwrap().to_owned())
        .collect()
}

fn identity_of(store: &Store, track: u64) -> Option<IdentityId> {
    Some(store.track(TrackKey::new(track)).unwrap()?.identity)
}

fn count(store: &Store, table: &str) -> i64 {
    let sql = format!("SELECT count(*) FROM {table}");
    store
        .reader()
        .read(|db| db.query_row(&sql, [], |row| row.get(0)))
        .unwrap()
}

fn pictures(tracks: &[u64]) -> Commit {
    let thumbnail = |&key| Thumbnail {
        track_key: TrackKey::new(key),
        time: Timestamp::MIN,
        flagged: false,
        jpeg: vec![1],
    };
    let descriptor = |&key| KeptDescriptor {
        camera: "gate".parse().unwrap(),
        track_key: TrackKey::new(key),
        time: Timestamp::MIN,
        quality: Quality::default(),
        bytes: vec![2; 100],
    };
    Commit {
        thumbnails: tracks.iter().map(thumbnail).collect(),
        descriptors: tracks.iter().map(descriptor).collect(),
        ..Commit::default()
    }
}

#[test]
fn merges_lead_to_the_last_successor() {
    let (_dir, mut store) = open();
    let created = (1..=3).map(|number| decided("created", number, number, None));
    commit(
        &mut store,
        created.chain([merged(2, 1), merged(3, 2)]).collect(),
    );
    assert_eq!(store.resolve(who(1)).unwrap(), Some(who(3)));
    assert_eq!(identity_of(&store, 1), Some(who(3)));
    assert_eq!(store.resolve(who(9)).unwrap(), None);
    let first = &store.reader().events_after(EventId::new(0), 1).unwrap()[0];
    assert!(
        first
            .line
            .contains(r#""source":"reidd://head%20office/00000007""#)
    );
}

#[test]
fn erasure_redacts_an_undone_merge_that_lists_the_id() {
    let (_dir, mut store) = open();
    let unmerged = |id, from, merged_ids: &[u64]| {
        let merged_ids = Vec::from_iter(merged_ids.iter().copied().map(who));
        let data = json!({ "from": who(from), "merged_ids": merged_ids, "by": "operator" });
        event("unmerged", id, data)
    };
    let mut events = Vec::from_iter((1..=3).map(|id| decided("created", id, id, None)));
    events.extend([
        merged(2, 1),
        merged(3, 2),
        unmerged(2, 3, &[1]),
        decided("reassigned", 2, 1, Some(3)),
        decided("reassigned", 2, 2, Some(3)),
        unmerged(1, 2, &[]),
        decided("reassigned", 1, 1, Some(2)),
        departed("erased", 1),
    ]);
    commit(&mut store, events);
    let events = store.reader().events_after(EventId::new(0), 100).unwrap();
    let naming = events
        .iter()
        .filter(|event| event.line.contains(&format!("\"{}\"", who(1))));
    assert_eq!(
        Vec::from_iter(naming.map(|event| &event.kind)),
        ["reidd.identity.erased"]
    );
}

#[test]
fn erasure_restates_a_track_that_an_undo_took_back_from_the_person() {
    let (_dir, mut store) = open();
    commit(
        &mut store,
        Vec::from_iter((1..=2).map(|id| decided("created", id, id, None))),
    );
    let before = store.placings(who(1)).unwrap();
    commit(&mut store, vec![decided("reassigned", 2, 1, Some(1))]);
    let undo = Commit {
        events: vec![decided("reassigned", 1, 1, Some(2))],
        correction: Some(CorrectionChange::Undone(EventId::new(3), before)),
        ..Commit::default()
    };
    store.commit(&undo).unwrap();
    commit(&mut store, vec![departed("erased", 2)]);
    assert_eq!(
        kinds(&store)[2..],
        ["redacted", "redacted", "erased", "reassigned"]
    );
}

#[test]
fn erasure_redacts_every_event_of_the_person_and_no_other() {
    let (_dir, mut store) = open();
    store.commit(&pictures(&[1, 2, 3, 4])).unwrap();
    commit(
        &mut store,
        vec![
            decided("created", 1, 1, None),
            decided("matched", 1, 2, None),
            decided("created", 2, 3, None),
            decided("created", 3, 4, None),
            decided("reassigned", 3, 2, Some(1)),
            merged(3, 2),
            departed("erased", 3),
        ],
    );
    assert_eq!(
        kinds(&store),
        [
            "created", "redacted", "redacted", "redacted", "redacted", "redacted", "erased"
        ]
    );
    for table in ["identities", "tracks", "thumbnails", "descriptors"] {
        assert_eq!(count(&store, table), 1, "{table}");
    }
}

/// Rows that grow and shrink make SQLite move them between pages. Its older releases leave stale
/// copies behind when they do.
#[test]
fn deleting_leaves_no_trace_of_rows_that_moved_between_pages() {
    for seed in 0..6 {
        let (dir, mut store) = open();
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut change = |_| {
            let key: u8 = random.random();
            let word = if key.is_multiple_of(2) {
                b"(erased)"
            } else {
                b"(others)"
            };
            (vec![key], Some(word.repeat(random.random_range(1..150))))
        };
        let written = (0..2000).map(&mut change).collect();
        let deleted = (0..=255).step_by(2).map(|key| (vec![key], None)).collect();
        for records in [written, deleted] {
            store
                .commit(&Commit {
                    records,
                    ..Commit::default()
                })
                .unwrap();
        }
        assert!(store.empty_write_ahead_log().unwrap());
        let bytes = fs::read(dir.path().join(FILE_NAME)).unwrap();
        let holds = |word: &[u8]| bytes.windows(8).any(|found| found == word);
        assert!(!holds(b"(erased)") && holds(b"(others)"));
    }
}

#[test]
fn history_lasts_as_long_as_its_events_and_thumbnails_as_long_as_the_identity() {
    let (_dir, mut store) = open();
    store.commit(&pictures(&[1, 2])).unwrap();
    commit(
        &mut store,
        vec![
            decided("created", 1, 1, None),
            decided("created", 2, 2, None),
            departed("expired", 1),
        ],
    );
    let limits = Limits {
        sketches: None,
        events: (HOUR, u64::MAX),
        descriptors: Some((HOUR * 3, u64::MAX)),
        thumbnails: true,
        history: None,
        totals_since: Timestamp::MIN,
    };
    store
        .count_departed(&Zones::new(), Times::default())
        .unwrap();
    let mut counts_at = |now| {
        store.prune(limits, SteadyTime::MIN + now).unwrap();
        [
            "events",
            "identities",
            "tracks",
            "thumbnails",
            "descriptors",
        ]
        .map(|table| count(&store, table))
    };
    assert_eq!(counts_at(HOUR), [3, 2, 2, 1, 2]);
    assert_eq!(counts_at(HOUR * 2), [0, 1, 1, 1, 1]);
    assert_eq!(counts_at(HOUR * 4), [0, 1, 1, 1, 0]);
    assert_eq!(
        store.reader().lineage().unwrap().first_event,
        EventId::new(4)
    );
}

#[test]
fn the_oldest_events_go_once_there_are_too_many_bytes() {
    let (_dir, mut store) = open();
    commit(
        &mut store,
        (10..60)
            .map(|number| decided("created", number, number, None))
            .collect(),
    );
    let limits = Limits {
        sketches: None,
        events: (HOUR * 2, 3000),
        descriptors: None,
        thumbnails: false,
        history: None,
        totals_since: Timestamp::MIN,
    };
    store.prune(limits, SteadyTime::MIN + HOUR).unwrap();
    let kept = store.reader().events_after(EventId::new(0), 100).unwrap();
    assert_eq!(kept.len(), 3000 / (kept[0].line.len() + 1) + 1);
    assert_eq!(kept.last().unwrap().id, EventId::new(50));
}

#[test]
fn a_track_keeps_only_a_few_descriptors() {
    let (_dir, mut store) = open();
    let mut commit = pictures(&[5; 40]);
    for (place, kept) in commit.descriptors.iter_mut().enumerate() {
        kept.time = Timestamp::from_millis(500 * place as i64);
    }
    let each_second = commit.descriptors.iter().step_by(2).take(8);
    store.commit(&commit).unwrap();
    assert_eq!(
        store.reader().kept_descriptors().unwrap(),
        Vec::from_iter(each_second.cloned())
    );
}

fn second(seconds: i64) -> Timestamp {
    Timestamp::from_millis(seconds * 1000)
}

/// What the pipeline keeps of crops, each given as its track, its time and whether it is flagged.
/// A thumbnail's one byte is its time.
fn crops(crops: &[(u64, u8, bool)]) -> Commit {
    let mut commit = pictures(&Vec::from_iter(crops.iter().map(|crop| crop.0)));
    for (place, &(_, seconds, flagged)) in crops.iter().enumerate() {
        let time = second(seconds.into());
        let thumbnail = &mut commit.thumbnails[place];
        (thumbnail.time, thumbnail.flagged, thumbnail.jpeg) = (time, flagged, vec![seconds]);
        commit.descriptors[place].time = time;
    }
    commit
}

fn cut(subject: u64, track: u64, last: i64, next: u64) -> Occurrence {
    let data = json!({
        "camera": "gate", "track": "7", "track_key": track.to_string(), "first": second(90),
        "last": second(last), "crops": 2, "reason": "switched", "next": next.to_string(),
    });
    let line = json!({ "time": second(last), "subject": who(subject), "type": "reidd.track.ended", "data": data });
    serde_json::from_value(line).unwrap()
}

fn thumbnails(store: &Store, tracks: &[u64]) -> Vec<Option<u8>> {
    let of = |&key| store.reader().thumbnail(TrackKey::new(key)).unwrap();
    tracks
        .iter()
        .map(|key| of(key).map(|jpeg| jpeg[0]))
        .collect()
}

fn descriptor_tracks(store: &Store) -> Vec<u64> {
    let kept = store.reader().kept_descriptors().unwrap();
    kept.iter().map(|kept| kept.track_key.get()).collect()
}

#[test]
fn what_was_kept_after_a_cut_is_erased_with_the_next_person() {
    let (_dir, mut store) = open();
    let mut before = crops(&[(1, 90, true), (1, 92, true), (1, 94, false), (1, 96, false)]);
    before.events = vec![decided("created", 1, 1, None)];
    store.commit(&before).unwrap();
    let mut noticed = crops(&[(2, 98, false)]);
    noticed.events = vec![cut(1, 1, 92, 2), decided("created", 2, 2, None)];
    store.commit(&noticed).unwrap();
    assert_eq!(thumbnails(&store, &[1, 2]), [None, Some(94)]);
    assert_eq!(descriptor_tracks(&store), [1, 1, 2, 2, 2]);

    commit(&mut store, vec![departed("erased", 2)]);
    assert_eq!(thumbnails(&store, &[1, 2]), [None, None]);
    assert_eq!(descriptor_tracks(&store), [1, 1]);
}

#[test]
fn cuts_in_one_commit_pass_crops_along_and_leave_the_first_person_theirs() {
    let (_dir, mut store) = open();
    let early = (90..98).map(|time| (1, time, false));
    let late = (98..106).map(|time| (3, time, false));
    let mut all = crops(&Vec::from_iter(early.chain(late)));
    all.events = vec![
        decided("created", 1, 1, None),
        cut(1, 1, 90, 2),
        decided("created", 2, 2, None),
        cut(2, 2, 94, 3),
        decided("created", 3, 3, None),
    ];
    store.commit(&all).unwrap();
    assert_eq!(thumbnails(&store, &[1, 2, 3]), [Some(90), None, Some(98)]);
    assert_eq!(
        descriptor_tracks(&store),
        [&[1][..], &[2; 4], &[3; 8]].concat()
    );
}

#[test]
fn a_cut_takes_back_the_time_of_a_decision_made_after_it() {
    let (_dir, mut store) = open();
    let decision = decided("created", 1, 1, None);
    assert_eq!(decision.time, second(100));
    commit(
        &mut store,
        vec![decision, cut(1, 1, 92, 2), decided("created", 2, 2, None)],
    );
    let identity = json!(store.reader().identity(who(1)).unwrap());
    let track = &identity["tracks"][0];
    assert_eq!(
        [&identity["last_seen"], &track["last"]],
        [&json!(second(92)); 2]
    );
    assert_eq!(identity["first_seen"], json!(second(90)));
    assert_eq!((&track["crops"], &track["next"]), (&json!(2), &json!("2")));
    assert_eq!(identity_of(&store, 2), Some(who(2)));
}

#[test]
fn a_closed_store_opens_again_at_once_while_other_programs_start() {
    let (dir, store) = open();
    drop(store);
    std::thread::scope(|scope| {
        let starter = scope.spawn(|| {
            for _ in 0..200 {
                std::process::Command::new("true").status().unwrap();
            }
        });
        while !starter.is_finished() {
            drop(Store::open(dir.path(), "head office", StoreId(7)).unwrap());
        }
    });
}
