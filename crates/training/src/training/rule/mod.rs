//! `reidd fit-rule`: fits the decision rule on many sites drawn from labelled crops.
//!
//! Each decision changes the gallery that the next is made from. So the work goes in rounds: new
//! sites are run under the rule so far, which meets its own mistakes, and the rule is then fitted to
//! the true answers to what it was asked. The first round runs under plain thresholds.
//!
//! The ordinary questions are fitted first. Those about overlapping cameras take their answers as
//! inputs, and are fitted afterwards on sites of their own. Last comes the head count, which decides nothing.

mod answers;
mod descent;
mod false_alarms;
mod headcount;
mod lens;
mod optics;
mod outcome;
mod passing;
mod people;
mod producer;
mod rng;
mod scene;
mod shot;
mod sites;
mod tracker;
mod trial;
mod video;

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use crate::domain::Progress;
use crate::identity::{Input, Layer, Network, Question, RULE_FORMAT, Rule};
use crate::report::Estimator;
use answers::Examples;
use outcome::{FinishedSite, Recording};
pub use people::{Labelled, People};
use rng::Rng;
use sites::Site;
pub use trial::{Figures, Trial};

/// A network is fitted to the examples of this many of the latest rounds.
const REMEMBERED: usize = 3;
/// From this round on, [`Question::Link`] stays as it is. Two other questions take its answers as
/// evidence, and can only be fitted to those that it really gives.
const LINK_SETTLED: usize = 4;
/// The head count is fitted on new sites, as many as these shares of the rule's two kinds.
const COUNTED_SHARES: [f32; 2] = [0.3, 0.5];
/// A network is trained for as many passes as make this many examples, within these bounds.
const SEEN: usize = 20_000_000;
const PASSES: (usize, usize) = (2, 12);

/// The widths of a question's hidden layers.
fn hidden(question: Question) -> &'static [usize] {
    match question {
        Question::Link => &[64, 32],
        Question::Merge | Question::Cut => &[32, 16],
        Question::Split | Question::Gather => &[16, 16],
        Question::Choice | Question::New => &[24, 12],
        Question::FloorChoice => &[32, 16],
        Question::FloorMerge => &[32, 16],
        Question::Geometry | Question::FloorNew | Question::FloorCut => &[8, 8],
        Question::First | Question::Elsewhere => &[24, 12],
    }
}

/// The first round's model: a linear function of a few inputs.
fn threshold(question: Question) -> Network {
    let (slopes, bias): (&[(&str, f32)], f32) = match question {
        Question::Link | Question::Merge => (&[("likeness.likeness", 10.0)], -4.5),
        Question::Split => (&[("likeness.likeness", 10.0)], -1.5),
        Question::Choice => (&[("choice.odds", 1.0)], 0.0),
        Question::New | Question::FloorNew | Question::First => (&[("novelty.best", -1.0)], 0.0),
        Question::Elsewhere => (&[("census.best_other", 1.0)], 0.0),
        Question::Cut => (&[("continuity.likeness", 10.0)], 0.0),
        Question::Gather => (&[("continuity.likeness", 10.0)], -5.5),
        Question::Geometry => (&[("floor.score", 3.0)], -1.0),
        Question::FloorChoice => (&[("choice.odds", 0.5), ("floor.score", 3.5)], 0.0),
        Question::FloorMerge => (&[("merge.odds", 0.5), ("floor.score", 3.5)], 0.0),
        Question::FloorCut => (&[("cut.odds", 1.0), ("cut.their_odds", -1.0)], 0.5),
    };
    let inputs = question.inputs().into_iter();
    let inputs = Vec::from_iter(inputs.map(|name| Input {
        name,
        usual: 0.0,
        scale: 1.0,
    }));
    let slope = |input: &Input| {
        let found = slopes.iter().find(|(name, _)| *name == input.name);
        found.map_or(0.0, |(_, slope)| *slope)
    };
    let layer = Layer {
        weights: inputs.iter().map(slope).collect(),
        biases: vec![bias],
    };
    Network {
        inputs,
        layers: vec![layer],
    }
}

/// A rule, and for each question its loss on sites that it had not been fitted to.
pub struct Fitted {
    pub rule: Rule,
    pub estimator: Estimator,
    pub losses: BTreeMap<Question, f64>,
}

/// Some questions that are fitted together, and the sites that they are fitted on.
struct Stage {
    name: &'static str,
    questions: &'static [Question],
    /// Each round's share of the sites.
    rounds: &'static [f32],
    draw: fn(&[People], u64) -> Site,
}

const ORDINARY: Stage = Stage {
    name: "Round",
    questions: &Question::ORDINARY,
    rounds: &[0.02, 0.06, 0.17, 0.3, 0.2, 0.25],
    draw: Site::draw,
};
const OVERLAPPING: Stage = Stage {
    name: "Overlapping cameras, round",
    questions: &Question::FLOOR,
    rounds: &[0.08, 0.17, 0.35, 0.4],
    draw: Site::draw_overlapping,
};

/// The same sets and numbers of sites always give the same rule. With no `sites`, the bundled rule's
/// ordinary networks are kept, and only those for overlapping cameras are fitted.
pub fn fit(
    sets: &[People],
    sites: Option<usize>,
    overlapping_sites: usize,
    progress: &dyn Progress,
) -> Fitted {
    let mut fitted = Fitted {
        rule: Rule::clone(&Rule::bundled()),
        estimator: Estimator::clone(&Estimator::latest()),
        losses: BTreeMap::new(),
    };
    start_afresh(&mut fitted.rule, &Question::FLOOR);
    if let Some(sites) = sites {
        (fitted.rule.format, fitted.rule.data) = (RULE_FORMAT, names(sets));
        start_afresh(&mut fitted.rule, &Question::ORDINARY);
        start_afresh(&mut fitted.rule, &Question::CENSUS);
        fitted.rule.sites = ORDINARY.fit(sets, sites, &mut fitted, progress);
    }
    fitted.rule.overlapping_sites = OVERLAPPING.fit(sets, overlapping_sites, &mut fitted, progress);
    if sites.is_some() {
        let mut outcomes = outcomes_to_count(sets, &fitted.rule, progress);
        fitted.estimator = headcount::fit(&mut outcomes, &mut fitted.rule);
    }
    fitted
}

