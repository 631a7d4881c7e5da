//! Runs the matcher on a site, and gives each question that it asked the true answer.
//!
//! A track is the person whom most of its crops show. A link is right if no one has more tracks in
//! the identity than that person. "Someone new" is right if they have no other track in the gallery.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::rng::Rng;
use super::sites::Site;
use crate::domain::{EventKind, IdentityId, Occurrence, Timestamp, TrackKey};
use crate::identity::{Asked, Matcher, Question, Rule, probability};
use crate::model::Calibration;

/// A site that gives more than this many examples of a question is subsampled, to the geometric
/// mean of the two numbers. Otherwise busy sites would outweigh quiet ones.
const FULL_WEIGHT: f32 = 600.0;
/// Easy examples are subsampled down to this share, and weighted up to match.
const EASY_SHARE: f32 = 0.06;

pub struct Example {
    pub values: Vec<f32>,
    /// From 0 for no to 1 for yes.
    pub answer: f32,
    pub weight: f32,
}

pub type Examples = BTreeMap<Question, Vec<Example>>;

/// Revisions far outnumber first decisions, which matter more, so only this share of them is kept.
fn share_of_revisions(question: Question) -> f32 {
    match question {
        Question::Link | Question::Choice | Question::FloorChoice | Question::Geometry => 0.35,
        Question::New | Question::FloorNew => 0.1,
        Question::Merge | Question::Split | Question::Cut | Question::Gather => 1.0,
        Question::FloorMerge | Question::FloorCut | Question::First | Question::Elsewhere => 1.0,
    }
}

/// The commonest of some people, and how often they come. Of equals it is the lowest.
pub fn commonest(people: impl IntoIterator<Item = usize>) -> (usize, usize) {
    let mut people = Vec::from_iter(people);
    people.sort_unstable();
    let runs = people.chunk_by(|a, b| a == b).rev();
    runs.map(|run| (run[0], run.len()))
        .max_by_key(|run| run.1)
        .unwrap_or_default()
}

#[derive(Default)]
struct Truth {
    /// Each track's crops, and its person.
    tracks: HashMap<TrackKey, (Vec<(Timestamp, usize)>, usize)>,
    /// The live identities' tracks.
    members: HashMap<IdentityId, Vec<TrackKey>>,
    /// Each person's live tracks.
    live: HashMap<usize, Vec<TrackKey>>,
}

impl Truth {
    fn add_crop(&mut self, key: TrackKey, time: Timestamp, shown: usize) {
        let (crops, person) = self.tracks.entry(key).or_insert((Vec::new(), shown));
        crops.push((time, shown));
        if shown != *person {
            *person = commonest(crops.iter().map(|crop| crop.1)).0;
        }
    }

    fn cut(&mut self, key: TrackKey, until: Timestamp, next: TrackKey) {
        for (time, shown) in self.tracks.remove(&key).unwrap_or_default().0 {
            self.add_crop(if time <= until { key } else { next }, time, shown);
        }
    }

    fn person(&self, key: &TrackKey) -> usize {
        self.tracks[key].1
    }

    fn follow(&mut self, event: &Occurrence) {
        let Some(subject) = event.subject else { return };
        if let Some(decision) = event.kind.decision() {
            let key = decision.track_key;
            match decision.from.and_then(|from| self.members.get_mut(&from)) {
                Some(left) => left.retain(|&other| other != key),
                None => self.live.entry(self.person(&key)).or_default().push(key),
            }
            self.members.entry(subject).or_default().push(key);
        } else if let EventKind::Merged(merge) = &event.kind {
            let moved = self.members.remove(&merge.from).unwrap_or_default();
            self.members.entry(subject).or_default().extend(moved);
        } else if let EventKind::Expired(_) = event.kind {
            let gone = self.members.remove(&subject).unwrap_or_default();
            for key in &gone {
                let live = self.live.entry(self.person(key)).or_default();
                live.retain(|other| other != key);
            }
        }
    }

