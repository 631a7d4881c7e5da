//! What learning is told of each track's link to its identity.

use reidd_core::learning::{Link, TrackMeans};

use super::*;
use crate::domain::{EventKind, Sketch};
use crate::identity::vector::Direction;

/// Commits events and reviews as the engine does, and gives each track's probability afterwards.
fn after(store: &mut Store, events: Vec<Occurrence>, reviews: &[(u64, f32)]) -> Vec<Option<f32>> {
    let mut commit = Commit::default();
    commit.learning.links = events.iter().flat_map(Link::of_event).collect();
    for &(track, probability) in reviews {
        let link = Link::Decided(probability);
        commit.learning.links.push((TrackKey::new(track), link));
    }
    commit.events = events;
    store.commit(&commit).unwrap();
    let tracks = store.reader().kept_tracks(10).unwrap();
    tracks.iter().map(|track| track.probability).collect()
}

#[test]
fn a_track_is_as_sure_as_its_review_its_last_move_and_any_merge_since() {
    let (_dir, mut store) = open();
    let mut commit = Commit::default();
    for (kind, identity, track) in [("created", 1, 1), ("created", 2, 2), ("matched", 2, 3)] {
        let key = TrackKey::new(track);
        let summary = json!({ "camera": "gate", "track": "7", "track_key": key, "first": "100", "last": "100", "crops": 1 });
        let ended = json!({ "time": "100", "subject": who(identity), "type": "reidd.track.ended", "data": summary });
        commit.events.push(decided(kind, identity, track, None));
        commit.events.push(serde_json::from_value(ended).unwrap());
        let means = TrackMeans {
            crops: 1,
            quality: Quality::default(),
            embedding: Direction::of(&[1.0]),
            sketch: Sketch::of(&[1.0]),
        };
        commit.learning.tracks.push((key, Some(means)));
    }
    store.commit(&commit).unwrap();
    assert_eq!(
        after(&mut store, vec![], &[(3, 0.6)]),
        [None, None, Some(0.6)]
    );

    let mut merge = merged(1, 2);
    if let EventKind::Merged(merge) = &mut merge.kind {
        merge.tracks = [2, 3].map(TrackKey::new).into();
    }
    assert_eq!(
        after(&mut store, vec![merge], &[]),
        [None, Some(0.9), Some(0.6)]
    );

    let moved = decided("reassigned", 4, 3, Some(1));
    assert_eq!(
        after(&mut store, vec![moved], &[]),
        [None, Some(0.9), Some(0.9)]
    );
}
