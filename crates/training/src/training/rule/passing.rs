//! Draws sites that people pass through, as at a station, or go in and later out, as at a shop.
//!
//! Tracks are real passes on their own cameras, so the likenesses are as hard as the data set's.

use super::people::{Pass, People, Person};
use super::producer::Producer;
use super::rng::Rng;
use super::shot::Shot;

/// A tracker that sends many crops sends one this often, and breaks its track this often.
const STEP_SECONDS: f64 = 0.4;
const BREAK_CHANCE: f32 = 0.02;

/// How people come to a site, and move between its cameras.
struct Traffic {
    people: usize,
    /// The mean seconds between two arrivals.
    interval: f32,
    /// The most cameras that see one person, and the probability that a camera misses someone.
    cameras: usize,
    missed: f32,
    /// Whether everyone passes the cameras in the same order.
    one_way: bool,
    /// The least and the most seconds between two cameras.
    transit: (f32, f32),
    /// Where a tracker sends many crops, the most seconds that someone is in view.
    in_view: Option<f32>,
    returns: Option<Returns>,
}

/// People come back after a while, as out of a shop. Until the first one does, the site looks like one
/// where no one will.
struct Returns {
    /// The share of people who do, and how often they pass in all.
    share: f32,
    trips: usize,
    /// The usual seconds away, and the standard deviation of their logarithm.
    after: f32,
    vagueness: f32,
    /// Whether they come back the way that they went.
    backwards: bool,
}

/// Up to a few hours of a site.
pub fn draw(people: &People, rng: &mut Rng) -> Vec<Shot> {
    let producer = Producer::draw(people, people.cameras.len(), 0.65, rng);
    let mut traffic = Traffic::draw(rng.count(40, 500), rng.scale(1.0, 100.0), rng);
    if rng.chance(0.1) {
        traffic.interval = rng.scale(0.3, 1.0);
    }
    if people.has_long_passes() && rng.chance(0.6) {
        traffic.people = rng.count(10, 200);
        traffic.returns = Some(Returns {
            share: rng.between(0.3, 1.5),
            trips: *rng.pick(&[2, 2, 2, 3, 4]),
            after: rng.scale(120.0, 1500.0),
            vagueness: rng.scale(0.05, 0.8),
            backwards: rng.chance(0.6),
        });
    }
    if people.has_long_passes() && rng.chance(0.35) {
        traffic.in_view = Some(rng.scale(4.0, 20.0));
        traffic.people = traffic.people.min(150);
    }
    traffic.walk(people, producer, rng)
}

/// The first few people that a new site sees. Its tracker may have restarted, and used its ids again.
pub fn draw_first_minutes(people: &People, rng: &mut Rng) -> Vec<Shot> {
    let mut producer = Producer::draw(people, people.cameras.len(), 0.7, rng);
    producer.reuse = rng.sometimes(0.4, 0.3, 1.0);
    let count = rng.count(3, 30);
    Traffic::draw(count, rng.scale(5.0, 120.0), rng).walk(people, producer, rng)
}

/// An hour of 200 people, who each pass this many cameras, with the embeddings as they are.
pub fn standard(people: &People, cameras: usize, rng: &mut Rng) -> Vec<Shot> {
    let traffic = Traffic {
        people: 200,
        interval: 18.0,
        cameras,
        missed: 0.0,
        one_way: false,
        transit: (10.0, 300.0),
        in_view: None,
        returns: None,
    };
    traffic.walk(people, Producer::plain(people, rng), rng)
}

impl Traffic {
    fn draw(people: usize, interval: f32, rng: &mut Rng) -> Self {
        let longest = rng.scale(15.0, 600.0);
        Self {
            people,
            interval,
            cameras: *rng.pick(&[1, 2, 2, 3, 6]),
            missed: rng.sometimes(0.5, 0.0, 0.9).powi(2),
            one_way: rng.chance(0.3),
            transit: (longest * rng.scale(0.02, 0.7), longest),
            in_view: None,
            returns: None,
        }
    }

