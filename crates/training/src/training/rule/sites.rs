//! Draws sites at random, and lays real passes out in time on those where a track has few crops.

use std::collections::HashMap;
use std::time::Duration;

use super::passing;
use super::people::{Pass, People};
use super::producer::Producer;
use super::rng::Rng;
use super::shot::Shot;
use super::video;
use crate::identity::{MatcherPart, Settings};

/// See [`Site::can_be_counted`].
const MOST_RETURNS: f32 = 0.15;

pub struct Site {
    pub settings: Settings,
    /// In capture order.
    pub shots: Vec<Shot>,
    /// Whether its crops come from a drawn detector and tracker, which gives their positions.
    pub is_tracked: bool,
}

impl Site {
    /// The same seed always gives the same site.
    pub fn draw(sets: &[People], seed: u64) -> Self {
        let rng = &mut Rng::new(seed);
        let any = People::pick(sets, |_| true, rng).expect("there is a set");
        let timed = People::pick(sets, |set| set.timed, rng);
        let long = People::pick(sets, People::has_long_passes, rng);
        let (shots, all_day) = match (rng.between(0.0, 1.0), timed, long) {
            (..0.19, _, Some(set)) => (video::draw(set, rng), false),
            (0.19..0.47, Some(set), _) => (day(set, rng), rng.chance(0.9)),
            (0.47..0.55, Some(set), _) => (recorded(set, rng), rng.chance(0.1)),
            (0.64..0.8, _, _) => (passing::draw(any, rng), rng.chance(0.1)),
            (0.8..0.88, _, Some(set)) => (passing::draw(set, rng), rng.chance(0.1)),
            (0.88.., _, _) => (passing::draw_first_minutes(any, rng), false),
            _ => (invented(long.unwrap_or(any), rng), rng.chance(0.5)),
        };
        let mut settings = Settings::default();
        settings.without = vec![MatcherPart::Overlaps];
        if all_day {
            settings.retention = Duration::from_secs(24 * 3600);
            settings.max_age = settings.retention;
        }
        Self::new(settings, shots)
    }

    pub fn new(settings: Settings, mut shots: Vec<Shot>) -> Self {
        shots.sort_by_key(|shot| shot.crop.time);
        let is_tracked = shots.iter().any(|shot| shot.crop.position.is_some());
        Self {
            settings,
            shots,
            is_tracked,
        }
    }

    /// Whether few people come back once they are forgotten. Those who do are rightly counted again,
    /// so where many do, the number of people is not what a report should give.
    pub fn can_be_counted(&self) -> bool {
        let (mut last_seen, mut returns) = (HashMap::new(), 0);
        for Shot { person, crop } in &self.shots {
            let last = last_seen.insert(person, crop.time);
            returns +=
                usize::from(last.is_some_and(|last| last + self.settings.retention < crop.time));
        }
        returns as f32 <= MOST_RETURNS * last_seen.len() as f32
    }

    /// Cameras around one floor; or a recording, whose cameras may overlap but give no positions.
    pub fn draw_overlapping(sets: &[People], seed: u64) -> Self {
        let rng = &mut Rng::new(seed);
        let people = People::pick(sets, People::has_long_passes, rng).unwrap_or(&sets[0]);
        let shots = match people.timed && rng.chance(0.15) {
            true => recorded(people, rng),
            false => video::draw_overlapping(people, rng),
        };
        Self::new(Settings::default(), shots)
    }
}

/// Some of a recording's people on some of its cameras, at their real times or crowded together.
fn recorded(people: &People, rng: &mut Rng) -> Vec<Shot> {
    let mut producer = Producer::draw(people, people.cameras.len(), 0.5, rng);
    let (everyone, off) = (people.all.len(), rng.sometimes(0.3, 0.2, 0.7));
    let count = if rng.chance(0.3) {
        everyone
    } else {
        rng.count(everyone.div_ceil(20), everyone)
    };
    let on = Vec::from_iter(people.cameras.iter().map(|_| !rng.chance(off)));
    let skew = rng.sometimes(0.3, 0.0, 20.0);
    let clocks = Vec::from_iter(
        people
            .cameras
            .iter()
            .map(|_| f64::from(skew * rng.normal())),
    );
    let (squeeze, passing) = (rng.sometimes(0.2, 0.5, 0.97), rng.sometimes(0.25, 0.2, 0.9));
    let period = some_period(people, rng);
    for person in people.draw(count, everyone, rng) {
        let passes = &people.all[person].passes;
        let [from, to] = period.map(|time| passes.partition_point(|pass| pass.start() < time));
        let mut passes = &passes[from..to];
        if passes.is_empty() {
            continue;
        }
        if rng.chance(passing) {
            passes = std::slice::from_ref(rng.pick(passes));
        }
        let earlier = f64::from(squeeze) * passes[0].start();
        for pass in passes.iter().filter(|pass| on[pass.camera]) {
            producer.show(
                person,
                pass.camera,
                pass,
                pass.start() - earlier + clocks[pass.camera],
                rng,
            );
        }
    }
    producer.finish(rng)
}

