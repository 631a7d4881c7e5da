//! Draws a few minutes of video, as a detector and a tracker would give them.

use super::optics::Optics;
use super::people::People;
use super::rng::Rng;
use super::scene::{Scene, Walk, anywhere, mix};
use super::shot::Shot;
use super::tracker::{Faults, Tracker};
use crate::domain::BoundingBox;
use crate::identity::Spot;
use crate::identity::vector::scale;

/// A site has at most this many crops from each camera that shares a floor, or else in all.
const MAX_SHOTS_A_VIEW: usize = 3000;
const MAX_SHOTS: usize = 6000;
/// A box that is covered by more than this share may lose its lower part.
const HIDES_FEET: f32 = 0.3;

/// How a site's detector and tracker behave.
struct VideoProducer {
    tracker: Tracker,
    /// Whether it gives positions, and track ids.
    placed: bool,
    named: bool,
    /// The noise in a box, in its heights: from frame to frame, and as the person walks.
    jitter: f32,
    sway: f32,
    /// It does not see someone who is covered by more than this share.
    unseen: f32,
    /// The probability that it boxes only the upper part of someone whose feet are hidden.
    partial: f32,
    /// Such a box's share of the width is its share of the height to this power.
    narrowing: f32,
}

/// One to three cameras that share no floor.
pub fn draw(people: &People, rng: &mut Rng) -> Vec<Shot> {
    let (cameras, seconds, step) = (
        rng.count(1, 3),
        rng.scale(15.0, 240.0),
        rng.scale(0.12, 0.6),
    );
    let scene = draw_scene(people, cameras, rng);
    let producer = VideoProducer::draw(rng);
    producer.film(&scene, [seconds, step], MAX_SHOTS, rng)
}

/// Two to five cameras around one floor.
pub fn draw_overlapping(people: &People, rng: &mut Rng) -> Vec<Shot> {
    let (cameras, seconds, step) = (
        rng.count(2, 5),
        rng.scale(60.0, 400.0),
        rng.scale(0.15, 0.6),
    );
    let mut scene = draw_scene(people, cameras, rng);
    scene.height = rng.scale(50.0, 160.0);
    scene.share_floor(rng);
    scene.flicker = rng.scale(0.2, 1.8);
    scene.posing = rng.scale(0.1, 1.4);
    if rng.chance(0.3) {
        scene.backgrounds.clear();
    }
    if rng.chance(0.2) {
        // One real set of poses would still tell people apart.
        scene.posing = rng.sometimes(0.5, 0.0, 0.4);
        scene.optics.dress_alike();
    }
    let producer = VideoProducer {
        placed: rng.chance(0.6),
        named: rng.chance(0.97),
        sway: rng.between(0.0, 0.04),
        partial: rng.sometimes(0.75, 0.1, 0.7),
        narrowing: rng.between(0.2, 1.1),
        ..VideoProducer::draw(rng)
    };
    producer.film(&scene, [seconds, step], cameras * MAX_SHOTS_A_VIEW, rng)
}

fn draw_scene<'a>(people: &'a People, cameras: usize, rng: &mut Rng) -> Scene<'a> {
    let optics = Optics::draw(people, cameras, rng.chance(0.35), rng);
    let mut obstacles = |_| {
        let obstacle = |rng: &mut Rng| (anywhere(rng), optics.person(rng.below(people.all.len())));
        (0..rng.below(4)).map(|_| obstacle(rng)).collect()
    };
    let (obstacles, busy) = (
        (0..cameras).map(&mut obstacles).collect(),
        rng.between(0.0, 0.7),
    );
    let background = |_| {
        let mut look = rng.pick(&people.all).mean.clone();
        scale(&mut look, busy);
        (anywhere(rng), look)
    };
    Scene {
        backgrounds: (0..6).map(background).collect(),
        obstacles,
        height: rng.scale(60.0, 300.0),
        perspective: rng.between(0.1, 1.0),
        posing: rng.between(0.5, 1.4),
        flicker: rng.between(0.3, 0.9),
        hiding: rng.between(0.55, 0.95),
        optics,
        lenses: Vec::new(),
    }
}

