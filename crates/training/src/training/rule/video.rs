//! Draws a few minutes of video, as a detector and a tracker would give them.

use super::dice::Dice;
use super::optics::Optics;
use super::people::People;
use super::scene::{Scene, Walk, anywhere, mix};
use super::shot::Shot;
use super::tracker::{Faults, Tracker};
use crate::domain::BoundingBox;
use crate::identity::Spot;
use crate::identity::vector::scale;

/// A site has at most so many crops from each camera that shares a floor, or else in all.
const MAX_SHOTS_A_VIEW: usize = 3000;
const MAX_SHOTS: usize = 6000;
/// A box that is covered by more than this share may lose its lower part.
const HIDES_FEET: f32 = 0.3;

/// How a site's detector and tracker behave.
struct Producer {
    tracker: Tracker,
    /// Whether it gives positions, and track ids.
    placed: bool,
    named: bool,
    /// The noise in a box, in its heights: from frame to frame, and as the person walks.
    jitter: f32,
    sway: f32,
    /// It does not see someone who is covered by more than this share.
    unseen: f32,
    /// The chance that it boxes only the upper part of someone whose feet are hidden.
    partial: f32,
    /// Such a box's share of the width is its share of the height to this power.
    narrowing: f32,
}

/// One to three cameras that share no floor.
pub fn draw(people: &People, dice: &mut Dice) -> Vec<Shot> {
    let (cameras, seconds, step) = (
        dice.count(1, 3),
        dice.scale(15.0, 240.0),
        dice.scale(0.12, 0.6),
    );
    let scene = draw_scene(people, cameras, dice);
    let producer = Producer::draw(dice);
    producer.film(&scene, [seconds, step], MAX_SHOTS, dice)
}

/// Two to five cameras around one floor.
pub fn draw_overlapping(people: &People, dice: &mut Dice) -> Vec<Shot> {
    let (cameras, seconds, step) = (
        dice.count(2, 5),
        dice.scale(60.0, 400.0),
        dice.scale(0.15, 0.6),
    );
    let mut scene = draw_scene(people, cameras, dice);
    scene.height = dice.scale(50.0, 160.0);
    scene.share_floor(dice);
    scene.flicker = dice.scale(0.2, 1.8);
    scene.posing = dice.scale(0.1, 1.4);
    if dice.chance(0.3) {
        scene.backgrounds.clear();
    }
    if dice.chance(0.2) {
        // One real set of poses would still tell people apart.
        scene.posing = dice.sometimes(0.5, 0.0, 0.4);
        scene.optics.dress_alike();
    }
    let producer = Producer {
        placed: dice.chance(0.6),
        named: dice.chance(0.97),
        sway: dice.between(0.0, 0.04),
        partial: dice.sometimes(0.75, 0.1, 0.7),
        narrowing: dice.between(0.2, 1.1),
        ..Producer::draw(dice)
    };
    producer.film(&scene, [seconds, step], cameras * MAX_SHOTS_A_VIEW, dice)
}

fn draw_scene<'a>(people: &'a People, cameras: usize, dice: &mut Dice) -> Scene<'a> {
    let optics = Optics::draw(people, cameras, dice.chance(0.35), dice);
    let mut obstacles = |_| {
        let obstacle =
            |dice: &mut Dice| (anywhere(dice), optics.person(dice.below(people.all.len())));
        (0..dice.below(4)).map(|_| obstacle(dice)).collect()
    };
    let (obstacles, busy) = (
        (0..cameras).map(&mut obstacles).collect(),
        dice.between(0.0, 0.7),
    );
    let background = |_| {
        let mut look = dice.pick(&people.all).mean.clone();
        scale(&mut look, busy);
        (anywhere(dice), look)
    };
    Scene {
        backgrounds: (0..6).map(background).collect(),
        obstacles,
        height: dice.scale(60.0, 300.0),
        perspective: dice.between(0.1, 1.0),
        posing: dice.between(0.5, 1.4),
        flicker: dice.between(0.3, 0.9),
        hiding: dice.between(0.55, 0.95),
        optics,
        lenses: Vec::new(),
    }
}

impl Producer {
    fn draw(dice: &mut Dice) -> Self {
        let faulty = dice.sometimes(0.85, 0.2, 1.0);
        let faults = Faults {
            swap: dice.between(0.0, 0.7) * faulty,
            lose_hidden: dice.between(0.0, 0.6) * faulty,
            lose: dice.between(0.0, 0.08) * faulty,
            double: dice.between(0.0, 0.03) * faulty,
            reuse: dice.sometimes(0.5, 0.0, 0.4) * faulty,
        };

        let (placed, named, jitter) = (
            dice.chance(0.65),
            dice.chance(0.85),
            dice.between(0.0, 0.03),
        );
        // A detector does not see someone who is all but hidden, though a person marking boxes does.
        let unseen = dice.between(0.5, 0.85);
        Self {
            tracker: Tracker {
                faults,
                ids: 0,
                free: Vec::new(),
            },
            placed,
            named,
            jitter,
            sway: 0.0,
            unseen: if faulty == 0.0 { f32::INFINITY } else { unseen },
            partial: 0.0,
            narrowing: 0.0,
        }
    }

