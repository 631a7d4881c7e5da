//! How long people stayed. Only sums by class of length are kept, so a quantile is interpolated.
//!
//! A missed link cuts a stay short. The people of such stays are shared out among the longer ones, from
//! the shortest up (Efron's form of Kaplan and Meier's estimator). Such a person was seen again, so they
//! also stayed for the time between two sightings, which is taken to be the median of what was seen.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calendar::{Calendar, Classes};
use super::{Count, Heading, Period, tenths};
use crate::domain::Timestamp;

/// The least seconds of each class. Stores hold these, so they must not change.
const CLASSES: [u32; 40] = [
    0, 2, 5, 10, 15, 20, 30, 45, 60, 80, 100, 120, 150, 180, 240, 300, 360, 480, 600, 750, 900,
    1200, 1500, 1800, 2400, 3000, 3600, 4500, 5400, 7200, 9000, 10_800, 14_400, 18_000, 21_600,
    28_800, 36_000, 43_200, 64_800, 86_400,
];
/// The same for each bar of the histogram.
const BARS: [u32; 12] = [0, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14_400];
/// A stay that was cut short is taken to have lasted at most this many times as long, plus these seconds.
/// Otherwise a visitor would be given the hours of the staff.
const LONGEST_FACTOR: f64 = 4.0;
const LONGEST_SECONDS: f64 = 1800.0;

pub fn class_of(seconds: f64) -> u32 {
    let class = CLASSES
        .into_iter()
        .rfind(|&least| f64::from(least) <= seconds);
    class.unwrap_or(0)
}

