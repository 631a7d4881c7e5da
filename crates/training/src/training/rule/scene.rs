//! The people of a drawn video: where they walk, and what a box around one of them shows.
//!
//! The walks are invented. A person's look moves between their own real crops, and is mixed with
//! that of whatever hides them.

use super::lens::Lens;
use super::optics::{Light, Optics};
use super::people::mean_of;
use super::rng::Rng;
use crate::identity::Spot;
use crate::identity::vector::{add_scaled, scale};

/// The frame is this many units wide and high.
const FRAME: [f32; 2] = [1000.0, 600.0];
const BACKGROUND_REACH: f32 = 200.0;
/// An average person is this many metres tall.
const STATURE: f32 = 1.7;

pub type Point = [f32; 2];

/// One person's stay before one camera.
pub struct Walk {
    pub person: usize,
    pub camera: usize,
    /// Where they are at some times. They walk straight between those.
    pub points: Vec<(f32, Point)>,
    pub look: Vec<f32>,
    pub light: Light,
    /// How they look at even times, less their usual look.
    pub poses: Vec<Vec<f32>>,
    pub pose_seconds: f32,
    /// When, and for how long, the box shows something that has no box of its own; and its look.
    pub lapses: Vec<(f32, f32, Vec<f32>)>,
    /// When someone who has had no box takes this one over, and who.
    pub successor: Option<(f32, usize)>,
    pub track: Option<usize>,
    /// The tracker has lost them until this time; it follows them twice until that one.
    pub lost_until: f32,
    pub double: Option<(usize, f32)>,
    /// Whether they overlapped someone in the last frame.
    pub crossing: bool,
    /// Their height, as a share of the average.
    pub stature: f32,
    /// The share of their height that the box has, while something hides the rest.
    pub upper_part: Option<f32>,
}

/// What is the same throughout one site.
pub struct Scene<'a> {
    pub optics: Optics<'a>,
    /// The height of a box at the top of the frame, and how much more that is at the bottom.
    pub height: f32,
    pub perspective: f32,
    /// How much looks change from pose to pose, and from frame to frame.
    pub posing: f32,
    pub flicker: f32,
    /// How much of a box's look comes from whatever fills it in front of its person.
    pub hiding: f32,
    /// Each camera's signs and posts: where they stand and what they look like.
    pub obstacles: Vec<Vec<(Point, Vec<f32>)>>,
    /// Some places, and what the background adds to a box near each.
    pub backgrounds: Vec<(Point, Vec<f32>)>,
    /// If there are any, all cameras look at one floor through these, and points are on that floor.
    pub lenses: Vec<Lens>,
}

pub fn anywhere(rng: &mut Rng) -> Point {
    FRAME.map(|size| rng.between(0.0, size))
}

fn at_edge(rng: &mut Rng) -> Point {
    [*rng.pick(&[0.0, FRAME[0]]), rng.between(0.0, FRAME[1])]
}

pub fn mix(a: &[f32], b: &[f32], share: f32) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + share * (b - a)).collect()
}

