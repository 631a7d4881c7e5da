//! Where a box is going: a Kalman filter at constant velocity, on each of its centre's x and y, its
//! width and its height. It goes by seconds, not frames, so dropped frames cost only certainty.
//!
//! Noise is in heights of the box, so that near and far people are alike.

use crate::network::Area;

/// The measurement noise: the standard deviation of a detector's box. It is ByteTrack's figure.
const MEASURED: f32 = 0.05;
/// The speed of someone first seen, in heights a second: they may be walking any way, and grow or
/// shrink far more slowly.
const FIRST_SPEED: [f32; 4] = [1.0, 1.0, 0.1, 0.1];
/// The process noise: the standard deviation that those speeds gain in a second.
const WANDER: [f32; 4] = [0.4, 0.4, 0.05, 0.05];

/// One coordinate and its speed, with their covariance.
#[derive(Debug, Clone, Copy)]
struct Axis {
    value: f32,
    speed: f32,
    value_variance: f32,
    covariance: f32,
    speed_variance: f32,
}

impl Axis {
    /// `noise` is the variance that the speed gains in a second.
    fn advance(&mut self, seconds: f32, noise: f32) {
        self.value += self.speed * seconds;
        self.value_variance += seconds * (2.0 * self.covariance + seconds * self.speed_variance)
            + noise * seconds.powi(3) / 3.0;
        self.covariance += seconds * self.speed_variance + noise * seconds.powi(2) / 2.0;
        self.speed_variance += noise * seconds;
    }

    fn correct(&mut self, measured: f32, variance: f32) {
        let (miss, total) = (measured - self.value, self.value_variance + variance);
        let (value_gain, speed_gain) = (self.value_variance / total, self.covariance / total);
        self.value += value_gain * miss;
        self.speed += speed_gain * miss;
        self.speed_variance -= speed_gain * self.covariance;
        self.covariance *= 1.0 - value_gain;
        self.value_variance *= 1.0 - value_gain;
    }
}

#[derive(Debug, Clone)]
pub struct KalmanFilter {
    axes: [Axis; 4],
    /// Of the latest box measured.
    height: f32,
}

impl KalmanFilter {
    pub fn new(area: Area) -> Self {
        let (values, height) = (area.centre_and_size(), area.height());
        let axes = std::array::from_fn(|place| Axis {
            value: values[place],
            speed: 0.0,
            value_variance: (MEASURED * height).powi(2),
            covariance: 0.0,
            speed_variance: (FIRST_SPEED[place] * height).powi(2),
        });
        Self { axes, height }
    }

    pub fn advance(&mut self, seconds: f32) {
        for (axis, wander) in self.axes.iter_mut().zip(WANDER) {
            axis.advance(seconds, (wander * self.height).powi(2));
        }
    }

    pub fn correct(&mut self, area: Area) {
        self.height = area.height();
        for (axis, measured) in self.axes.iter_mut().zip(area.centre_and_size()) {
            axis.correct(measured, (MEASURED * self.height).powi(2));
        }
    }

    pub fn area(&self) -> Area {
        Area::around(self.axes.map(|axis| axis.value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_walk_is_foreseen_from_uneven_and_noisy_boxes() {
        let at = |seconds: f32, off: f32| Area::around([80.0 * seconds + off, 200.0, 40.0, 100.0]);
        let (mut filter, mut now) = (KalmanFilter::new(at(0.0, 0.0)), 0.0);
        for (step, off) in [(0.1, 2.0), (0.3, -2.0), (0.05, 1.0), (0.2, -1.0)].repeat(3) {
            now += step;
            filter.advance(step);
            filter.correct(at(now, off));
        }
        filter.advance(1.0);
        assert!(filter.area().overlap(at(now + 1.0, 0.0)) > 0.8);
    }
}
