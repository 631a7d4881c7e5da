//! Which parts of a frame the detector looks at.
//!
//! A detector shrinks what it is given to a few hundred pixels, so a small person in a large frame
//! vanishes. It is therefore given only the regions where something moves or someone is tracked.

use crate::network::Area;

/// A frame or a region may be shrunk by this much at no loss. PETS is shrunk by 1.85.
const HARMLESS_SHRINKING: f32 = 2.2;
/// A region is at least this many times the detector's input each way, so that people have context.
const LEAST_SHRINKING: f32 = 1.5;
/// A region may also be shrunk until the smallest activity in it is this many pixels high.
const LEAST_HEIGHT: f32 = 40.0;
/// Each activity has a margin of this share of its height, since only part of a person may have moved.
const MARGIN: f32 = 0.4;
/// This bounds the cost of a frame.
const MAX_REGIONS: usize = 2;
/// More separate activities than this are rain, or a change of light.
const MAX_ACTIVITIES: usize = 96;
/// A region that needs this share of the whole frame's shrinking gains nothing.
const NO_GAIN: f32 = 0.8;

/// The sizes of a frame and of the detector's input.
#[derive(Debug, Clone, Copy)]
pub struct Sizes {
    pub frame: (u32, u32),
    pub input: (u32, u32),
}

#[derive(Clone, Copy)]
struct Cluster {
    area: Area,
    least_height: f32,
}

impl Cluster {
    fn joined(self, other: Self) -> Self {
        Self {
            area: self.area.union(other.area),
            least_height: self.least_height.min(other.least_height),
        }
    }
}

impl Sizes {
    pub fn whole(self) -> Area {
        Area::of_size(self.frame)
    }

    fn shrinking(self, area: Area) -> f32 {
        (area.width() / self.input.0 as f32).max(area.height() / self.input.1 as f32)
    }

    /// Whether the detector can be given the whole frame at no loss.
    pub fn is_small(self) -> bool {
        self.shrinking(self.whole()) <= HARMLESS_SHRINKING
    }

    /// The regions that cover some activities.
    pub fn regions(self, activities: &[Area]) -> Vec<Area> {
        if self.is_small() || activities.len() > MAX_ACTIVITIES {
            return vec![self.whole()];
        }
        let cluster = |activity: &Area| Cluster {
            area: activity.widened(MARGIN * activity.height()),
            least_height: activity.height(),
        };
        let mut clusters = Vec::from_iter(activities.iter().map(cluster));
        while let Some((first, second)) = self.pair_to_join(&clusters) {
            let removed = clusters.swap_remove(second);
            clusters[first] = clusters[first].joined(removed);
        }
        let regions = Vec::from_iter(clusters.iter().map(|cluster| self.fitted(cluster.area)));
        let gains =
            |&region: &Area| self.shrinking(region) < NO_GAIN * self.shrinking(self.whole());
        if regions.iter().all(gains) {
            regions
        } else {
            vec![self.whole()]
        }
    }

    /// The two clusters that need the least shrinking together, if they may or must be joined.
    fn pair_to_join(self, clusters: &[Cluster]) -> Option<(usize, usize)> {
        let pairs =
            (0..clusters.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        let joined = |(first, second): (usize, usize)| clusters[first].joined(clusters[second]);
        let shrinking = |pair| self.shrinking(joined(pair).area);
        let best = pairs.min_by(|&a, &b| shrinking(a).total_cmp(&shrinking(b)))?;
        let allowed = HARMLESS_SHRINKING.max(joined(best).least_height / LEAST_HEIGHT);
        (clusters.len() > MAX_REGIONS || shrinking(best) <= allowed).then_some(best)
    }

    /// Grows an area to a region's least size, and moves it into the frame, in whole pixels.
    fn fitted(self, area: Area) -> Area {
        let span = |middle: f32, length: f32, input: u32, frame: u32| {
            let length = length
                .max(LEAST_SHRINKING * input as f32)
                .min(frame as f32)
                .floor();
            let start = (middle - length / 2.0)
                .clamp(0.0, frame as f32 - length)
                .floor();
            (start, start + length)
        };
        let [x, y, width, height] = area.centre_and_size();
        let (left, right) = span(x, width, self.input.0, self.frame.0);
        let (top, bottom) = span(y, height, self.input.1, self.frame.1);
        Area {
            left,
            top,
            right,
            bottom,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn regions(frame: (u32, u32), people: &[[f32; 3]]) -> Vec<Area> {
        let people = people
            .iter()
            .map(|&[x, y, height]| Area::around([x, y, 0.4 * height, height]));
        let (people, input) = (Vec::from_iter(people), (416, 416));
        let regions = Sizes { frame, input }.regions(&people);
        let is_covered = |person: &Area| {
            regions
                .iter()
                .any(|&region| person.covered_by(region) > 0.99)
        };
        assert!(people.iter().all(is_covered), "{regions:?}");
        regions
    }

    #[test]
    fn small_people_get_regions_of_their_own_and_large_ones_share() {
        let full_hd = (1920, 1080);
        let widths =
            |people| Vec::from_iter(regions(full_hd, people).iter().map(|region| region.width()));
        assert_eq!(
            widths(&[[100.0, 100.0, 80.0], [300.0, 200.0, 80.0]]),
            [624.0]
        );
        assert_eq!(
            widths(&[[100.0, 100.0, 80.0], [1800.0, 900.0, 80.0]]),
            [624.0; 2]
        );
        assert_eq!(
            widths(&[[200.0, 500.0, 400.0], [1700.0, 500.0, 400.0]]),
            [1920.0]
        );
    }

    #[test]
    fn a_small_frame_is_taken_whole_and_a_crowd_costs_two_regions_at_most() {
        assert_eq!(
            regions((768, 576), &[[99.0, 99.0, 80.0]]),
            [Area::of_size((768, 576))]
        );
        let crowd = Vec::from_iter((1..30).map(|n| [120.0 * n as f32, 70.0 * n as f32, 80.0]));
        assert_eq!(regions((3840, 2160), &crowd).len(), MAX_REGIONS);
    }
}
