//! A drawn tracker, with the faults of a real one.

use super::rng::Rng;
use super::scene::Walk;

/// The chances of a tracker's faults.
pub struct Faults {
    /// At each crossing.
    pub swap: f32,
    pub lose_hidden: f32,
    /// In each second.
    pub lose: f32,
    pub double: f32,
    /// For each new track.
    pub reuse: f32,
}

pub struct Tracker {
    pub faults: Faults,
    pub ids: usize,
    /// The ids of tracks that have ended lately, by camera.
    pub free: Vec<(usize, usize)>,
}

impl Tracker {
    pub fn new_id(&mut self, camera: usize, rng: &mut Rng) -> usize {
        let free = self.free.iter().rposition(|free| free.0 == camera);
        if let Some(place) = free.filter(|_| rng.chance(self.faults.reuse)) {
            return self.free.remove(place).1;
        }
        self.ids += 1;
        self.ids
    }

    /// Moves one walk's track on by a frame. `front` is the walk that overlaps it from nearer by.
    pub fn follow(
        &mut self,
        walks: &mut [Walk],
        place: usize,
        front: Option<usize>,
        [time, step]: [f32; 2],
        rng: &mut Rng,
    ) {
        let meets = front.filter(|_| !walks[place].crossing);
        if let Some(front) = meets.filter(|_| rng.chance(self.faults.swap)) {
            let taken = walks[front].track.take();
            let given = std::mem::replace(&mut walks[place].track, taken);
            walks[front].track = given.filter(|_| rng.chance(0.7));
        }
        let walk = &mut walks[place];
        walk.crossing = front.is_some();
        if rng
            .chance(self.faults.lose * step + self.faults.lose_hidden * f32::from(meets.is_some()))
        {
            walk.lost_until = time + rng.scale(0.2, 5.0);
            walk.track = walk.track.filter(|_| rng.chance(0.35));
        }
        if rng.chance(self.faults.double * step) {
            walk.double = Some((self.new_id(walk.camera, rng), time + rng.scale(0.2, 3.0)));
        }
        // The second box may be the one that goes on.
        if let Some((double, _)) = walk.double.take_if(|double| double.1 < time)
            && rng.chance(0.5)
        {
            walk.track = Some(double);
        }
    }
}