fn start_afresh(rule: &mut Rule, questions: &[Question]) {
    let thresholds = questions
        .iter()
        .map(|&question| (question, threshold(question)));
    rule.networks.extend(thresholds);
}

/// Fits a rule without each data set in turn, and scores it on that set. There must be two or more.
pub fn leave_each_out(
    sets: &[People],
    sites: usize,
    overlapping_sites: usize,
    progress: &dyn Progress,
) -> Vec<Trial> {
    let mut trials = Vec::new();
    for name in names(sets) {
        let (own, others): (Vec<_>, Vec<_>) =
            sets.iter().cloned().partition(|set| set.name == name);
        let fitted = fit(&others, Some(sites), overlapping_sites, progress);
        trials.extend(own.iter().map(|people| Trial::of(people, &fitted)));
    }
    trials
}

/// The data sets' names, each once.
pub fn names(sets: &[People]) -> Vec<String> {
    let mut names = Vec::new();
    for set in sets {
        if !names.contains(&set.name) {
            names.push(set.name.clone());
        }
    }
    names
}

/// Runs new sites of both kinds to their end. Half of those with a tracker get false alarms.
fn outcomes_to_count(sets: &[People], rule: &Rule, progress: &dyn Progress) -> Vec<FinishedSite> {
    let mut draws = Vec::new();
    let stages = [
        (ORDINARY, rule.sites),
        (OVERLAPPING, rule.overlapping_sites),
    ];
    for ((stage, drawn), share) in stages.into_iter().zip(COUNTED_SHARES) {
        let seeds = (drawn as u64..).take((share * drawn as f32).ceil() as usize);
        draws.extend(seeds.map(|seed| (stage.draw, seed)));
    }
    progress.begin("The head count", draws.len());
    let rule = Arc::new(rule.clone());
    let outcomes = draws.into_par_iter().filter_map(|(draw, seed)| {
        progress.advance(1);
        let (mut site, rng) = (draw(sets, seed), &mut Rng::new(!seed));
        if site.is_tracked && rng.chance(0.5) {
            false_alarms::add(&mut site.shots, rng);
        }
        site.can_be_counted()
            .then(|| FinishedSite::of(Recording::of(site, &rule)))
    });
    outcomes.collect()
}

impl Stage {
    /// Returns the number of sites drawn.
    fn fit(
        &self,
        sets: &[People],
        sites: usize,
        Fitted { rule, losses, .. }: &mut Fitted,
        progress: &dyn Progress,
    ) -> usize {
        let (mut rounds, mut drawn) = (Vec::<Examples>::new(), 0);
        for (round, share) in self.rounds.iter().enumerate() {
            let seeds = drawn..drawn + (share * sites as f32).round().max(1.0) as usize;
            let title = format!("{} {} of {}", self.name, round + 1, self.rounds.len());
            progress.begin(&title, seeds.len());
            drawn = seeds.end;
            let examples = self.run(sets, seeds, rule, progress);
            for (question, examples) in &examples {
                losses.insert(*question, descent::loss(&rule.networks[question], examples));
            }
            rounds.insert(0, examples);
            rounds.truncate(REMEMBERED);
            let networks = rule.networks.par_iter_mut();
            networks.for_each(|(&question, network)| refit(question, network, &rounds, round));
        }
        drawn
    }

    fn run(
        &self,
        sets: &[People],
        seeds: std::ops::Range<usize>,
        rule: &Rule,
        progress: &dyn Progress,
    ) -> Examples {
        let rule = Arc::new(rule.clone());
        let one = |seed: usize| {
            progress.advance(1);
            let site = (self.draw)(sets, seed as u64);
            answers::examples(site, &rule, self.questions, &mut Rng::new(!(seed as u64)))
        };
        let each: Vec<_> = seeds.into_par_iter().map(one).collect();
        let mut all = Examples::new();
        for (question, examples) in each.into_iter().flatten() {
            all.entry(question).or_default().extend(examples);
        }
        all
    }
}

/// `rounds` has the latest first.
fn refit(question: Question, network: &mut Network, rounds: &[Examples], round: usize) {
    let rounds = match question {
        Question::Link if round >= LINK_SETTLED => return,
        Question::Choice | Question::New => &rounds[..=round.saturating_sub(LINK_SETTLED)],
        Question::FloorNew => &rounds[..1],
        _ => rounds,
    };
    let mut examples = Vec::from_iter(
        rounds
            .iter()
            .filter_map(|round| round.get(&question))
            .flatten(),
    );
    if examples.is_empty() {
        return;
    }
    let rng = &mut Rng::new((round * Question::ORDINARY.len() + question as usize) as u64);
    // The first round's examples are too unlike the later ones to standardise them.
    if round < 2 || network.layers.len() == 1 {
        *network = descent::untrained(question.inputs(), hidden(question), &examples, rng);
    }
    let passes = (SEEN / examples.len()).clamp(PASSES.0, PASSES.1);
    descent::descend(network, &mut examples, passes, descent::DECAY, rng);
}
