//! Fits what reports and quality figures rest on, to how drawn sites turned out: first the rule's
//! questions of the census, and then the estimator that takes their answers.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::answers::{Example, commonest};
use super::descent;
use super::false_alarms::NO_ONE;
use super::outcome::{FinishedSite, Track, visit_of};
use super::rng::Rng;
use crate::domain::Timestamp;
use crate::identity::{Network, Question, Rule};
use crate::report::{Case, Chance, Estimator, View, Weights};

/// Each fit takes as many passes over its examples as make this many.
const SEEN: usize = 6_000_000;
/// The census has few examples of odd sites, such as those in uniform. With less decay it is sure of
/// wrong answers there.
const CENSUS_DECAY: f32 = 0.15;
/// The interval is made wide enough for this share of the drawn sites. It claims less than that, since
/// a real site is like none of them.
const COVERED: f64 = 0.95;

/// A site counts for the square root of its size, so that the small ones are not drowned.
fn weight(outcome: &FinishedSite) -> f32 {
    (100.0 / outcome.tracks.len() as f32).sqrt().min(2.0)
}

fn fitted(names: Vec<String>, hidden: &[usize], decay: f32, examples: &[Example]) -> Network {
    let (mut examples, rng) = (Vec::from_iter(examples), &mut Rng::new(0));
    let mut network = descent::untrained(names, hidden, &examples, rng);
    let passes = (SEEN / examples.len().max(1)).clamp(2, 200);
    descent::descend(&mut network, &mut examples, passes, decay, rng);
    network
}

/// Puts the census into the rule, and gives the estimator that goes with it.
pub fn fit(outcomes: &mut [FinishedSite], rule: &mut Rule) -> Estimator {
    let network = |question: Question| {
        let examples = outcomes
            .iter()
            .flat_map(|outcome| census_examples(outcome, question));
        (
            question,
            fitted(
                question.inputs(),
                super::hidden(question),
                CENSUS_DECAY,
                &Vec::from_iter(examples),
            ),
        )
    };
    let networks: Vec<_> = Question::CENSUS.into_par_iter().map(network).collect();
    rule.networks.extend(networks);
    outcomes
        .par_iter_mut()
        .for_each(|outcome| outcome.answer_census(rule));
    let (site, camera) = rayon::join(|| weights(outcomes, false), || weights(outcomes, true));
    let mut estimator = Estimator {
        site,
        camera,
        shared_error: 0.0,
    };
    estimator.shared_error = shared_error(outcomes, &Arc::new(estimator.clone()));
    estimator
}

fn census_examples(outcome: &FinishedSite, question: Question) -> Vec<Example> {
    // An identity is of the person who has most of its tracks.
    let mut owned = HashMap::<_, Vec<_>>::new();
    for tracks in outcome.identities() {
        let owner = commonest(tracks.iter().map(|track| track.person)).0;
        owned.entry(owner).or_default().push(tracks[0].identity);
    }
    let mut seen = HashSet::new();
    let example = |track: &Track| {
        let mut identities = owned.get(&track.person).into_iter().flatten();
        let answer = match question {
            Question::First => track.person != NO_ONE && seen.insert(track.person),
            _ => track.person != NO_ONE && identities.any(|&identity| identity != track.identity),
        };
        Some(Example {
            values: track.asked.get(&question)?.clone(),
            answer: f32::from(answer),
            weight: weight(outcome),
        })
    };
    outcome.tracks.iter().filter_map(example).collect()
}

