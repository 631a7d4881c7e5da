//! The bundled model and rule on simulated sites, each with one hazard. Drawn figures are far easier
//! than people, so these show that a hazard is handled, and nothing about accuracy.

use std::collections::HashMap;
use std::time::Duration;

use super::recording::{Capture, Outcome, Recording};
use crate::crop::Crop;
use crate::domain::{EventKind, Flag, TrackKey};
use crate::eval::stream::{Score, score};
use crate::identity::Settings;
use crate::model::Model;
use crate::simulate::Scenario;

struct Run {
    outcome: Outcome,
    /// Each crop's person.
    people: Vec<usize>,
}

impl Run {
    fn of(scenario: Scenario) -> Self {
        Self::with(scenario, 1, &Settings::default())
    }

    fn with(scenario: Scenario, seed: u64, settings: &Settings) -> Self {
        let model = Model::bundled();
        let (mut sightings, mut embeddings, mut people) = (Vec::new(), Vec::new(), Vec::new());
        for seen in scenario.plan(seed).sightings() {
            let crop = Crop::decode(&seen.jpeg(), None).unwrap();
            embeddings.push(model.embed(&crop));
            people.push(seen.person as usize);
            sightings.push(Capture {
                camera: seen.camera,
                track: seen.track,
                time: seen.time,
                quality: crop.quality(),
                position: None,
            });
        }
        let outcome = Recording::new(&sightings, embeddings).replay(settings, model.calibration());
        Self { outcome, people }
    }

    fn truth(&self) -> HashMap<TrackKey, usize> {
        let passes = self.outcome.passes.iter();
        passes
            .map(|pass| (pass.key, self.people[pass.crops[0]]))
            .collect()
    }

    fn score(&self) -> Score {
        let report = self.outcome.fold.report(self.truth());
        assert_eq!(report.undecided, 0);
        report.last
    }
}

#[track_caller]
fn assert_reaches(score: Score, idf1: f64, precision: f64) {
    assert!(
        score.idf1 >= idf1 && score.pair_precision >= precision,
        "{score:?}"
    );
}

#[test]
fn four_people_who_return_all_day_are_followed() {
    let day = Duration::from_secs(24 * 3600);
    let mut settings = Settings::default();
    settings.retention = day;
    settings.max_age = day;
    for seed in 1..=4 {
        assert_reaches(
            Run::with(Scenario::Home, seed, &settings).score(),
            85.0,
            90.0,
        );
    }
}

#[test]
fn a_busy_entrance() {
    assert_reaches(Run::of(Scenario::Entrance).score(), 88.0, 85.0);
}

#[test]
fn dark_clothes_under_strong_casts() {
    assert_reaches(Run::of(Scenario::Dark).score(), 85.0, 80.0);
}

#[test]
fn doubtful_links_are_given_to_learning_as_doubtful() {
    let probabilities = Run::of(Scenario::Uniforms).outcome.probabilities;
    let doubtful = probabilities
        .values()
        .filter(|&&probability| probability < 0.7);
    assert!(doubtful.count() > 0, "{probabilities:?}");
}

#[test]
fn uniforms_get_no_confident_wrong_links() {
    (1..=3).for_each(|seed| {
        assert_doubtful(&Run::with(Scenario::Uniforms, seed, &Settings::default()))
    });
}

/// Hardly any sure link is to an identity that was never given a track of that person. The first
/// five identities are excused: until several have been seen, they could be one person who returns.
fn assert_doubtful(run: &Run) {
    let (truth, mut given, mut wrong) = (run.truth(), HashMap::<_, Vec<_>>::new(), Vec::new());
    for event in &run.outcome.events {
        let (people, stated) = match (&event.kind, event.kind.decision()) {
            (_, Some(decision)) => (vec![truth[&decision.track_key]], decision.probability),
            (EventKind::Merged(merge), _) => (given[&Some(merge.from)].clone(), merge.probability),
            _ => continue,
        };
        let is_early = given.len() <= 5;
        let theirs = given.entry(event.subject).or_default();
        if !is_early
            && stated.get() > 0.8
            && !theirs.is_empty()
            && !people.iter().any(|person| theirs.contains(person))
        {
            wrong.push(stated);
        }
        theirs.extend(people);
    }
    assert!(wrong.len() <= 2, "{wrong:?}");
}

#[test]
fn a_camera_that_turns_infrared_is_flagged_and_spoils_nothing() {
    let run = Run::of(Scenario::Infrared);
    let decisions = run
        .outcome
        .events
        .iter()
        .filter_map(|event| event.kind.decision());
    let flagged = Vec::from_iter(decisions.filter(|found| found.flags.contains(&Flag::Colourless)));
    assert!(flagged.len() > 10 && flagged.iter().all(|found| found.camera.as_str() == "lifts"));
    assert_reaches(run.score(), 85.0, 80.0);
}

#[test]
fn a_clock_twenty_seconds_off() {
    assert_reaches(Run::of(Scenario::Skewed).score(), 85.0, 80.0);
}

#[test]
fn broken_tracks_are_rejoined() {
    assert_reaches(Run::of(Scenario::Broken).score(), 85.0, 85.0);
}

#[test]
fn crops_with_no_track_ids_are_scored_one_by_one() {
    let Run { outcome, people } = Run::of(Scenario::Untracked);
    let crops = outcome.passes.iter().flat_map(|pass| {
        let identity = outcome.fold.identity(&pass.key);
        pass.crops.iter().map(move |&crop| (crop, identity))
    });
    assert_reaches(
        score(crops.map(|(crop, identity)| (people[crop], identity))),
        75.0,
        75.0,
    );
}
