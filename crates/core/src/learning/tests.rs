use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::domain::{EventKind, IdentityId, Observation, Quality, Sketch, Timestamp, TrackSummary};
use crate::identity::Matcher;
use crate::identity::vector::Direction;
use crate::model::{Calibration, Model};
use reidd_vision::descriptor::Source;

const LENGTH: usize = 160;
/// This many values say who someone is. The rest change from track to track.
const TELLING: usize = 32;

fn at(seconds: usize) -> Timestamp {
    Timestamp::from_millis(1000 * seconds as i64)
}

/// People who pass three cameras in turn, 20 seconds apart. `label` gives each one's identity on a camera.
fn site(people: usize, label: impl Fn(usize, usize) -> usize) -> Vec<KeptTrack> {
    let (mut rng, mut tracks) = (ChaCha8Rng::seed_from_u64(1), Vec::new());
    for person in 0..people {
        let mut values = vec![0.0; LENGTH];
        for camera in 0..3 {
            let changing = if camera == 0 { 0 } else { TELLING };
            values[changing..].fill_with(|| rng.random_range(-1.0..1.0));
            let first = at(5 * person + 20 * camera + rng.random_range(0..4));
            tracks.push(KeptTrack {
                key: TrackKey::new(tracks.len() as u64),
                camera: camera.to_string().parse().unwrap(),
                first,
                last: first,
                identity: IdentityId::from_bits(label(person, camera) as u64),
                probability: Some(1.0),
                means: TrackMeans {
                    crops: 1,
                    quality: Quality::default(),
                    embedding: Direction::of(&values),
                    sketch: Sketch::of(&values),
                },
            });
        }
    }
    tracks
}

fn first_attempt(tracks: &[KeptTrack]) -> Result<Candidate, LearnError> {
    attempt(tracks, None, &Settings::default(), "test")
}

#[test]
fn right_labels_give_a_better_model_and_wrong_ones_do_not() {
    let right = first_attempt(&site(400, |person, _| person)).unwrap();
    assert!(right.verdict.better, "{}", right.verdict);
    // Each identity is three people who passed one after another, so the transits still look usual.
    let wrong = first_attempt(&site(400, |person, camera| person + camera)).unwrap();
    assert!(!wrong.verdict.better, "{}", wrong.verdict);
}

#[test]
fn the_verdict_does_not_depend_on_the_identities_of_the_tracks_judged() {
    let mut tracks = site(400, |person, _| person);
    let verdict = first_attempt(&tracks).unwrap().verdict;
    for track in &mut tracks[1200 - verdict.tracks..] {
        track.identity = IdentityId::from_bits(9999);
    }
    assert_eq!(first_attempt(&tracks).unwrap().verdict, verdict);
}

#[test]
fn the_present_model_is_not_judged_on_tracks_that_it_was_fitted_to() {
    let tracks = site(400, |person, _| person);
    let present = first_attempt(&tracks).unwrap().addition;
    let present = Some((&present, TrackKey::new(1099)));
    let next = attempt(&tracks, present, &Settings::default(), "test").unwrap();
    assert_eq!(next.verdict.tracks, 100);
}

#[test]
fn only_sure_tracks_of_people_seen_on_two_cameras_are_learnt_from() {
    let mut tracks = site(100, |person, _| person);
    for track in tracks.iter_mut().skip(60) {
        track.probability = if track.camera.as_str() == "0" {
            None
        } else {
            Some(0.5)
        };
    }
    let refusal = first_attempt(&tracks).err().unwrap();
    assert!(
        matches!(refusal, LearnError::TooLittle { people: 20, .. }),
        "{refusal}"
    );
}

#[test]
fn of_tracks_with_no_known_link_only_an_identitys_first_is_learnt_from() {
    let mut tracks = site(1, |person, _| person);
    (tracks[0].probability, tracks[2].probability) = (None, None);
    let used = fit::training_set(tracks.iter());
    assert_eq!(
        Vec::from_iter(used.iter().map(|track| track.key.get())),
        [1, 0]
    );
    tracks[1].probability = None;
    assert!(fit::training_set(tracks.iter()).is_empty());
}

#[test]
fn a_site_model_is_stated_less_sure_of_the_same_evidence() {
    let stated = |calibration: &Calibration| {
        let mut matcher = Matcher::new(Settings::default(), calibration, 0);
        let embedding = site(1, |person, _| person)[0].means.embedding.unit();
        for (camera, time) in [("a", at(0)), ("b", at(20))] {
            let crop = Observation::new(camera.parse().unwrap(), time, embedding.clone().into());
            matcher.tick(time);
            matcher.observe(crop).unwrap();
        }
        matcher.end_all_tracks();
        let events = matcher.take_events();
        let link = events.iter().find_map(|event| match &event.kind {
            EventKind::Matched(decision) => Some(decision.probability),
            _ => None,
        });
        link.expect("one look on two cameras is linked")
    };
    let descriptor = Source::Vectors {
        name: "test".to_owned(),
        length: LENGTH,
    };
    let configured = Model::untrained(descriptor.into()).unwrap();
    let addition = first_attempt(&site(60, |person, _| person))
        .unwrap()
        .addition;
    let extended = configured.extended(&addition);
    assert!(stated(extended.calibration()) < stated(configured.calibration()));
}

#[test]
fn a_cut_gives_the_later_crops_to_the_next_track_and_near_duplicates_count_once() {
    let (mut accumulator, [old, new]) = (Accumulator::default(), [1, 2].map(TrackKey::new));
    for tenth in 0..120 {
        let values = if tenth < 90 { [1.0, 0.0] } else { [0.0, 1.0] };
        let (time, embedding) = (Timestamp::from_millis(100 * tenth), values.to_vec().into());
        accumulator.add(
            old,
            CropFeatures::new(time, Quality::default(), &embedding, Sketch::of(&values)),
        );
    }
    accumulator.end(&TrackSummary {
        camera: "gate".parse().unwrap(),
        track: "7".parse().unwrap(),
        track_key: old,
        first: at(0),
        last: Timestamp::from_millis(8900),
        crops: 90,
        reason: None,
        next: Some(new),
        tags: Vec::new(),
        still_at: None,
    });
    let saved = accumulator.take_changes().into_iter();
    let saved = saved.map(|(key, means)| (key, means.map(|means| (means.crops, means.sketch.0))));
    assert_eq!(
        Vec::from_iter(saved),
        [
            (new, Some((4, vec![0, 127]))),
            (old, Some((10, vec![127, 0])))
        ]
    );
}
