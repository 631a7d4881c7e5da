//! Runs the matcher on a site to its end, and sets each track's last identity beside its true person.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::answers::commonest;
use super::false_alarms::NO_ONE;
use super::sites::Site;
use crate::domain::{EventKind, IdentityId, Occurrence, Timestamp, TrackKey};
use crate::eval::cuts::Cuts;
use crate::eval::stream::{Fold, Score, score};
use crate::identity::{Matcher, Question, Rule, probability};
use crate::model::Calibration;
use crate::report::{Count, Estimator, Sighting, Visit};

const STILL_SECONDS: f64 = 10.0;

pub struct Track {
    pub key: TrackKey,
    pub sighting: Sighting,
    /// The person whom most of its crops show.
    pub person: usize,
    pub identity: IdentityId,
    /// What each question of the census was last asked about it.
    pub asked: BTreeMap<Question, Vec<f32>>,
}

pub struct FinishedSite {
    /// In order of their start.
    pub tracks: Vec<Track>,
}

/// What the matcher gave, in order.
#[derive(Default)]
pub struct Recording {
    pub events: Vec<Occurrence>,
    /// Each crop's track before any cut, its time and its person.
    pub crops: Vec<(TrackKey, Timestamp, usize)>,
    asked: HashMap<TrackKey, BTreeMap<Question, Vec<f32>>>,
}

impl Recording {
    pub fn of(site: Site, rule: &Arc<Rule>) -> Self {
        let mut matcher = Matcher::new(site.settings, &Calibration::default(), 0);
        matcher.try_rule(rule.clone());
        let mut recording = Self::default();
        for shot in site.shots {
            let time = shot.crop.time;
            matcher.tick(time);
            let receipt = matcher
                .observe(shot.crop)
                .expect("drawn embeddings are sound");
            recording.crops.push((receipt.track_key, time, shot.person));
            recording.take_census(&mut matcher);
        }
        matcher.end_all_tracks();
        recording.take_census(&mut matcher);
        recording.events = matcher.take_events();
        recording
    }

    fn take_census(&mut self, matcher: &mut Matcher) {
        for asked in matcher.take_asked() {
            if Question::CENSUS.contains(&asked.question) {
                let own = self.asked.entry(asked.own[0]).or_default();
                own.insert(asked.question, asked.values);
            }
        }
    }
}

impl FinishedSite {
    pub fn of(mut recording: Recording) -> Self {
        let (mut fold, mut cuts, mut crowds) = (Fold::default(), Cuts::default(), HashMap::new());
        for event in &recording.events {
            fold.apply(event, |decision| decision.track_key);
            cuts.apply(event);
            if let Some(decision) = event.kind.decision() {
                crowds.entry(decision.track_key).or_insert(decision.crowd);
            }
        }
        let mut shown = HashMap::<_, Vec<_>>::new();
        for &(key, time, person) in &recording.crops {
            shown
                .entry(cuts.follow(key, time))
                .or_default()
                .push(person);
        }
        let track = |event: &Occurrence| {
            let EventKind::TrackEnded(ended) = &event.kind else {
                return None;
            };
            let key = ended.track_key;
            // Reports leave out what never moved.
            if ended.still_at.is_some() && ended.last.seconds_since(ended.first) >= STILL_SECONDS {
                return None;
            }
            Some(Track {
                key,
                sighting: Sighting {
                    camera: ended.camera.clone(),
                    first: ended.first,
                    last: ended.last,
                    crops: Some(ended.crops),
                    novelty: 0.5,
                    elsewhere: 0.5,
                    crowd: *crowds.get(&key)?,
                    placed: false,
                },
                person: commonest(shown.remove(&key)?).0,
                identity: fold.identity(&key)?,
                asked: recording.asked.remove(&key)?,
            })
        };
        let mut tracks = Vec::from_iter(recording.events.iter().filter_map(track));
        tracks.sort_by_key(|track| (track.sighting.first, track.key));
        Self { tracks }
    }

    /// Gives each sighting this rule's answers to the census.
    pub fn answer_census(&mut self, rule: &Rule) {
        for track in &mut self.tracks {
            let answer =
                |question| f64::from(probability(rule.ask(question, &track.asked[&question])));
            [track.sighting.novelty, track.sighting.elsewhere] = Question::CENSUS.map(answer);
        }
    }

    /// Each identity's tracks.
    pub fn identities(&self) -> Vec<Vec<&Track>> {
        let mut identities = BTreeMap::<_, Vec<_>>::new();
        for track in &self.tracks {
            identities.entry(track.identity).or_default().push(track);
        }
        identities.into_values().collect()
    }

    pub fn people(&self) -> usize {
        let mut people = Vec::from_iter(self.tracks.iter().map(|track| track.person));
        people.sort_unstable();
        people.dedup();
        people.retain(|&person| person != NO_ONE);
        people.len()
    }

    pub fn score(&self) -> Score {
        score(
            self.tracks
                .iter()
                .map(|track| (track.person, Some(track.identity))),
        )
    }

    /// What the visitors report would add up.
    pub fn count(&self, estimator: &Arc<Estimator>) -> Count {
        let mut count = Count::default();
        for tracks in self.identities() {
            let visit = visit_of(&tracks, estimator);
            visit
                .stays("")
                .into_iter()
                .for_each(|stay| count += stay.count);
        }
        count
    }
}

pub fn visit_of(tracks: &[&Track], estimator: &Arc<Estimator>) -> Visit {
    Visit {
        sightings: tracks.iter().map(|track| track.sighting.clone()).collect(),
        zone: String::new(),
        tags: String::new(),
        estimator: estimator.clone(),
    }
}
