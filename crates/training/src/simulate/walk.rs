//! Who passes which camera when.
//!
//! The cameras stand at stops along one way through the site, and each link has its own usual
//! transit. A stop has one camera, except that a shared floor has two. A visit starts at either
//! end, or anywhere on a long way, and now and then skips a stop or turns round.
//!
//! One queue holds each walker's next pass and the crops of the passes under way.

use std::collections::BTreeMap;
use std::f32::consts::PI;
use std::sync::Arc;
use std::time::Duration;

use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use rand::{RngExt, SeedableRng};

use super::camera::{Camera, Shot};
use super::figure::Pose;
use super::floor::{Crossing, VIEWPOINTS};
use super::scenario::{Habits, Plan, Scenario};
use super::wardrobe::Look;
use super::{Rng, Stream, seeded_rng};
use crate::domain::{BoundingBox, CameraId, Timestamp, TrackId};

const SECONDS_BETWEEN_CROPS: f64 = 0.4;
const SKEW_SECONDS: f64 = 20.0;
/// The camera that the infrared and skewed scenarios afflict.
const ODD_CAMERA: usize = 1;
/// On a site with more cameras than this, visits start anywhere.
const SHORT_WAY: usize = 6;
/// The height of a box, in pixels, that is drawn at a camera's usual size.
const USUAL_BOX_HEIGHT: f32 = 150.0;
const JPEG_QUALITY: u8 = 88;

/// One crop, not yet drawn.
#[derive(Debug, Clone)]
pub struct SimulatedCrop {
    /// The camera that saw it.
    pub camera: CameraId,
    /// Capture time, by that camera's clock.
    pub time: Timestamp,
    /// The tracker's id, which counts up on each camera.
    pub track: Option<TrackId>,
    /// Where the person stands in the frame, if the camera says.
    pub position: Option<BoundingBox>,
    /// Who it really is, from 1.
    pub person: u64,
    /// Its place among the crops of its pass, from 0.
    pub number: usize,
    /// Whether it is the last crop of a track that has an id.
    pub end: bool,
    optics: Arc<Camera>,
    look: Arc<Look>,
    shot: Shot,
}

impl SimulatedCrop {
    /// The crop's pixels, about 50 by 135.
    pub fn picture(&self) -> RgbImage {
        self.optics.photograph(&self.look, &self.shot)
    }

    /// The crop as a camera would send it.
    pub fn jpeg(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY)
            .encode_image(&self.picture())
            .expect("a small picture encodes into memory");
        bytes
    }
}

impl Plan {
    /// Every crop of the run, in order of stated capture time.
    pub fn sightings(&self) -> impl Iterator<Item = SimulatedCrop> + Send + use<> {
        Sightings::new(self.clone())
    }
}

struct Walker {
    person: u64,
    look: Arc<Look>,
    rng: Rng,
    /// Time taken, against the usual.
    slowness: f64,
    stop: usize,
    inward: bool,
    passes_left: u32,
}

enum Due {
    Arrival { person: u64 },
    Pass(Walker),
    Crop(SimulatedCrop),
}

pub struct Sightings {
    plan: Plan,
    habits: Habits,
    cameras: Vec<Arc<Camera>>,
    tracks_seen: Vec<u64>,
    /// By milliseconds from the start, then by order of entry.
    queue: BTreeMap<(u64, u64), Due>,
    entries: u64,
}

impl Sightings {
    pub fn new(plan: Plan) -> Self {
        let habits = plan.scenario.habits();
        let camera = |(index, id): (usize, &CameraId)| {
            let rng = &mut seeded_rng(plan.seed, Stream::Camera, index as u64);
            Arc::new(Camera::new(id.clone(), index, habits.cast, rng))
        };
        let mut sightings = Self {
            cameras: plan.cameras.iter().enumerate().map(camera).collect(),
            tracks_seen: vec![0; plan.cameras.len()],
            queue: BTreeMap::new(),
            entries: 0,
            habits,
            plan,
        };
        if sightings.plan.people > 0 && !sightings.cameras.is_empty() {
            sightings.schedule(0.0, Due::Arrival { person: 1 });
        }
        sightings
    }

    fn schedule(&mut self, seconds: f64, due: Due) {
        self.entries += 1;
        let key = ((seconds * 1000.0) as u64, self.entries);
        self.queue.insert(key, due);
    }

