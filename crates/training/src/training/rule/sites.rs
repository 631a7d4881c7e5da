//! Draws sites at random, and lays real passes out in time on those where a track has few crops.

use std::time::Duration;

use super::dice::Dice;
use super::optics::Optics;
use super::people::{Pass, People};
use super::shot::Shot;
use super::video;
use crate::identity::{MatcherPart, Settings};

pub struct Site {
    pub settings: Settings,
    /// In capture order.
    pub shots: Vec<Shot>,
}

impl Site {
    /// The same seed always gives the same site.
    pub fn draw(sets: &[People], seed: u64) -> Self {
        let dice = &mut Dice::new(seed);
        let timed = Vec::from_iter(sets.iter().filter(|set| set.timed));
        let (kind, any) = (dice.between(0.0, 1.0), dice.pick(sets));
        let (mut shots, all_day) = match kind {
            ..0.25 => (video::draw(any, dice), false),
            ..0.45 => (invented(any, dice), dice.chance(0.5)),
            _ if timed.is_empty() => (invented(any, dice), dice.chance(0.5)),
            ..0.84 => (day(dice.pick::<&People>(&timed), dice), dice.chance(0.9)),
            _ => (
                recorded(dice.pick::<&People>(&timed), dice),
                dice.chance(0.1),
            ),
        };
        shots.sort_by_key(|shot| shot.crop.time);
        let mut settings = Settings::default();
        settings.without = vec![MatcherPart::Overlaps];
        if all_day {
            settings.retention = Duration::from_secs(24 * 3600);
            settings.max_age = settings.retention;
        }
        Self { settings, shots }
    }

    /// Cameras around one floor; or a recording, whose cameras may overlap but give no positions.
    pub fn draw_overlapping(sets: &[People], seed: u64) -> Self {
        let dice = &mut Dice::new(seed);
        let people = dice.pick(sets);
        let mut shots = match people.timed && dice.chance(0.15) {
            true => recorded(people, dice),
            false => video::draw_overlapping(people, dice),
        };
        shots.sort_by_key(|shot| shot.crop.time);
        Self {
            settings: Settings::default(),
            shots,
        }
    }
}

/// Turns passes into the crops that one kind of producer would send.
struct Producer<'a> {
    optics: Optics<'a>,
    /// It sends one crop a track; it says when a track ends.
    snapshots: bool,
    ends: bool,
    /// The chance that it gives a track the id of the camera's last.
    reuse: f32,
    /// Each track's camera, start and end, and its crops.
    tracks: Vec<(usize, f64, f64, Vec<Shot>)>,
}

impl<'a> Producer<'a> {
    fn draw(people: &'a People, cameras: usize, plain: f32, dice: &mut Dice) -> Self {
        Self {
            optics: Optics::draw(people, cameras, dice.chance(plain), dice),
            snapshots: dice.chance(0.3),
            ends: dice.chance(0.3),
            reuse: dice.sometimes(0.1, 0.0, 0.3),
            tracks: Vec::new(),
        }
    }

    /// Shows a person on a camera, with the crops of a pass that is moved to begin at `start`.
    fn show(&mut self, person: usize, camera: usize, pass: &Pass, start: f64, dice: &mut Dice) {
        let (look, light) = (self.optics.person(person), self.optics.light(camera, dice));
        let crops = if self.snapshots {
            &pass.crops[pass.crops.len() / 2..][..1]
        } else {
            &pass.crops
        };
        let time = |seconds: f64| start + seconds - pass.start();
        let shot = |(seconds, change): &(f64, Vec<f32>)| {
            let embedding = self.optics.see(&look, change, &light, dice);
            Shot::new(person, camera, time(*seconds), embedding, light.quality)
        };
        let shots = crops.iter().map(shot).collect();
        self.tracks.push((camera, start, time(pass.end()), shots));
    }

    fn finish(mut self, dice: &mut Dice) -> Vec<Shot> {
        self.tracks.sort_by(|a, b| {
            (a.0, a.1)
                .partial_cmp(&(b.0, b.1))
                .expect("times are numbers")
        });
        let (mut all, mut id, mut free_from) = (Vec::new(), 0, 0.0);
        for (_, start, end, mut shots) in self.tracks {
            id += usize::from(start <= free_from || !dice.chance(self.reuse));
            free_from = end;
            if let Some(last) = shots.last_mut() {
                last.crop.end = self.ends;
            }
            all.extend(shots.into_iter().map(|shot| shot.tracked(id, None)));
        }
        all
    }
}

