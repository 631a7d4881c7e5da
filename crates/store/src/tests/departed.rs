//! What is kept of an identity after it expires, and for how long.

use super::*;
use crate::identity::{Among, PastTrack};
use crate::report::{Kind, Question, Tally};

const TABLES: [&str; 6] = [
    "identities",
    "embeddings",
    "thumbnails",
    "tags",
    "departed",
    "stays",
];

fn limits(history: Option<Duration>) -> Limits {
    Limits {
        events: (HOUR, u64::MAX),
        descriptors: None,
        sketches: None,
        thumbnails: true,
        history,
        totals_since: Timestamp::MIN,
    }
}

/// Identities 1 and 2 have expired with their embeddings kept. 2 is staff, by a merge.
fn expired() -> (TempDir, Store) {
    let (dir, mut store) = open();
    let past = |key| PastTrack {
        key: TrackKey::new(key),
        camera: "gate".parse().unwrap(),
        colourless: false,
        direction: vec![-1, 2, 3],
    };
    let staff = json!({ "tag": "staff", "set": true, "tags": [], "by": "operator" });
    let mut events = Vec::from_iter((1..=3).map(|number| decided("created", number, number, None)));
    events.extend([
        event("tagged", 3, staff),
        merged(2, 3),
        departed("expired", 1),
        departed("expired", 2),
    ]);
    let commit = Commit {
        events,
        embeddings: [1, 2, 3].map(past).into(),
        ..pictures(&[1, 2, 3])
    };
    store.commit(&commit).unwrap();
    (dir, store)
}

fn rows_after(store: &mut Store, limits: Limits, hours: u32) -> [i64; 6] {
    let now = SteadyTime::MIN + hours * HOUR;
    store
        .count_departed(
            &Zones::new(),
            Times {
                now,
                ..Times::default()
            },
        )
        .unwrap();
    while store.prune(limits, now).unwrap().more {}
    TABLES.map(|table| count(store, table))
}

fn reports(store: &Store) -> [Value; 5] {
    Kind::ALL.map(|kind| {
        let mut tally = Tally::new(Question::new(kind, jiff::tz::TimeZone::UTC)).unwrap();
        store.reader().tally(&mut tally, &Zones::new()).unwrap();
        json!(tally.finish(Timestamp::MIN).unwrap())
    })
}

#[test]
fn history_outlasts_the_events_and_the_totals_outlast_both() {
    let ((_dir, mut store), keep) = (expired(), limits(Some(3 * HOUR)));
    let before = reports(&store);
    assert_eq!(before[0]["total"]["identities"], 1);

    assert_eq!(rows_after(&mut store, keep, 2), [2, 3, 3, 0, 2, 4]);
    assert_eq!(count(&store, "events"), 0);
    let page = store
        .past_tracks(TrackKey::new(0), &Among::default())
        .unwrap();
    assert_eq!(
        Vec::from_iter(page.tracks.iter().map(|&(identity, _)| identity)),
        [1, 2, 2].map(who)
    );
    assert_eq!(reports(&store), before);

    assert_eq!(rows_after(&mut store, keep, 4), [0, 0, 0, 0, 0, 4]);
    assert_eq!(reports(&store), before);
    let totals_since = Timestamp::MIN + HOUR;
    assert_eq!(
        rows_after(
            &mut store,
            Limits {
                totals_since,
                ..keep
            },
            4
        ),
        [0; 6]
    );
    assert_eq!(count(&store, "moves"), 0);
}

#[test]
fn history_goes_when_it_is_turned_off_or_its_identity_is_erased() {
    let (_dir, mut store) = expired();
    commit(&mut store, vec![departed("erased", 2)]);
    assert_eq!(TABLES.map(|table| count(&store, table)), [1, 1, 1, 0, 1, 0]);
    assert_eq!(rows_after(&mut store, limits(None), 0), [1, 0, 0, 0, 0, 2]);
}

#[test]
fn history_keeps_only_what_the_next_model_can_read() {
    let (_dir, mut store) = expired();
    let mut after = |commit: Commit| {
        store.commit(&commit).unwrap();
        store
            .past_track(TrackKey::new(1))
            .unwrap()
            .map(|track| track.direction)
    };
    assert_eq!(
        after(Commit {
            shorten_embeddings: Some(2),
            ..Commit::default()
        }),
        Some(vec![-1, 2])
    );
    assert_eq!(
        after(Commit {
            model: Some(Default::default()),
            ..Commit::default()
        }),
        None
    );
}