    /// `shown` is the person of the crop that has just come.
    fn answer(&self, asked: &Asked, shown: usize) -> f32 {
        let own = commonest(asked.own.iter().map(|key| self.person(key))).0;
        let theirs = asked.theirs.iter().map(|key| self.person(key));
        let matching = theirs.clone().filter(|&person| person == own).count();
        match asked.question {
            Question::Link => matching as f32 / asked.theirs.len() as f32,
            Question::Choice | Question::FloorChoice => f32::from(matching == commonest(theirs).1),
            Question::Merge | Question::Split | Question::FloorMerge | Question::Geometry => {
                f32::from(own == commonest(theirs).0)
            }
            Question::New | Question::FloorNew => {
                let mut live = self.live.get(&own).into_iter().flatten();
                f32::from(live.all(|key| *key == asked.own[0]))
            }
            Question::Gather => f32::from(own == shown),
            Question::First | Question::Elsewhere => unreachable!("they are answered at the end"),
            Question::Cut | Question::FloorCut => {
                let crops = &self.tracks[&asked.own[0]].0;
                let (before, after) =
                    crops.split_at(crops.partition_point(|&(time, _)| Some(time) <= asked.until));
                let before = commonest(before.iter().map(|crop| crop.1)).0;
                let same = after.iter().filter(|crop| crop.1 == before).count();
                f32::from(3 * same >= after.len())
            }
        }
    }
}

pub fn examples(site: Site, rule: &Arc<Rule>, wanted: &[Question], rng: &mut Rng) -> Examples {
    let mut matcher = Matcher::new(site.settings, &Calibration::default(), 0);
    matcher.try_rule(rule.clone());
    let (mut truth, mut all) = (Truth::default(), Examples::new());
    let mut take = |matcher: &mut Matcher, crop: Option<(TrackKey, Timestamp, usize)>| {
        let events = matcher.take_events();
        let cuts = Vec::from_iter(events.iter().filter_map(|event| match &event.kind {
            EventKind::TrackEnded(ended) => Some((ended.track_key, ended.last, ended.next?)),
            _ => None,
        }));
        if let Some((key, time, shown)) = crop {
            // The crop came before any cut did.
            let cut = cuts.iter().find(|cut| cut.2 == key);
            truth.add_crop(cut.map_or(key, |cut| cut.0), time, shown);
        }
        let mut followed = 0;
        let asked = matcher.take_asked().into_iter();
        let mut questions = asked
            .filter(|asked| !Question::CENSUS.contains(&asked.question))
            .peekable();
        while let Some(asked) = questions.next() {
            events[followed..asked.events]
                .iter()
                .for_each(|event| truth.follow(event));
            followed = asked.events;
            let (question, answer) = (
                asked.question,
                truth.answer(&asked, crop.map_or(0, |crop| crop.2)),
            );
            let made = cuts
                .iter()
                .find(|cut| (cut.0, Some(cut.1)) == (asked.own[0], asked.until));
            // Several questions may be asked about one place before it is cut.
            let is_last = questions
                .peek()
                .is_none_or(|next| next.own != asked.own || next.until.is_none());
            if let Some(&(key, until, next)) =
                made.filter(|_| is_last && question != Question::Gather)
            {
                truth.cut(key, until, next);
            }
            if !wanted.contains(&question)
                || !asked.first && !rng.chance(share_of_revisions(question))
            {
                continue;
            }
            let said = probability(rule.ask(question, &asked.values));
            let kept =
                (5.0 * (said - answer).abs().max(said.min(1.0 - said))).clamp(EASY_SHARE, 1.0);
            if rng.chance(kept) {
                let (values, weight) = (asked.values, kept.recip());
                all.entry(question).or_default().push(Example {
                    values,
                    answer,
                    weight,
                });
            }
        }
        events[followed..]
            .iter()
            .for_each(|event| truth.follow(event));
    };
    for shot in site.shots {
        let time = shot.crop.time;
        matcher.tick(time);
        take(&mut matcher, None);
        let receipt = matcher
            .observe(shot.crop)
            .expect("drawn embeddings are sound");
        take(&mut matcher, Some((receipt.track_key, time, shot.person)));
    }
    matcher.end_all_tracks();
    take(&mut matcher, None);
    for examples in all.values_mut() {
        let share = (FULL_WEIGHT / examples.len() as f32).sqrt();
        examples.retain(|_| rng.chance(share));
    }
    all
}