/// Lengths of stay, each in the period in which it began. On the whole site a stay lasts from first
/// sighting to last. On a camera or in an area, it is the time actually spent there.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Dwell {
    #[serde(flatten)]
    pub(super) heading: Heading,
    pub(super) total: Lengths,
    pub(super) periods: Vec<Period<Lengths>>,
    histogram: Vec<Bar>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Lengths {
    pub identities: u32,
    pub people: f64,
    /// Null, as are the next two, where there was no one.
    pub median_seconds: Option<u32>,
    pub mean_seconds: Option<u32>,
    /// Nine in ten stayed no longer.
    pub p90_seconds: Option<u32>,
    /// The sum of the stays, as far as they were seen.
    pub total_seconds: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Bar {
    from_seconds: u32,
    /// Null for the last.
    to_seconds: Option<u32>,
    people: f64,
}

/// Some quarters together.
struct Spread {
    sum: Count,
    /// The shortest first.
    classes: Vec<Class>,
}

struct Class {
    least_seconds: u32,
    mean_seconds: f64,
    /// Those whose whole stay was of this length.
    people: f64,
}

impl Class {
    /// Interpolates within the class. Its stays are assumed to be uniform around their mean, as
    /// widely as its bounds allow.
    fn quantile(&self, share: f64) -> f64 {
        let next = CLASSES.into_iter().find(|&next| next > self.least_seconds);
        let above = next.map_or(0.0, |next| f64::from(next) - self.mean_seconds);
        let room = above.min(self.mean_seconds - f64::from(self.least_seconds));
        // With one person there is no spread.
        let room = room * (1.0 - 1.0 / self.people.max(1.0));
        self.mean_seconds + room * (2.0 * share - 1.0)
    }
}

impl Spread {
    fn of(quarters: Vec<&Classes>) -> Self {
        let (mut sum, mut counts) = (Count::default(), Classes::new());
        for (&class, &count) in quarters.into_iter().flatten() {
            *counts.entry(class).or_default() += count;
            sum += count;
        }
        counts.retain(|_, count| count.people > 0.0);
        let class = |(&least_seconds, count): (&u32, &Count)| Class {
            least_seconds,
            mean_seconds: count.seconds / count.people,
            people: count.people,
        };
        let classes = counts.iter().map(class).collect();
        let mut spread = Self { sum, classes };
        let unseen = spread.quantile(0.5).unwrap_or(0.0);
        for (place, count) in counts.values().enumerate() {
            spread.lengthen(place, count.partial / count.people, unseen);
        }
        spread
    }

    /// Moves a part of one class to longer classes, in proportion to their people. Those classes
    /// are at least `unseen` seconds longer, if there are any.
    fn lengthen(&mut self, place: usize, part: f64, unseen: f64) {
        let (own, longer) = self.classes[place..]
            .split_first_mut()
            .expect("it is a class");
        let most = LONGEST_FACTOR * own.mean_seconds + LONGEST_SECONDS;
        let possible = longer.partition_point(|class| class.mean_seconds <= most);
        let too_short =
            longer.partition_point(|class| class.mean_seconds < own.mean_seconds + unseen);
        let longer = &mut longer[too_short.min(possible.saturating_sub(1))..possible];
        let (moved, people) = (
            part * own.people,
            longer.iter().map(|class| class.people).sum::<f64>(),
        );
        if people > 0.0 {
            own.people -= moved;
            longer
                .iter_mut()
                .for_each(|class| class.people += moved * class.people / people);
        }
    }

    fn quantile(&self, share: f64) -> Option<f64> {
        let mut below = share * self.sum.people;
        for class in &self.classes {
            if below < class.people {
                return Some(class.quantile(below / class.people));
            }
            below -= class.people;
        }
        None
    }

    /// The mean stay of the middle person's worth of people. So with an even number of stays, it lies
    /// halfway between the middle two.
    fn median(&self) -> Option<f64> {
        let middle = self.sum.people / 2.0;
        let (mut below, mut people, mut seconds) = (0.0, 0.0, 0.0);
        for class in &self.classes {
            let from = (middle - 0.5 - below).max(0.0);
            let to = (middle + 0.5 - below).min(class.people);
            if from < to {
                people += to - from;
                seconds += (to - from) * class.quantile(from.midpoint(to) / class.people);
            }
            below += class.people;
        }
        (people > 0.0).then(|| seconds / people)
    }

    fn lengths(&self) -> Lengths {
        let seconds = self
            .classes
            .iter()
            .map(|class| class.people * class.mean_seconds);
        let mean = seconds
            .reduce(|a, b| a + b)
            .map(|all| all / self.sum.people);
        // A period may hold no more than the small chance of a wrong link.
        let anyone = self.sum.identities > 0 || self.sum.people >= 0.5;
        let whole = |seconds: Option<f64>| {
            seconds
                .filter(|_| anyone)
                .map(|seconds| seconds.round() as u32)
        };
        Lengths {
            identities: self.sum.identities,
            people: tenths(self.sum.people),
            median_seconds: whole(self.median()),
            mean_seconds: whole(mean),
            p90_seconds: whole(self.quantile(0.9)),
            total_seconds: self.sum.seconds.round() as u64,
        }
    }

    fn histogram(&self) -> Vec<Bar> {
        let bars = BARS.into_iter().enumerate().map(|(place, from_seconds)| {
            let to_seconds = BARS.get(place + 1).copied();
            let bar = from_seconds..to_seconds.unwrap_or(u32::MAX);
            let within = self
                .classes
                .iter()
                .filter(|class| bar.contains(&class.least_seconds));
            let people = tenths(within.fold(0.0, |sum, class| sum + class.people));
            Bar {
                from_seconds,
                to_seconds,
                people,
            }
        });
        bars.collect()
    }
}

impl Dwell {
    pub(super) fn new(
        heading: Heading,
        calendar: &Calendar,
        stays: &BTreeMap<Timestamp, Classes>,
    ) -> Self {
        let all = Spread::of(stays.values().collect());
        Self {
            heading,
            total: all.lengths(),
            periods: calendar.periods(stays, |quarters| Spread::of(quarters).lengths()),
            histogram: all.histogram(),
        }
    }
}
