//! Backlogs beside live crops, and searches beside both.

use std::time::Duration;

use super::*;
use crate::domain::{Embedding, EventKind};
use crate::identity::search::TRACKS_A_STEP;
use crate::identity::{BacklogId, CameraSettings};

const HOUR: i64 = 3600;
const FOLDER: BacklogId = BacklogId(1);
const BROKER: BacklogId = BacklogId(2);

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_millis(1_700_000_000_000 + 1000 * seconds)
}

fn looks(person: u64) -> Embedding {
    use rand::{RngExt, SeedableRng};
    let mut dice = rand::rngs::ChaCha8Rng::seed_from_u64(person);
    Vec::from_iter((0..64).map(|_| dice.random_range(-1.0..1.0_f32))).into()
}

fn crop(camera: &str, track: &str, person: u64, seconds: i64) -> Observation {
    Observation {
        track: track.parse().ok(),
        ..Observation::new(camera.parse().unwrap(), at(seconds), looks(person))
    }
}

fn only(crop: Observation) -> Observation {
    Observation { end: true, ..crop }
}

fn matcher() -> Matcher {
    Matcher::new(Settings::default(), &Calibration::default(), 1)
}

fn read(matcher: &mut Matcher, backlog: BacklogId, crop: Observation) -> Receipt {
    matcher.in_backlog(backlog, Some(crop.time), |matcher| {
        matcher.observe(crop).unwrap()
    })
}

/// Each event's type and its second.
fn story(matcher: &mut Matcher) -> Vec<(&'static str, i64)> {
    let told = |event: Occurrence| {
        let kind = event.kind.name().rsplit('.').next().unwrap();
        (kind, event.time.seconds_since(at(0)) as i64)
    };
    matcher.take_events().into_iter().map(told).collect()
}

/// The crops of each track that has ended.
fn lengths(matcher: &mut Matcher) -> Vec<u32> {
    let crops = |event: Occurrence| match event.kind {
        EventKind::TrackEnded(track) => Some(track.crops),
        _ => None,
    };
    matcher
        .take_events()
        .into_iter()
        .filter_map(crops)
        .collect()
}

/// Three hours of twelve people who come and go, and change who they are every hour.
fn morning() -> Vec<Observation> {
    let pass = |number: i64| {
        let (camera, person) = (
            ["a", "b"][number as usize % 2],
            number / 40 * 4 + number % 7 % 4,
        );
        let start = 90 * number - 4 * HOUR;
        (0..4).map(move |later| crop(camera, &number.to_string(), person as u64, start + later))
    };
    (0..120).flat_map(pass).collect()
}

#[test]
fn a_backlog_gives_the_events_that_its_crops_would_have_given_live() {
    let (mut live, mut late) = (matcher(), matcher());
    for crop in morning() {
        live.tick(crop.time);
        live.observe(crop.clone()).unwrap();
        late.tick_beside(at(0), &[FOLDER]);
        read(&mut late, FOLDER, crop);
    }
    live.tick(at(0));
    late.tick_beside(at(0), &[]);
    let expected = live.take_events();
    assert!(
        expected
            .iter()
            .any(|event| matches!(event.kind, EventKind::Matched(_)))
    );
    assert_eq!(late.take_events(), expected);
    assert_eq!((late.len(), late.watermark()), (0, at(0)));
}

#[test]
fn a_live_track_is_untouched_by_a_backlog_of_its_own_camera_id_and_person() {
    let mut matcher = matcher();
    let mut live = Vec::new();
    for second in 0..26 {
        matcher.tick_beside(at(second), &[FOLDER]);
        let then = second * HOUR / 2 - 14 * HOUR;
        let first = read(&mut matcher, FOLDER, crop("a", "7", 1, then));
        live.push(matcher.observe(crop("a", "7", 1, second)).unwrap());
        let next = read(&mut matcher, FOLDER, crop("a", "7", 1, then + 1));
        assert_eq!(first.track_key, next.track_key);
    }
    matcher.tick_beside(at(26), &[]);
    let (key, identity) = (live[0].track_key, live[25].identity);
    assert!(live.iter().all(|receipt| receipt.track_key == key));
    let mut own = matcher.take_events();
    own.retain(|event| event.subject == identity);
    assert!(
        matches!(&own[..], [only] if matches!(only.kind, EventKind::Created(_))),
        "{own:?}"
    );
    assert_eq!(matcher.len(), 1);
}

#[test]
fn someone_kept_for_a_backlog_is_linked_only_to_crops_of_their_lifetime() {
    let mut matcher = matcher();
    matcher.tick_beside(at(0), &[FOLDER]);
    let old = read(&mut matcher, FOLDER, only(crop("a", "1", 1, -7 * HOUR)));
    let live = matcher.observe(only(crop("b", "1", 1, 0))).unwrap();
    let slot = |receipt: &Receipt| [matcher.gallery().track_by_key[&receipt.track_key]];
    assert_eq!(matcher.gallery().joined(&slot(&old), &slot(&live)), None);

    let recent = read(&mut matcher, FOLDER, only(crop("a", "2", 1, -20)));
    let slot = |receipt: &Receipt| [matcher.gallery().track_by_key[&receipt.track_key]];
    assert!(
        matcher
            .gallery()
            .joined(&slot(&recent), &slot(&live))
            .is_some()
    );
}