    /// Starts one person's visit, and schedules the next arrival. Each falls at a random moment of
    /// its own time slot.
    fn arrive(&mut self, now: f64, person: u64) {
        if person < self.plan.people {
            let span = self.plan.duration.as_secs_f64() * self.habits.arrival_share;
            let moment: f64 = seeded_rng(self.plan.seed, Stream::Arrivals, person).random();
            let next = (person as f64 + moment) * span / self.plan.people as f64;
            self.schedule(next, Due::Arrival { person: person + 1 });
        }
        let mut rng = seeded_rng(self.plan.seed, Stream::Person, person);
        let walker = Walker {
            person,
            look: Arc::new(self.habits.wardrobe.dress(&mut rng)),
            slowness: rng.random_range(0.85..1.2),
            rng,
            stop: 0,
            inward: true,
            passes_left: 0,
        };
        self.start_visit(now, walker);
    }

    fn stops(&self) -> usize {
        self.cameras.len() - usize::from(self.plan.shares_a_floor())
    }

    fn start_visit(&mut self, when: f64, mut walker: Walker) {
        let count = self.stops();
        walker.inward = walker.rng.random_bool(0.7);
        walker.stop = match (count > SHORT_WAY, walker.inward) {
            (true, _) => walker.rng.random_range(0..count),
            (false, true) => 0,
            (false, false) => count - 1,
        };
        walker.passes_left = (walker.rng).random_range(self.habits.passes_per_visit.clone());
        self.schedule(when, Due::Pass(walker));
    }

    /// Books the crops of one pass, and returns when it is over.
    fn pass(&mut self, start: f64, walker: &mut Walker) -> f64 {
        if self.plan.shares_a_floor() && walker.stop == 0 {
            return self.cross_floor(start, walker);
        }
        let index = walker.stop + usize::from(self.plan.shares_a_floor());
        let scenario = self.plan.scenario;
        let optics = self.cameras[index].clone();
        let rng = &mut walker.rng;
        let crops = rng.random_range(self.habits.crops_per_track.clone());
        let lost_after = (scenario == Scenario::Broken && rng.random_bool(0.6))
            .then(|| rng.random_range(1..crops - 2));
        let heading = optics.heading + PI * f32::from(!walker.inward);
        let heading = heading + rng.random_range(-0.3..0.3);
        let (stride, place) = (rng.random_range(0.0..PI), rng.random_range(-2.0..2.0));
        let exposure = rng.random_range(0.92..1.08);
        let skewed = scenario == Scenario::Skewed && index == ODD_CAMERA;
        let infrared = scenario == Scenario::Infrared
            && index == ODD_CAMERA
            && start * 2.0 >= self.plan.duration.as_secs_f64();

        let mut now = start;
        self.tracks_seen[index] += 1;
        for crop in 0..crops {
            let progress = crop as f32 / crops as f32 - 0.5;
            let stated = now + if skewed { SKEW_SECONDS } else { 0.0 };
            let track = (scenario != Scenario::Untracked).then(|| {
                let number = self.tracks_seen[index].to_string();
                number.parse().expect("a number is a track id")
            });
            let sighting = SimulatedCrop {
                camera: optics.id.clone(),
                time: self.plan.start + Duration::from_millis((stated * 1000.0) as u64),
                end: track.is_some() && (crop + 1 == crops || lost_after == Some(crop)),
                track,
                position: None,
                number: crop as usize,
                person: walker.person,
                optics: optics.clone(),
                look: walker.look.clone(),
                shot: Shot {
                    pose: Pose {
                        heading: heading + rng.random_range(-0.15..0.15),
                        stride: stride + crop as f32 * 2.3,
                    },
                    place: place + 2.0 * progress * heading.sin(),
                    nearness: 1.0 + 0.25 * progress * heading.cos(),
                    exposure: exposure + rng.random_range(-0.03..0.03),
                    infrared,
                    rng: Rng::from_rng(rng),
                },
            };
            self.schedule(stated, Due::Crop(sighting));
            now += SECONDS_BETWEEN_CROPS * rng.random_range(0.9..1.1);
            if lost_after == Some(crop) {
                self.tracks_seen[index] += 1;
                now += rng.random_range(0.5..2.5);
            }
        }
        now
    }