    /// Takes a frame every `step` seconds.
    fn film(
        mut self,
        scene: &Scene,
        [seconds, step]: [f32; 2],
        most: usize,
        dice: &mut Dice,
    ) -> Vec<Shot> {
        let (mut walks, mut shots, mut time) = (scene.walks(seconds, dice), Vec::new(), 0.0);
        while time < seconds && shots.len() < most {
            for (place, spot, seen) in self.detect(scene, &mut walks, [time, step], dice) {
                let walk = &mut walks[place];
                if time < walk.lost_until {
                    continue;
                }
                let track = *walk
                    .track
                    .get_or_insert_with(|| self.tracker.new_id(walk.camera, dice));
                let double = walk.double.filter(|_| self.named).map(|it| it.0);
                let clock = scene.lenses.get(walk.camera).map_or(0.0, |lens| lens.clock);
                for track in [Some(track), double].into_iter().flatten() {
                    let shot = Shot::new(
                        walk.person,
                        walk.camera,
                        f64::from(time + clock),
                        seen.clone(),
                        walk.light.quality,
                    );
                    let position = self
                        .placed
                        .then(|| self.boxed(spot, time + place as f32, dice));
                    let mut shot = shot.tracked(track, position);
                    shot.crop.track = shot.crop.track.filter(|_| self.named);
                    shots.push(shot);
                }
            }
            time += step;
        }
        shots
    }

    /// The walks that are seen in one frame, each with its box and what that shows.
    fn detect(
        &mut self,
        scene: &Scene,
        walks: &mut [Walk],
        [time, step]: [f32; 2],
        dice: &mut Dice,
    ) -> Vec<(usize, Spot, Vec<f32>)> {
        let mut present = Vec::new();
        for (place, walk) in walks.iter_mut().enumerate() {
            if let Some((_, person)) = walk.successor.take_if(|it| it.0 < time) {
                (walk.person, walk.look) = (person, scene.optics.person(person));
            }
            match walk
                .at(time)
                .and_then(|point| scene.view(walk.camera, point, walk.stature))
            {
                Some(spot) => present.push((place, spot, scene.embedding(walk, spot, time, dice))),
                None => self
                    .tracker
                    .free
                    .extend(walk.track.take().map(|id| (walk.camera, id))),
            }
        }
        let mut shown = Vec::new();
        for (place, spot, own) in &present {
            let nearer = present
                .iter()
                .filter(|it| walks[it.0].camera == walks[*place].camera && it.1.y > spot.y);
            let front = nearer
                .map(|it| (it, it.1.overlap(*spot)))
                .max_by(|a, b| a.1.total_cmp(&b.1));
            let crossing = front.filter(|it| it.1 > 0.4).map(|it| it.0.0);
            self.tracker
                .follow(walks, *place, crossing, [time, step], dice);
            let seen = front.map_or(own.clone(), |(front, hidden)| {
                mix(own, &front.2, scene.hiding * hidden)
            });
            let (walk, hidden) = (&mut walks[*place], front.map_or(0.0, |it| it.1));
            let obstacles = scene.covered(walk.camera, *spot).map(|it| it.0);
            let part = self.visible_part(walk, *spot, obstacles.fold(hidden, f32::max), dice);
            if hidden < self.unseen || part != *spot {
                shown.push((*place, part, seen));
            }
        }
        shown
    }

    /// The box that the detector gives someone who is covered by this share.
    fn visible_part(&self, walk: &mut Walk, spot: Spot, covered: f32, dice: &mut Dice) -> Spot {
        if covered < HIDES_FEET || self.partial == 0.0 {
            walk.upper_part = None;
            return spot;
        }
        let share = *walk
            .upper_part
            .get_or_insert_with(|| 1.0 - dice.sometimes(self.partial, 0.1, 0.75));
        // A tracker often takes a head for someone else.
        if share < 0.6 && dice.chance(0.1) {
            walk.track = None;
        }
        Spot {
            y: spot.y - (1.0 - share) * spot.height / 2.0,
            width: spot.width * share.powf(self.narrowing),
            height: spot.height * share,
            ..spot
        }
    }

    /// `phase` is a time that differs from walk to walk.
    fn boxed(&self, spot: Spot, phase: f32, dice: &mut Dice) -> BoundingBox {
        let [across, down] =
            [1.3, 0.9].map(|rate: f32| self.sway * spot.height * (rate * phase).sin());
        let values = [
            spot.x - spot.width / 2.0 + across,
            spot.y - spot.height / 2.0,
            spot.width,
            spot.height + down,
        ];
        let [x, y, w, h] = values.map(|value| value + self.jitter * spot.height * dice.normal());
        BoundingBox {
            x: x as i32,
            y: y as i32,
            w: w as u32,
            h: h as u32,
        }
    }
}