#[test]
fn live_deadlines_are_kept_while_a_backlog_stands_still() {
    let settings = Settings {
        cameras: vec![CameraSettings {
            silent_after: Some(Duration::from_secs(60)),
            ..CameraSettings::new("gate".parse().unwrap())
        }],
        ..Settings::default()
    };
    let mut matcher = Matcher::new(settings, &Calibration::default(), 1);
    matcher.tick_beside(at(0), &[FOLDER]);
    read(&mut matcher, FOLDER, crop("a", "1", 1, -13 * HOUR));
    matcher.tick_beside(at(1), &[FOLDER]);
    matcher.observe(crop("gate", "1", 2, 1)).unwrap();
    assert_eq!(matcher.next_deadline(), Some(at(3)));
    matcher.tick_beside(at(HOUR), &[FOLDER]);
    assert_eq!(
        story(&mut matcher),
        [
            ("created", 1),
            ("ended", 1),
            ("silent", 61),
            ("expired", 1801)
        ]
    );
    assert_eq!(matcher.watermark(), at(-13 * HOUR));
}

#[test]
fn a_fast_backlog_neither_ends_nor_expires_what_a_slow_one_carries_on() {
    let mut matcher = matcher();
    matcher.tick_beside(at(0), &[FOLDER, BROKER]);
    let before = read(&mut matcher, FOLDER, crop("a", "1", 1, -9 * HOUR));
    for step in 1..8 {
        read(
            &mut matcher,
            BROKER,
            only(crop("b", "1", 2, (step - 8) * HOUR)),
        );
        let later = read(&mut matcher, FOLDER, crop("a", "1", 1, step - 9 * HOUR));
        assert_eq!(later.track_key, before.track_key);
    }
    matcher.tick_beside(at(0), &[]);
    assert_eq!(lengths(&mut matcher), [1, 1, 1, 1, 1, 1, 1, 8]);
    assert_eq!(matcher.len(), 0);
}

#[test]
fn a_backlog_may_begin_behind_the_present_and_mix_two_clocks() {
    let mut matcher = matcher();
    matcher.tick(at(0));
    matcher.tick_beside(at(0), &[BROKER]);
    for second in 0..10 {
        read(&mut matcher, BROKER, crop("a", "1", 1, second - HOUR));
        read(
            &mut matcher,
            BROKER,
            crop("slow", "1", 2, second - 3 * HOUR),
        );
    }
    matcher.tick_beside(at(0), &[]);
    assert_eq!(lengths(&mut matcher), [10, 10]);
}

#[test]
fn a_backlog_cut_short_by_a_restart_carries_its_tracks_on() {
    let restore = |records: &[_]| {
        Matcher::restore(
            Settings::default(),
            &Calibration::default(),
            records.to_vec(),
        )
        .unwrap()
    };
    let mut matcher = restore(&[]);
    matcher.tick_beside(at(0), &[FOLDER]);
    let first = read(&mut matcher, FOLDER, crop("a", "1", 1, -HOUR));
    matcher.tick_beside(at(1), &[BROKER]);
    let changes = matcher.take_changes().into_iter();
    let mut matcher = restore(&Vec::from_iter(
        changes.filter_map(|change| Some((change.key, change.value?))),
    ));
    matcher.tick_beside(at(9), &[FOLDER]);
    let next = read(&mut matcher, FOLDER, crop("a", "1", 1, 1 - HOUR));
    assert_eq!(next.track_key, first.track_key);
}

#[test]
fn the_end_of_a_backlogs_track_leaves_a_live_namesake_open() {
    let mut matcher = matcher();
    let (camera, track) = ("a".parse().unwrap(), "7".parse().unwrap());
    matcher.tick_beside(at(0), &[FOLDER]);
    read(&mut matcher, FOLDER, crop("a", "7", 1, -HOUR));
    matcher.observe(crop("a", "7", 2, 0)).unwrap();
    let mut end = || matcher.in_backlog(FOLDER, None, |matcher| matcher.end_track(&camera, &track));
    assert_eq!([end(), end()], [true, false]);
    assert_eq!(story(&mut matcher), [("created", -HOUR), ("ended", -HOUR)]);
}

#[test]
fn a_search_goes_in_steps_between_which_crops_are_taken_and_people_erased() {
    let mut matcher = matcher();
    let people = 2 * TRACKS_A_STEP as u64;
    // People seen at one instant by one camera are never linked.
    let mut show = |person: u64| {
        let receipt = matcher.observe(only(crop("a", &person.to_string(), person, 0)));
        receipt.unwrap().identity.unwrap()
    };
    let identities = Vec::from_iter((0..people).map(&mut show));
    let search_for = |matcher: &Matcher, person| {
        let query = Query {
            embedding: looks(person),
            colourless: false,
            camera: None,
            among: Default::default(),
            limit: 3,
        };
        let mut search = matcher.begin_search(query).unwrap();
        assert_eq!(matcher.search_on(&mut search), None);
        search
    };
    let (mut first, mut last) = (search_for(&matcher, 0), search_for(&matcher, people - 1));
    matcher.observe(only(crop("a", "new", people, 0))).unwrap();
    matcher.erase(identities[0]);
    let found = matcher.search_on(&mut first).unwrap();
    assert!(found.len() == 3 && found.iter().all(|found| found.identity != identities[0]));
    let found = matcher.search_on(&mut last).unwrap();
    assert_eq!(Some(&found[0].identity), identities.last());
}