    fn walk(&self, people: &People, mut producer: Producer, rng: &mut Rng) -> Vec<Shot> {
        let cameras = self.choose_cameras(people, rng);
        let seconds = self.interval * self.people as f32;
        let everyone = people.draw(people.all.len(), people.all.len(), rng);
        let route = |person: usize| {
            (
                person,
                self.route(&people.all[person].passes, &cameras, rng),
            )
        };
        let routes = everyone.into_iter().map(route);
        let routes = Vec::from_iter(
            routes
                .filter(|(_, route)| !route.is_empty())
                .take(self.people),
        );
        for (person, mut route) in routes {
            let (mut time, mut used) = (f64::from(rng.between(0.0, seconds)), Vec::new());
            for _ in 0..self.trips(rng) {
                for &camera in &route {
                    let pass = fresh_pass(people, person, camera, &mut used, rng);
                    let pieces = match self.in_view {
                        Some(seconds) => lengthened(&people.all[person], camera, seconds, rng),
                        None => vec![pass.clone()],
                    };
                    for piece in pieces {
                        producer.show(person, camera, &piece, time, rng);
                        time += piece.end() - piece.start() + STEP_SECONDS;
                    }
                    time += f64::from(rng.between(self.transit.0, self.transit.1));
                }
                if let Some(returns) = &self.returns {
                    time += f64::from(returns.after * (returns.vagueness * rng.normal()).exp());
                    if returns.backwards {
                        route.reverse();
                    }
                }
            }
        }
        producer.finish(rng)
    }

    /// Cameras that did see one person. A set may have others, which share few people with these.
    fn choose_cameras(&self, people: &People, rng: &mut Rng) -> Vec<usize> {
        let passes = &rng.pick(&people.all).passes;
        let mut cameras = Vec::from_iter(passes.iter().map(|pass| pass.camera));
        cameras.sort_unstable();
        cameras.dedup();
        rng.shuffle(&mut cameras);
        cameras.truncate(self.cameras);
        cameras
    }

    fn trips(&self, rng: &mut Rng) -> usize {
        match &self.returns {
            Some(returns) if rng.chance(returns.share) => returns.trips,
            _ => 1,
        }
    }

    /// Those of the cameras that see a person, in order.
    fn route(&self, passes: &[Pass], cameras: &[usize], rng: &mut Rng) -> Vec<usize> {
        let mut route = cameras.to_vec();
        route.retain(|&camera| {
            passes.iter().any(|pass| pass.camera == camera) && !rng.chance(self.missed)
        });
        if !self.one_way {
            rng.shuffle(&mut route);
        }
        route
    }
}

/// One of a person's passes on a camera that is not yet `used`. If there is none, their crops change as
/// someone else's did.
fn fresh_pass<'a>(
    people: &'a People,
    person: usize,
    camera: usize,
    used: &mut Vec<usize>,
    rng: &mut Rng,
) -> &'a Pass {
    let passes = &people.all[person].passes;
    let is_fresh = |place: &usize| passes[*place].camera == camera && !used.contains(place);
    let fresh = Vec::from_iter((0..passes.len()).filter(is_fresh));
    if fresh.is_empty() {
        return people.any_pass(rng);
    }
    let place = *rng.pick(&fresh);
    used.push(place);
    &passes[place]
}

/// A long pass made of all of someone's crops on one camera, in the pieces that a tracker gives.
fn lengthened(person: &Person, camera: usize, most_seconds: f32, rng: &mut Rng) -> Vec<Pass> {
    let passes = person.passes.iter().filter(|pass| pass.camera == camera);
    let changes = Vec::from_iter(passes.flat_map(|pass| &pass.crops).map(|crop| &crop.1));
    let steps = (f64::from(most_seconds * rng.between(0.3, 1.0)) / STEP_SECONDS) as usize;
    let crop = |step: usize| (step as f64 * STEP_SECONDS, rng.pick(&changes).to_vec());
    let crops = Vec::from_iter((0..steps).map(crop));
    let pieces = crops.chunk_by(|_, _| !rng.chance(BREAK_CHANCE));
    pieces
        .map(|crops| Pass {
            camera,
            crops: crops.to_vec(),
        })
        .collect()
}