/// From a tenth of a recording to all of it. Several short sites teach more than one long one.
fn some_period(people: &People, rng: &mut Rng) -> [f64; 2] {
    let passes = people.all.iter().flat_map(|person| &person.passes);
    let whole = passes.map(Pass::end).fold(0.0, f64::max);
    let share = rng.scale(0.1, 1.0);
    let start = rng.between(0.0, 1.0 - share);
    [start, start + share].map(|share| f64::from(share) * whole)
}

/// Regulars take real walks at invented times, and each visitor comes once.
fn day(people: &People, rng: &mut Rng) -> Vec<Shot> {
    let mut producer = Producer::draw(people, people.cameras.len(), 0.65, rng);
    let regulars = if rng.chance(0.6) {
        rng.count(1, 8)
    } else {
        rng.count(8, 60)
    };
    let visitors = (regulars as f32 * rng.sometimes(0.9, 0.5, 4.0)) as usize;
    let (seconds, longest) = (3600.0 * rng.scale(1.0, 14.0), rng.count(1, 5));
    let among = *rng.pick(&[80, 80, 300]);
    let regulars = people.draw(regulars, among, rng);
    for &person in &regulars {
        let mut walks = Vec::new();
        for run in people.all[person]
            .passes
            .chunk_by(|a, b| b.start() - a.end() < 120.0)
        {
            walks.extend(run.chunks(longest));
        }
        rng.shuffle(&mut walks);
        let slot = seconds / walks.len() as f32;
        for (number, walk) in walks.into_iter().enumerate() {
            let start = number as f32 * slot + rng.between(0.0, (slot - 300.0).max(1.0));
            take(&mut producer, person, walk, start, rng);
        }
    }
    for person in people.draw(visitors, people.all.len(), rng) {
        let passes = &people.all[person].passes;
        let soon = passes
            .iter()
            .take_while(|pass| pass.start() - passes[0].start() < 300.0);
        let walk = &passes[..soon.count().min(1 + rng.below(longest + 1))];
        if !regulars.contains(&person) {
            take(&mut producer, person, walk, rng.between(0.0, seconds), rng);
        }
    }
    producer.finish(rng)
}

fn take(producer: &mut Producer, person: usize, walk: &[Pass], start: f32, rng: &mut Rng) {
    for pass in walk {
        let start = f64::from(start) + pass.start() - walk[0].start();
        producer.show(person, pass.camera, pass, start, rng);
    }
}

/// People walk between invented cameras, and some keep coming back. Once a person's own passes are
/// used up, their crops change as someone else's did.
fn invented(people: &People, rng: &mut Rng) -> Vec<Shot> {
    let cameras = rng.count(1, 12);
    let mut producer = Producer::draw(people, cameras, 0.1, rng);
    let most = if rng.chance(0.35) {
        5
    } else {
        people.all.len()
    };
    let count = rng.count(1, most);
    let regulars = (rng.sometimes(0.7, 0.0, 1.0) + 1.0 / count as f32).min(30.0 / count as f32);
    let visits = rng.count(3, (600 / count).clamp(4, 200));
    let seconds = (count as f32 * rng.scale(2.0, 600.0))
        .max(visits as f32 * rng.scale(30.0, 1500.0))
        .min(40_000.0);
    let (goes_on, vagueness) = (rng.between(0.1, 0.8), rng.scale(0.1, 1.0));
    let mut link = |_| (rng.below(cameras), rng.scale(3.0, 120.0));
    let links = Vec::from_iter((0..cameras).map(|_| [0; 3].map(&mut link)));
    for person in people.draw(count, people.all.len(), rng) {
        let mut own = Vec::from_iter(&people.all[person].passes);
        rng.shuffle(&mut own);
        let visits = if rng.chance(regulars) {
            1 + rng.below(visits)
        } else {
            1
        };
        let mut time = 0.0;
        for visit in 0..visits {
            time = f32::max(
                time + 5.0,
                seconds * (visit as f32 + rng.between(0.0, 1.0)) / visits as f32,
            );
            let mut camera = rng.below(cameras);
            loop {
                let mut pass = own.pop().unwrap_or_else(|| people.any_pass(rng)).clone();
                pass.crops.truncate(rng.count(2, 8));
                producer.show(person, camera, &pass, f64::from(time), rng);
                let &(next, transit) = rng.pick(&links[camera]);
                time +=
                    (pass.end() - pass.start()) as f32 + transit * (vagueness * rng.normal()).exp();
                camera = next;
                if !rng.chance(goes_on) {
                    break;
                }
            }
        }
    }
    producer.finish(rng)
}
