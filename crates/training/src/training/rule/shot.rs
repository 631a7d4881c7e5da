//! One crop of a drawn site.

use crate::domain::{BoundingBox, Observation, Quality, Timestamp};

/// A crop, and who it shows.
pub struct Shot {
    pub person: usize,
    pub crop: Observation,
}

impl Shot {
    pub fn new(
        person: usize,
        camera: usize,
        seconds: f64,
        embedding: Vec<f32>,
        quality: Quality,
    ) -> Self {
        let time = Timestamp::from_millis(1_700_000_000_000 + (1000.0 * seconds) as i64);
        let camera = camera.to_string().parse().expect("a number is a name");
        let mut crop = Observation::new(camera, time, embedding.into());
        crop.quality = quality;
        Self { person, crop }
    }

    pub fn tracked(mut self, track: usize, position: Option<BoundingBox>) -> Self {
        (self.crop.track, self.crop.position) = (track.to_string().parse().ok(), position);
        self
    }
}