impl VideoProducer {
    fn draw(rng: &mut Rng) -> Self {
        let faulty = rng.sometimes(0.85, 0.2, 1.0);
        let faults = Faults {
            swap: rng.between(0.0, 0.7) * faulty,
            lose_hidden: rng.between(0.0, 0.6) * faulty,
            lose: rng.between(0.0, 0.08) * faulty,
            double: rng.between(0.0, 0.03) * faulty,
            reuse: rng.sometimes(0.5, 0.0, 0.4) * faulty,
        };

        let (placed, named, jitter) = (rng.chance(0.65), rng.chance(0.85), rng.between(0.0, 0.03));
        // A detector does not see someone who is all but hidden, though a person marking boxes does.
        let unseen = rng.between(0.5, 0.85);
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
        rng: &mut Rng,
    ) -> Vec<Shot> {
        let (mut walks, mut shots, mut time) = (scene.walks(seconds, rng), Vec::new(), 0.0);
        while time < seconds && shots.len() < most {
            for (place, spot, seen) in self.detect(scene, &mut walks, [time, step], rng) {
                let walk = &mut walks[place];
                if time < walk.lost_until {
                    continue;
                }
                let track = *walk
                    .track
                    .get_or_insert_with(|| self.tracker.new_id(walk.camera, rng));
                let double = walk.double.filter(|_| self.named).map(|(id, _)| id);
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
                        .then(|| self.boxed(spot, time + place as f32, rng));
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
        rng: &mut Rng,
    ) -> Vec<(usize, Spot, Vec<f32>)> {
        let mut present = Vec::new();
        for (place, walk) in walks.iter_mut().enumerate() {
            if let Some((_, person)) = walk.successor.take_if(|&mut (from, _)| from < time) {
                (walk.person, walk.look) = (person, scene.optics.person(person));
            }
            match walk
                .at(time)
                .and_then(|point| scene.view(walk.camera, point, walk.stature))
            {
                Some(spot) => present.push((place, spot, scene.embedding(walk, spot, time, rng))),
                None => self
                    .tracker
                    .free
                    .extend(walk.track.take().map(|id| (walk.camera, id))),
            }
        }
        let mut shown = Vec::new();
        for (place, spot, own) in &present {
            let nearer = present.iter().filter(|(other, their_spot, _)| {
                walks[*other].camera == walks[*place].camera && their_spot.y > spot.y
            });
            let front = nearer
                .map(|other| (other, other.1.overlap(*spot)))
                .max_by(|a, b| a.1.total_cmp(&b.1));
            let crossing = front
                .filter(|&(_, hidden)| hidden > 0.4)
                .map(|(other, _)| other.0);
            self.tracker
                .follow(walks, *place, crossing, [time, step], rng);
            let seen = front.map_or(own.clone(), |(front, hidden)| {
                mix(own, &front.2, scene.hiding * hidden)
            });
            let (walk, hidden) = (&mut walks[*place], front.map_or(0.0, |(_, hidden)| hidden));
            let obstacles = scene.covered(walk.camera, *spot).map(|(share, _)| share);
            let part = self.visible_part(walk, *spot, obstacles.fold(hidden, f32::max), rng);
            if hidden < self.unseen || part != *spot {
                shown.push((*place, part, seen));
            }
        }
        shown
    }

    /// The box that the detector gives someone who is covered by this share.
    fn visible_part(&self, walk: &mut Walk, spot: Spot, covered: f32, rng: &mut Rng) -> Spot {
        if covered < HIDES_FEET || self.partial == 0.0 {
            walk.upper_part = None;
            return spot;
        }
        let share = *walk
            .upper_part
            .get_or_insert_with(|| 1.0 - rng.sometimes(self.partial, 0.1, 0.75));
        // A tracker often takes a head for someone else.
        if share < 0.6 && rng.chance(0.1) {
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
    fn boxed(&self, spot: Spot, phase: f32, rng: &mut Rng) -> BoundingBox {
        let [across, down] =
            [1.3, 0.9].map(|rate: f32| self.sway * spot.height * (rate * phase).sin());
        let values = [
            spot.x - spot.width / 2.0 + across,
            spot.y - spot.height / 2.0,
            spot.width,
            spot.height + down,
        ];
        let [x, y, w, h] = values.map(|value| value + self.jitter * spot.height * rng.normal());
        BoundingBox {
            x: x as i32,
            y: y as i32,
            w: w as u32,
            h: h as u32,
        }
    }
}