    /// Books both cameras' crops of a walk across the shared floor, and returns when it is over.
    fn cross_floor(&mut self, start: f64, walker: &mut Walker) -> f64 {
        let rng = &mut walker.rng;
        let way = Crossing::new(walker.inward, walker.slowness, rng);
        // Those who are quicker are taller.
        let height = 1.72 / walker.slowness.sqrt();
        for (index, viewpoint) in VIEWPOINTS.iter().enumerate() {
            // The cameras do not take their frames at the same instants.
            let phase = rng.random_range(0.0..SECONDS_BETWEEN_CROPS);
            let frames = (0..).map(|frame| phase + f64::from(frame) * SECONDS_BETWEEN_CROPS);
            let seen: Vec<_> = (frames.take_while(|&seconds| seconds < way.seconds))
                .filter_map(|seconds| Some((seconds, viewpoint.see(&way, seconds, height, rng)?)))
                .collect();
            self.tracks_seen[index] += 1;
            let track = self.tracks_seen[index].to_string().parse().ok();
            let (optics, exposure) = (self.cameras[index].clone(), rng.random_range(0.92..1.08));
            for (crop, (seconds, view)) in seen.iter().enumerate() {
                let now = start + seconds;
                let sighting = SimulatedCrop {
                    camera: optics.id.clone(),
                    time: self.plan.start + Duration::from_millis((now * 1000.0) as u64),
                    end: crop + 1 == seen.len(),
                    track: track.clone(),
                    position: Some(view.position),
                    number: crop,
                    person: walker.person,
                    optics: optics.clone(),
                    look: walker.look.clone(),
                    shot: Shot {
                        pose: Pose {
                            heading: view.heading,
                            stride: crop as f32 * 2.3,
                        },
                        place: view.position.x as f32 / USUAL_BOX_HEIGHT,
                        nearness: view.position.h as f32 / USUAL_BOX_HEIGHT,
                        exposure,
                        infrared: false,
                        rng: Rng::from_rng(rng),
                    },
                };
                self.schedule(now, Due::Crop(sighting));
            }
        }
        start + way.seconds
    }

    /// Books the walker's next pass, if there is to be one.
    fn move_on(&mut self, now: f64, mut walker: Walker) {
        let rng = &mut walker.rng;
        walker.passes_left -= 1;
        let steps = if rng.random_bool(0.08) { 2 } else { 1 };
        let ahead = walker
            .stop
            .checked_add_signed(if walker.inward { steps } else { -steps })
            .filter(|stop| *stop < self.stops());
        let turns = rng.random_bool(self.habits.turn_chance) || self.stops() == 1;
        let seconds = match ahead {
            _ if walker.passes_left > 0 && turns => {
                walker.inward = !walker.inward;
                rng.random_range(8.0..60.0)
            }
            Some(next) if walker.passes_left > 0 => {
                let links = walker.stop.min(next)..walker.stop.max(next);
                let usual: f64 = links.map(|link| self.usual_transit(link)).sum();
                let dawdles = rng.random_bool(0.06);
                walker.stop = next;
                usual
                    * walker.slowness
                    * rng.random_range(if dawdles { 1.5..4.0 } else { 0.9..1.1 })
            }
            _ => {
                if rng.random_bool(self.habits.return_chance) {
                    let absence = rng.random_range(self.habits.absence.clone());
                    self.start_visit(now + absence, walker);
                }
                return;
            }
        };
        self.schedule(now + seconds, Due::Pass(walker));
    }

    /// Seconds from this stop to the next. The first link is short, so that a demo soon has a
    /// match to show.
    fn usual_transit(&self, link: usize) -> f64 {
        let seconds = if link == 0 { 3.0..4.0 } else { 5.0..12.0 };
        seeded_rng(self.plan.seed, Stream::Link, link as u64).random_range(seconds)
    }
}

impl Iterator for Sightings {
    type Item = SimulatedCrop;

    fn next(&mut self) -> Option<SimulatedCrop> {
        loop {
            let ((millis, _), due) = self.queue.pop_first()?;
            let now = millis as f64 / 1000.0;
            match due {
                Due::Crop(sighting) => return Some(sighting),
                Due::Arrival { person } => self.arrive(now, person),
                Due::Pass(_) if now > self.plan.duration.as_secs_f64() => {}
                Due::Pass(mut walker) => {
                    let over = self.pass(now, &mut walker);
                    self.move_on(over, walker);
                }
            }
        }
    }
}