/// The weights for the whole site, or for one camera of it.
fn weights(outcomes: &[FinishedSite], by_camera: bool) -> Weights {
    let mut examples = BTreeMap::<Chance, Vec<Example>>::new();
    for outcome in outcomes {
        let cameras = outcome
            .tracks
            .iter()
            .map(|track| track.sighting.camera.as_str());
        let mut views = Vec::from_iter(cameras.map(|camera| if by_camera { camera } else { "" }));
        views.sort_unstable();
        views.dedup();
        for (case, answer) in views.into_iter().flat_map(|view| cases(outcome, view)) {
            examples.entry(case.chance).or_default().push(Example {
                values: case.numbers.iter().map(|&number| number as f32).collect(),
                answer: f32::from(answer),
                weight: weight(outcome),
            });
        }
    }
    let regression = |(chance, examples): (Chance, Vec<Example>)| {
        let names = vec![String::new(); examples[0].values.len()];
        (
            chance,
            bias_and_slopes(&fitted(names, &[], descent::DECAY, &examples)),
        )
    };
    // A very small fit may never meet some case.
    let bundled = Estimator::latest();
    let mut weights = if by_camera {
        &bundled.camera
    } else {
        &bundled.site
    }
    .clone();
    weights.extend(examples.into_iter().map(regression));
    weights
}

/// Each case that one view of a site raises, with its true answer.
fn cases(outcome: &FinishedSite, camera: &str) -> Vec<(Case, bool)> {
    let is_seen = |track: &&Track| camera.is_empty() || track.sighting.camera.as_str() == camera;
    // Each person's first track, and when they were last seen.
    let mut stays = HashMap::<usize, (&Track, Timestamp)>::new();
    for track in outcome.tracks.iter().filter(is_seen) {
        let (_, last) = stays.entry(track.person).or_insert((track, Timestamp::MIN));
        *last = track.sighting.last.max(*last);
    }
    let mut cases = Vec::new();
    for tracks in outcome.identities() {
        let visit = visit_of(&tracks, &Estimator::latest());
        let view = View::new(&visit, camera);
        for (start, track) in tracks.into_iter().filter(is_seen).enumerate() {
            let (first, last) = stays[&track.person];
            let is_first = first.key == track.key && track.person != NO_ONE;
            cases.push((view.start_case(start), is_first));
            if is_first {
                cases.extend(stop_cases(&view, start, last));
            }
        }
    }
    cases
}

/// Follows someone along an identity until they have left, which they did at `last`.
fn stop_cases(view: &View, start: usize, last: Timestamp) -> Vec<(Case, bool)> {
    let mut cases = Vec::new();
    for place in start..view.seen.len() {
        let has_left = match view.seen.get(place + 1) {
            Some(next) => last < next.first,
            None => view.seen.iter().any(|sighting| last <= sighting.last),
        };
        cases.push((view.stop_case(start, place), has_left));
        if has_left {
            break;
        }
    }
    cases
}

/// A network of one layer, as weights on its numbers before they are standardised.
fn bias_and_slopes(network: &Network) -> Vec<f64> {
    let layer = &network.layers[0];
    let mut weights = vec![layer.biases[0]];
    for (input, weight) in network.inputs.iter().zip(&layer.weights) {
        weights[0] -= weight * input.scale * input.usual;
        weights.push(weight * input.scale);
    }
    let rounded = |weight: f32| (f64::from(weight) * 1000.0).round() / 1000.0;
    weights.into_iter().map(rounded).collect()
}

/// The smallest shared error at which the confidence interval covers the true count often enough.
/// Any value does for a few people, so only the larger sites are used.
fn shared_error(outcomes: &[FinishedSite], estimator: &Arc<Estimator>) -> f64 {
    const FEWEST_TRACKS: usize = 50;
    let sites = outcomes
        .iter()
        .filter(|outcome| outcome.tracks.len() >= FEWEST_TRACKS);
    let counts =
        Vec::from_iter(sites.map(|outcome| (outcome.count(estimator), outcome.people() as f64)));
    let covers = |&error: &f64| {
        let held = counts
            .iter()
            .filter(|(count, people)| (count.people - people).abs() <= count.margin(error));
        held.count() as f64 >= COVERED * counts.len() as f64
    };
    let mut errors = (0..100).map(|hundredths| f64::from(hundredths) / 100.0);
    errors.find(covers).unwrap_or(1.0)
}