impl Scene<'_> {
    fn spot(&self, [x, y]: Point) -> Spot {
        let height = self.height * (1.0 + self.perspective * y / FRAME[1]);
        // The larger people are, the less the floor is seen from above.
        let y = y * (80.0 / self.height).min(1.0);
        Spot {
            x,
            y,
            width: 0.4 * height,
            height,
        }
    }

    /// A point of the shared floor, in metres.
    fn metres(&self, point: Point) -> Point {
        point.map(|units| units * STATURE / self.spot([0.0, FRAME[1] / 2.0]).height)
    }

    /// Puts every camera around one floor.
    pub fn share_floor(&mut self, rng: &mut Rng) {
        let (floor, clock_error) = (self.metres(FRAME), rng.sometimes(0.3, 0.0, 3.0));
        let lenses = self
            .obstacles
            .iter()
            .map(|_| Lens::draw(floor, clock_error, rng));
        self.lenses = lenses.collect();
    }

    /// The box of someone at a point, if a camera sees that.
    pub fn view(&self, camera: usize, point: Point, stature: f32) -> Option<Spot> {
        match self.lenses.get(camera) {
            Some(lens) => lens.view(self.metres(point), stature * STATURE),
            None => Some(self.spot(point)),
        }
    }

    /// How far a box is covered by each of a camera's obstacles, with that obstacle's look.
    pub fn covered(&self, camera: usize, spot: Spot) -> impl Iterator<Item = (f32, &[f32])> {
        self.obstacles[camera]
            .iter()
            .filter_map(move |(place, look)| {
                Some((spot.overlap(self.view(camera, *place, 1.0)?), &look[..]))
            })
    }

    /// Each walk as every camera sees it.
    fn on_every_camera(&self, walks: Vec<Walk>, rng: &mut Rng) -> Vec<Walk> {
        let mut all = Vec::new();
        for walk in walks {
            let stature = 1.0 + 0.06 * rng.normal();
            for camera in 0..self.lenses.len() {
                let seen = self.walk(walk.person, camera, walk.points.clone(), rng);
                all.push(Walk { stature, ..seen });
            }
        }
        all
    }

    /// A way across the frame, with some turns and pauses.
    fn route(&self, camera: usize, start: f32, turns: usize, rng: &mut Rng) -> Vec<(f32, Point)> {
        let mut points = vec![(start, at_edge(rng))];
        let pace = rng.between(0.45, 0.9) * self.spot([0.0, 300.0]).height;
        for turn in (0..=turns).rev() {
            let ((time, from), obstacles) = (points[points.len() - 1], &self.obstacles[camera]);
            let to = match turn {
                0 => at_edge(rng),
                _ if !obstacles.is_empty() && rng.chance(0.3) => rng.pick(obstacles).0,
                _ => anywhere(rng),
            };
            let time = time + 1.0 + (to[0] - from[0]).hypot(to[1] - from[1]) / pace;
            points.push((time, to));
            if turn > 0 && rng.chance(0.3) {
                points.push((time + rng.scale(1.0, 12.0), to));
            }
        }
        points
    }

    fn walk(&self, person: usize, camera: usize, points: Vec<(f32, Point)>, rng: &mut Rng) -> Walk {
        let people = self.optics.people;
        // One real camera's crops stand for each camera here, so a person looks the same on return.
        let passes = &people.all[person].passes;
        let real = passes[camera % passes.len()].camera;
        let seen = passes.iter().filter(|pass| pass.camera == real);
        let own = Vec::from_iter(seen.flat_map(|pass| pass.crops.iter().map(|crop| &crop.1)));
        let (usual, pose_seconds) = (mean_of(own.iter().copied()), rng.between(1.5, 6.0));
        let drift = people.any_change(rng);
        let pose = |_| {
            let real = *rng.pick(&own);
            let mut pose = mix(&usual, real, 0.7 * self.posing);
            if self.posing == 0.0 {
                pose.fill(0.0);
            }
            add_scaled(&mut pose, 0.6 * self.posing, &people.any_change(rng));
            add_scaled(&mut pose, 0.5 * self.posing, &drift);
            pose
        };
        let (start, end) = (points[0].0, points[points.len() - 1].0);
        let poses = (0..((end - start) / pose_seconds) as usize + 2)
            .map(pose)
            .collect();
        // People are only partly in the frame as they come and go.
        let mut lapses = Vec::new();
        for middle in [start, end, rng.between(start, end), rng.between(start, end)] {
            let other = self.optics.person(rng.below(people.all.len()));
            lapses.extend(
                rng.chance(0.35)
                    .then(|| (middle, rng.scale(0.4, 4.0), other)),
            );
        }
        Walk {
            poses,
            lapses,
            look: self.optics.person(person),
            light: self.optics.light(camera, rng),
            person,
            camera,
            points,
            pose_seconds,
            successor: None,
            track: None,
            lost_until: f32::MIN,
            double: None,
            crossing: false,
            stature: 1.0,
            upper_part: None,
        }
    }

    pub fn walks(&self, seconds: f32, rng: &mut Rng) -> Vec<Walk> {
        let (people, cameras) = (self.optics.people, self.obstacles.len());
        let (returns, turns, company) = (
            rng.sometimes((seconds / 90.0).min(0.8), 0.2, 0.9),
            rng.count(1, if self.lenses.is_empty() { 5 } else { 14 }),
            rng.between(0.0, 0.4),
        );
        // A square that many cross once is as common a shared floor as a room in which a few stay.
        let (returns, turns, count) = match self.lenses.is_empty() {
            false if rng.chance(0.3) => (
                0.0,
                rng.count(1, 2),
                (seconds * rng.scale(0.15, 1.2)) as usize,
            ),
            false if rng.chance(0.45) => (1.0, turns, rng.count(3, 14)),
            _ => (returns, turns, rng.count(4, 60)),
        };
        let longest_absence = if returns < 1.0 { 60.0 } else { 20.0 };
        let mut walks = Vec::<Walk>::new();
        for person in people.draw(count, people.all.len(), rng) {
            let mut time = rng.between(-10.0, seconds * (1.0 - 0.7 * returns));
            let leader = walks.last().filter(|_| rng.chance(company));
            let mut beside = leader.map(|leader| {
                let aside = [rng.between(0.3, 0.7) * self.height, 30.0 * rng.normal()];
                let moved = |&(time, [x, y]): &(f32, Point)| (time, [x + aside[0], y + aside[1]]);
                (
                    leader.camera,
                    Vec::from_iter(leader.points.iter().map(moved)),
                )
            });
            while time < seconds {
                let (camera, points) = beside.take().unwrap_or_else(|| {
                    let camera = rng.below(cameras);
                    (camera, self.route(camera, time, rng.below(turns), rng))
                });
                time = points[points.len() - 1].0 + rng.scale(1.0, longest_absence);
                walks.push(self.walk(person, camera, points, rng));
                if !rng.chance(returns) {
                    break;
                }
            }
        }
        let mut takeovers = rng.sometimes(0.4, 0.0, 0.2);
        if !self.lenses.is_empty() {
            // No one can take over another's walk where a second camera sees them both.
            (walks, takeovers) = (self.on_every_camera(walks, rng), 0.0);
        }
        for place in 0..walks.len() {
            let (stranger, points) = (rng.below(people.all.len()), &walks[place].points);
            let time = rng.between(points[0].0, points[points.len() - 1].0);
            if rng.chance(takeovers) && walks.iter().all(|walk| walk.person != stranger) {
                walks[place].successor = Some((time, stranger));
            }
        }
        // A false alarm, which stands still throughout.
        let stranger = rng.below(people.all.len());
        if rng.chance(0.3) && walks.iter().all(|walk| walk.person != stranger) {
            let place = anywhere(rng);
            let mut still = self.walk(stranger, 0, vec![(0.0, place), (seconds, place)], rng);
            still.poses = vec![still.poses[0].clone(); still.poses.len()];
            still.lapses.clear();
            walks.push(still);
        }
        walks
    }

    /// What a box shows: its person in their present pose, behind any obstacle.
    pub fn embedding(&self, walk: &Walk, spot: Spot, time: f32, rng: &mut Rng) -> Vec<f32> {
        let phase = (time - walk.points[0].0) / walk.pose_seconds;
        let mut change = mix(
            &walk.poses[phase as usize],
            &walk.poses[phase as usize + 1],
            phase.fract(),
        );
        add_scaled(
            &mut change,
            self.flicker,
            &self.optics.people.any_change(rng),
        );
        let mut look = walk.look.clone();
        for (place, background) in &self.backgrounds {
            let apart = (spot.x - place[0]).hypot(spot.y - self.spot(*place).y) / BACKGROUND_REACH;
            add_scaled(&mut look, (-apart * apart).exp(), background);
        }
        for (middle, seconds, other) in &walk.lapses {
            let hidden =
                self.hiding * (1.5 - 3.0 * (time - middle).abs() / seconds).clamp(0.0, 1.0);
            look = mix(&look, other, hidden);
        }
        for (covered, obstacle) in self.covered(walk.camera, spot) {
            let hidden = self.hiding * covered;
            look = mix(&look, obstacle, hidden);
            scale(&mut change, 1.0 - hidden);
        }
        self.optics.see(&look, &change, &walk.light, rng)
    }
}

impl Walk {
    pub fn at(&self, time: f32) -> Option<Point> {
        let next = self.points.iter().position(|point| point.0 > time)?;
        let ((start, from), (end, to)) = (self.points[next.checked_sub(1)?], self.points[next]);
        Some(
            [0, 1]
                .map(|axis| from[axis] + (to[axis] - from[axis]) * (time - start) / (end - start)),
        )
    }
}
