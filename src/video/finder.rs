//! Finding the people in each frame of one camera, with as little of the detector as will do.

use super::mask::Mask;
use super::motion::Motion;
use super::regions::Sizes;
use super::tracker::Tracker;
use super::{Frame, VideoError};
use crate::network::{Detection, Detector};

/// Once nothing has moved for this many seconds, the detector runs only at this interval. Until then,
/// someone may be moving too slowly to be noticed.
const QUIET_SECONDS: f64 = 10.0;
const REUSE_SECONDS: f64 = 1.0;
/// While regions are in use, the whole frame is looked at this often too. That finds someone near
/// the camera, whom a region would cut.
const WHOLE_SECONDS: f64 = 2.0;

pub struct Finder {
    motion: Motion,
    /// What the detector last found, and when.
    latest: (Vec<Detection>, f64),
    /// When it last saw the whole frame.
    saw_whole: f64,
    /// When something last moved.
    moved: f64,
}

impl Finder {
    /// For frames of this size.
    pub fn new(size: (u32, u32), mask: &Mask) -> Self {
        Self {
            motion: Motion::new(size, mask),
            latest: (Vec::new(), f64::MIN),
            saw_whole: f64::MIN,
            moved: f64::MIN,
        }
    }

    /// The boxes in a frame, and whether the detector was run for them.
    pub fn find(
        &mut self,
        detector: &Detector,
        frame: &Frame,
        tracker: &Tracker,
    ) -> Result<(&[Detection], bool), VideoError> {
        let (now, mut activities) = (frame.seconds, self.motion.changes(&frame.pixels));
        if activities.is_empty() && tracker.is_empty() {
            return Ok((&[], false));
        }
        if !activities.is_empty() {
            self.moved = now;
        }
        // A new track must be confirmed by a second look.
        if now - self.moved >= QUIET_SECONDS
            && !tracker.has_unconfirmed()
            && now - self.latest.1 < REUSE_SECONDS
        {
            return Ok((&self.latest.0, false));
        }
        self.motion.accept();
        activities.extend(tracker.areas());
        let sizes = Sizes {
            frame: frame.pixels.dimensions(),
            input: detector.input_size(),
        };
        let mut regions = sizes.regions(&activities);
        if !regions.contains(&sizes.whole()) && now - self.saw_whole >= WHOLE_SECONDS {
            regions.push(sizes.whole());
        }
        if regions.contains(&sizes.whole()) {
            self.saw_whole = now;
        }
        self.latest = (detector.detect(&frame.pixels, &regions)?, now);
        Ok((&self.latest.0, true))
    }
}