/// Some of a recording's people on some of its cameras, at their real times or crowded together.
fn recorded(people: &People, dice: &mut Dice) -> Vec<Shot> {
    let mut producer = Producer::draw(people, people.cameras.len(), 0.5, dice);
    let (everyone, off) = (people.all.len(), dice.sometimes(0.3, 0.2, 0.7));
    let count = if dice.chance(0.3) {
        everyone
    } else {
        dice.count(everyone.div_ceil(20), everyone)
    };
    let on = Vec::from_iter(people.cameras.iter().map(|_| !dice.chance(off)));
    let skew = dice.sometimes(0.3, 0.0, 20.0);
    let clocks = Vec::from_iter(
        people
            .cameras
            .iter()
            .map(|_| f64::from(skew * dice.normal())),
    );
    let (squeeze, passing) = (
        dice.sometimes(0.2, 0.5, 0.97),
        dice.sometimes(0.25, 0.2, 0.9),
    );
    for person in people.draw(count, everyone, dice) {
        let mut passes = &people.all[person].passes[..];
        if dice.chance(passing) {
            passes = std::slice::from_ref(dice.pick(passes));
        }
        let earlier = f64::from(squeeze) * passes[0].start();
        for pass in passes.iter().filter(|pass| on[pass.camera]) {
            producer.show(
                person,
                pass.camera,
                pass,
                pass.start() - earlier + clocks[pass.camera],
                dice,
            );
        }
    }
    producer.finish(dice)
}

/// Regulars take real walks at invented times, and each visitor comes once.
fn day(people: &People, dice: &mut Dice) -> Vec<Shot> {
    let mut producer = Producer::draw(people, people.cameras.len(), 0.65, dice);
    let regulars = if dice.chance(0.6) {
        dice.count(1, 8)
    } else {
        dice.count(8, 60)
    };
    let visitors = (regulars as f32 * dice.sometimes(0.9, 0.5, 4.0)) as usize;
    let (seconds, longest) = (3600.0 * dice.scale(1.0, 14.0), dice.count(1, 5));
    let among = *dice.pick(&[80, 80, 300]);
    let regulars = people.draw(regulars, among, dice);
    for &person in &regulars {
        let mut walks = Vec::new();
        for run in people.all[person]
            .passes
            .chunk_by(|a, b| b.start() - a.end() < 120.0)
        {
            walks.extend(run.chunks(longest));
        }
        dice.shuffle(&mut walks);
        let slot = seconds / walks.len() as f32;
        for (number, walk) in walks.into_iter().enumerate() {
            let start = number as f32 * slot + dice.between(0.0, (slot - 300.0).max(1.0));
            take(&mut producer, person, walk, start, dice);
        }
    }
    for person in people.draw(visitors, people.all.len(), dice) {
        let passes = &people.all[person].passes;
        let soon = passes
            .iter()
            .take_while(|pass| pass.start() - passes[0].start() < 300.0);
        let walk = &passes[..soon.count().min(1 + dice.below(longest + 1))];
        if !regulars.contains(&person) {
            take(
                &mut producer,
                person,
                walk,
                dice.between(0.0, seconds),
                dice,
            );
        }
    }
    producer.finish(dice)
}

fn take(producer: &mut Producer, person: usize, walk: &[Pass], start: f32, dice: &mut Dice) {
    for pass in walk {
        let start = f64::from(start) + pass.start() - walk[0].start();
        producer.show(person, pass.camera, pass, start, dice);
    }
}

/// People walk between invented cameras, and some keep coming back. Once a person's own passes are
/// used up, their crops change as someone else's did.
fn invented(people: &People, dice: &mut Dice) -> Vec<Shot> {
    let cameras = dice.count(1, 12);
    let mut producer = Producer::draw(people, cameras, 0.1, dice);
    let most = if dice.chance(0.35) {
        5
    } else {
        people.all.len()
    };
    let count = dice.count(1, most);
    let regulars = (dice.sometimes(0.7, 0.0, 1.0) + 1.0 / count as f32).min(30.0 / count as f32);
    let visits = dice.count(3, (600 / count).clamp(4, 200));
    let seconds = (count as f32 * dice.scale(2.0, 600.0))
        .max(visits as f32 * dice.scale(30.0, 1500.0))
        .min(40_000.0);
    let (goes_on, vagueness) = (dice.between(0.1, 0.8), dice.scale(0.1, 1.0));
    let mut link = |_| (dice.below(cameras), dice.scale(3.0, 120.0));
    let links = Vec::from_iter((0..cameras).map(|_| [0; 3].map(&mut link)));
    for person in people.draw(count, people.all.len(), dice) {
        let mut own = Vec::from_iter(&people.all[person].passes);
        dice.shuffle(&mut own);
        let visits = if dice.chance(regulars) {
            1 + dice.below(visits)
        } else {
            1
        };
        let mut time = 0.0;
        for visit in 0..visits {
            time = f32::max(
                time + 5.0,
                seconds * (visit as f32 + dice.between(0.0, 1.0)) / visits as f32,
            );
            let mut camera = dice.below(cameras);
            loop {
                let mut pass = own.pop().unwrap_or_else(|| people.any_pass(dice)).clone();
                pass.crops.truncate(dice.count(2, 8));
                producer.show(person, camera, &pass, f64::from(time), dice);
                let &(next, transit) = dice.pick(&links[camera]);
                time += (pass.end() - pass.start()) as f32
                    + transit * (vagueness * dice.normal()).exp();
                camera = next;
                if !dice.chance(goes_on) {
                    break;
                }
            }
        }
    }
    producer.finish(dice)
}
