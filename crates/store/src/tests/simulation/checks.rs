//! What must hold whatever has happened. Each reads the store's tables or files for itself.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rusqlite::types::FromSql;

use super::consumer::{Consumer, Erased};
use super::feed::POSITION;
use super::host::Host;
use crate::domain::{EventKind, IdentityId, TrackId, TrackKey};

/// Each table and column that names a track.
const TRACK_COLUMNS: [(&str, &str); 9] = [
    ("walkers", "track_key"),
    ("passages", "track_key"),
    ("tracks", "key"),
    ("events", "track_key"),
    ("thumbnails", "track_key"),
    ("descriptors", "track_key"),
    ("sketches", "track_key"),
    ("embeddings", "track_key"),
    ("keys", "track_key"),
];
/// The same for an identity. The audit record and the event that announces an erasure must stay.
const IDENTITY_COLUMNS: [(&str, &str); 9] = [
    ("visits", "identity"),
    ("identities", "id"),
    ("identities", "successor"),
    ("tracks", "identity"),
    ("tags", "identity"),
    ("corrections", "identity"),
    ("corrections", "source"),
    ("departed", "identity"),
    ("counted", "identity"),
];

fn column<T: FromSql + Ord>(host: &Host, sql: &str) -> BTreeSet<T> {
    let mut statement = host.store.db.prepare_cached(sql).unwrap();
    let rows = statement
        .query_map([], |row| row.get::<_, Option<T>>(0))
        .unwrap();
    rows.filter_map(Result::unwrap).collect()
}

fn pairs<K: FromSql + Ord, V: FromSql>(host: &Host, sql: &str) -> BTreeMap<K, V> {
    let mut statement = host.store.db.prepare_cached(sql).unwrap();
    let rows = statement.query_map([], |row| row.try_into()).unwrap();
    rows.map(Result::unwrap).collect()
}

fn owners(consumer: &Consumer) -> BTreeMap<TrackKey, IdentityId> {
    let tracks = consumer.tracks.iter();
    tracks.map(|(&key, &(owner, _))| (key, owner)).collect()
}

/// The engine must hold nothing that is not committed.
pub fn the_committed_state_is_sound(host: &Host) {
    the_events_fold_to_the_store_and_the_gallery(host);
    the_feeds_position_covers_what_was_acknowledged(host);
    nothing_remains_of_the_erased(host, &host.consumer.erased);
}

fn the_events_fold_to_the_store_and_the_gallery(host: &Host) {
    let (consumer, matcher) = (&host.consumer, host.engine.matcher());
    assert_eq!(
        owners(consumer),
        pairs(host, "SELECT key, identity FROM tracks")
    );
    let merged = "SELECT id, successor FROM identities WHERE state = 'merged'";
    assert_eq!(consumer.successors, pairs(host, merged));
    let live = "SELECT id FROM identities WHERE state = 'live'";
    assert_eq!(consumer.live, column(host, live));
    assert_eq!(consumer.live, column(host, "SELECT identity FROM visits"));
    assert_eq!(consumer.live.len(), matcher.len());
    assert!(consumer.live.iter().all(|&id| matcher.contains(id)));
}

/// It reads the events as erasures have left them.
pub fn a_late_consumer_comes_to_the_same_tracks(host: &Host) {
    let mut late = Consumer {
        is_late: true,
        ..Consumer::default()
    };
    for event in host.events() {
        late.fold(&event);
    }
    assert_eq!(owners(&late), owners(&host.consumer));
}

fn the_feeds_position_covers_what_was_acknowledged(host: &Host) {
    let positions: BTreeMap<String, String> = pairs(host, "SELECT name, value FROM positions");
    let stored = positions
        .get(&POSITION.to_string())
        .map_or(0, |last| last.parse::<usize>().unwrap() + 1);
    assert!(stored >= host.feed.acknowledged());
}

/// Once every track has ended, their events count each acknowledged crop once.
pub fn no_crop_is_lost_or_doubled(host: &mut Host) {
    let (mut acknowledged, mut ended) = (host.feed.crops_by_track(), host.consumer.crops.clone());
    // A crop that was sent again after its track's erasure is acknowledged with no track.
    for track in host
        .consumer
        .erased
        .iter()
        .flat_map(|erased| erased.tracks.values())
    {
        assert!(acknowledged.remove(track) <= ended.remove(track), "{track}");
    }
    for track in acknowledged.keys().chain(ended.keys()) {
        assert_eq!(acknowledged.get(track), ended.get(track), "{track}");
    }
    host.tally.insert("counted track", ended.len() as u64);
    host.tally.retain(|_, count| *count > 0);
}

pub fn nothing_remains_of_the_erased(host: &Host, erased: &[Erased]) {
    let keys = BTreeSet::from_iter(
        erased
            .iter()
            .flat_map(|erased| erased.tracks.keys().copied()),
    );
    let ids = BTreeSet::from_iter(erased.iter().flat_map(|erased| erased.ids.iter().copied()));
    for (table, name) in TRACK_COLUMNS {
        let held = column(host, &format!("SELECT {name} FROM {table}"));
        assert_eq!(keys.intersection(&held).next(), None, "in {table}");
    }
    for (table, name) in IDENTITY_COLUMNS {
        let held = column(host, &format!("SELECT {name} FROM {table}"));
        assert_eq!(ids.intersection(&held).next(), None, "in {table}");
    }
    let matcher = host.engine.matcher();
    assert_eq!(
        keys.iter().find(|&&key| matcher.track_id(key).is_some()),
        None
    );
    assert_eq!(ids.iter().find(|&&id| matcher.contains(id)), None);

    let names = Vec::from_iter(ids.iter().map(IdentityId::to_string));
    if let Some(names) = any_of(&names) {
        let lines: BTreeMap<i64, String> = pairs(host, "SELECT id, line FROM events");
        for line in lines
            .values()
            .filter(|line| names.is_match(line.as_bytes()))
        {
            let event: crate::domain::Event = serde_json::from_str(line).unwrap();
            assert!(
                matches!(event.occurrence.kind, EventKind::Erased(_)),
                "{line}"
            );
        }
    }
}

/// Looks for their trackers' ids, which their pictures and references also spell out. One that
/// someone else's track has too is left out. Gives how many were looked for.
pub fn the_files_hold_no_trace_of(host: &Host, erased: &Erased) -> usize {
    let matcher = host.engine.matcher();
    let mut own = BTreeSet::<TrackId>::from_iter(erased.tracks.values().cloned());
    let decided = host
        .consumer
        .tracks
        .values()
        .map(|(_, track)| track.clone());
    let held = matcher
        .track_keys()
        .filter_map(|(key, _)| matcher.track_id(key));
    for track in decided.chain(held) {
        own.remove(&track);
    }
    let own = Vec::from_iter(own.iter().map(TrackId::to_string));
    if let Some(traces) = any_of(&own) {
        for file in fs::read_dir(host.dir.path()).unwrap() {
            let path = file.unwrap().path();
            let bytes = fs::read(&path).unwrap();
            let found = traces
                .find(&bytes)
                .map(|found| String::from_utf8_lossy(found.as_bytes()));
            assert_eq!(found, None, "in {path:?}");
        }
    }
    own.len()
}

fn any_of(words: &[String]) -> Option<regex::bytes::Regex> {
    (!words.is_empty()).then(|| regex::bytes::Regex::new(&words.join("|")).unwrap())
}
