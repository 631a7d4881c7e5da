//! Smooth histograms of transit times, from two minutes negative to two days.
//!
//! Bins are even in u = asinh(seconds / 4): seconds wide near zero, and a third of the time
//! itself far from it. Negative times are those of overlapping views and skewed clocks.

pub const BINS: usize = 48;
const UNIT_SECONDS: f32 = 4.0;
const LOWEST: f32 = -4.2;
const WIDTH: f32 = 0.33;
/// The standard deviation, in bins, over which each transit is spread.
const SPREAD: f32 = 0.8;

/// A transit's place among the bins.
#[derive(Debug, Clone, Copy)]
pub struct BinPosition {
    /// In bins: bin `i` is centred on `i`.
    position: f32,
    /// Bins a second there.
    pub slope: f32,
}

impl BinPosition {
    pub fn of(seconds: f32) -> Self {
        let x = seconds / UNIT_SECONDS;
        let hypotenuse = (1.0 + x * x).sqrt();
        let u = (x.abs() + hypotenuse).ln().copysign(x);
        Self {
            position: ((u - LOWEST) / WIDTH).clamp(0.0, (BINS - 1) as f32),
            slope: 1.0 / (WIDTH * UNIT_SECONDS * hypotenuse),
        }
    }

    /// The bin below it, and how far it is from there to the next.
    fn between(self) -> (usize, f32) {
        let low = (self.position as usize).min(BINS - 2);
        (low, self.position - low as f32)
    }
}

/// Counts that fade for months would become subnormal, and slow.
fn faded(count: f32, factor: f32) -> f32 {
    if count < 1e-12 { 0.0 } else { count * factor }
}

fn seconds_at(position: f32) -> f32 {
    UNIT_SECONDS * (LOWEST + WIDTH * position).sinh()
}

#[derive(Debug, Clone, PartialEq)]
pub struct Histogram {
    pub bins: Vec<f32>,
    pub total: f32,
}

impl Default for Histogram {
    fn default() -> Self {
        Self {
            bins: vec![0.0; BINS],
            total: 0.0,
        }
    }
}

impl Histogram {
    /// A histogram of total 1, whose bins are in proportion to `share` of their times in seconds.
    pub fn shaped(share: impl Fn(f32) -> f32) -> Self {
        let bins: Vec<f32> = (0..BINS).map(|bin| share(seconds_at(bin as f32))).collect();
        let mut shape = Self {
            total: bins.iter().sum(),
            bins,
        };
        shape.scale(shape.total.recip());
        shape
    }

    pub fn add(&mut self, place: BinPosition, count: f32) {
        let centre = place.position.round() as usize;
        let reach = centre.saturating_sub(2)..(centre + 3).min(BINS);
        let kernel = |bin: usize| (-0.5 * ((bin as f32 - place.position) / SPREAD).powi(2)).exp();
        let scale = count / reach.clone().map(kernel).sum::<f32>();
        for bin in reach {
            self.bins[bin] += scale * kernel(bin);
        }
        self.total += count;
    }

    /// A quicker [`Self::add`], for many transits. Call [`Self::smooth`] after the last.
    pub fn add_unsmoothed(&mut self, place: BinPosition, count: f32) {
        let (low, part) = place.between();
        self.bins[low] += count * (1.0 - part);
        self.bins[low + 1] += count * part;
        self.total += count;
    }

    /// Spreads each bin over its neighbours.
    pub fn smooth(&mut self) {
        const KERNEL: [f32; 5] = [0.1, 0.25, 0.3, 0.25, 0.1];
        let sharp = std::mem::replace(&mut self.bins, vec![0.0; BINS]);
        for (bin, count) in sharp.into_iter().enumerate().filter(|bin| bin.1 > 0.0) {
            for (step, share) in KERNEL.into_iter().enumerate() {
                self.bins[(bin + step).saturating_sub(2).min(BINS - 1)] += share * count;
            }
        }
    }

    /// For each bin, the share of the total that lies in it or above it.
    pub fn shares_above(mut self) -> Self {
        let mut above = 0.0;
        for bin in self.bins.iter_mut().rev() {
            above += *bin / self.total;
            *bin = above;
        }
        self
    }

    pub fn add_scaled(&mut self, other: &Self, factor: f32) {
        for (own, &count) in self.bins.iter_mut().zip(&other.bins) {
            *own += faded(count, factor);
        }
        self.total += faded(other.total, factor);
    }

    pub fn scale(&mut self, factor: f32) {
        self.bins
            .iter_mut()
            .for_each(|count| *count = faded(*count, factor));
        self.total = faded(self.total, factor);
    }

    /// The count a bin at this place.
    pub fn at(&self, place: BinPosition) -> f32 {
        let (low, part) = place.between();
        self.bins[low] * (1.0 - part) + self.bins[low + 1] * part
    }

    /// The count of transits shorter than this.
    pub fn below(&self, place: BinPosition) -> f32 {
        let edge = place.position + 0.5;
        let whole = edge as usize;
        self.bins[..whole].iter().sum::<f32>() + self.bins[whole] * edge.fract()
    }

    /// The seconds that this share of the transits stay under.
    pub fn quantile(&self, share: f32) -> f32 {
        let mut left = share * self.total;
        for (bin, &count) in self.bins.iter().enumerate() {
            if count > left {
                return seconds_at(bin as f32 - 0.5 + left / count);
            }
            left -= count;
        }
        seconds_at(BINS as f32 - 0.5)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transit_is_found_where_it_was_put() {
        for seconds in [-20.0, 0.0, 7.0, 300.0, 40_000.0] {
            let mut histogram = Histogram::default();
            histogram.add(BinPosition::of(seconds), 3.0);
            let median = histogram.quantile(0.5);
            assert!(
                (median - seconds).abs() < 0.1 + 0.02 * seconds.abs(),
                "{median}"
            );
            assert!((histogram.below(BinPosition::of(seconds)) - 1.5).abs() < 0.1);
        }
    }

    #[test]
    fn the_density_integrates_to_the_count() {
        let mut histogram = Histogram::default();
        histogram.add(BinPosition::of(25.0), 2.0);
        let density =
            |seconds| histogram.at(BinPosition::of(seconds)) * BinPosition::of(seconds).slope;
        let integral: f32 = (-200..2000)
            .map(|step| 0.1 * density(0.1 * step as f32))
            .sum();
        assert!((integral - 2.0).abs() < 0.01, "{integral}");
    }
}
