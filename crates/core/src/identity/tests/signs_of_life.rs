//! Tracks that are in view for longer than their crops show.

use super::*;
use crate::domain::SignOfLife;

fn sign(track: &str, seconds: f64) -> SignOfLife {
    SignOfLife {
        thinned: false,
        camera: camera("a"),
        track: track.parse().unwrap(),
        time: at(seconds),
        position: None,
        first_seen: None,
    }
}

fn give(site: &mut Site, sign: SignOfLife) -> Option<TrackKey> {
    site.act(|matcher| matcher.keep_alive(sign))
        .map(|receipt| receipt.track_key)
}

fn ends(site: &Site) -> Vec<(Timestamp, u32)> {
    let ended = site.events.iter().filter_map(|event| match &event.kind {
        EventKind::TrackEnded(track) => Some((track.last, track.crops)),
        _ => None,
    });
    ended.collect()
}

#[test]
fn signs_keep_a_track_and_its_identity_past_retention_and_restarts() {
    let mut site = Site::default();
    let key = site.show(crop("a", "7", 1, 0.0)).track_key;
    for seconds in (20..=2400).step_by(20) {
        site.tick(seconds.into());
        assert_eq!(give(&mut site, sign("7", seconds.into())), Some(key));
        site.restart();
    }
    site.tick(2431.0);
    assert_eq!(site.story(), ["created", "ended"]);
    assert_eq!(ends(&site), [(at(2400.0), 1)]);
}

#[test]
fn a_sign_begins_no_track_and_bridges_a_gap_only_if_its_producer_says_so() {
    let mut site = Site::default();
    assert_eq!(give(&mut site, sign("7", 0.0)), None);
    let made_up = site.show(crop("a", "", 2, 0.0)).track;
    assert_eq!(give(&mut site, sign(made_up.as_str(), 0.5)), None);
    let key = site.show(crop("a", "7", 1, 0.0)).track_key;
    assert_eq!(give(&mut site, sign("7", 61.0)), None);
    let stayed = SignOfLife {
        first_seen: Some(at(0.0)),
        ..sign("7", 61.0)
    };
    assert_eq!(give(&mut site, stayed), Some(key));
}

#[test]
fn a_sign_that_puts_two_tracks_side_by_side_parts_them() {
    let mut site = Site::seasoned(Settings::default());
    let early = site.show(crop("a", "early", 1, 0.0)).track_key;
    let late = site.pass("a", 1, 10.0);
    assert!(site.same(early, late));
    give(&mut site, sign("early", 14.0));
    assert!(!site.same(early, late));
}

#[test]
fn snapshots_taken_in_one_place_do_not_put_whole_stays_there() {
    let mut site = Site::seasoned(Settings::default());
    let keys = [("lead", 2.0), ("follower", 5.0)].map(|(track, seconds)| {
        let snapshot = Observation {
            position: "100,100,40,100".parse().ok(),
            first_seen: Some(at(0.0)),
            last_seen: Some(at(9.0)),
            end: true,
            ..crop("a", track, 1, seconds)
        };
        site.show(snapshot).track_key
    });
    site.act(Matcher::end_all_tracks);
    assert!(!site.same(keys[0], keys[1]));
}
