//! What the committer tells the quality monitor, and saves of it.

use super::Committer;
use crate::domain::Observation;
use crate::pipeline::lock;
use crate::pipeline::quality::position_name;

impl Committer {
    pub(super) fn watch_crop(&self, crop: &Observation, delay: Option<f64>) {
        let mut monitor = lock(&self.shared.monitor);
        monitor.see_crop(&crop.camera, crop.time, &crop.embedding);
        if let Some(delay) = delay {
            monitor.see_delay(&crop.camera, self.times.now, delay);
        }
    }

    pub(super) fn collect_reviews(&mut self) {
        for review in self.matcher.take_reviews() {
            lock(&self.shared.monitor).see_review(&review);
            if let Some(probability) = review.link.filter(|_| self.learns()) {
                (self.commit.learning.probabilities).push((review.key, probability));
            }
        }
    }

    /// A refusal makes no commit of its own, so these wait for the next.
    pub(super) fn save_refusals(&self) {
        let positions = self.shared.board.posts().take_changed_refusals();
        lock(&self.shared.deferred).positions.extend(positions);
    }

    pub(super) fn save_quality(&mut self) {
        for (camera, counts) in lock(&self.shared.monitor).take_changes() {
            self.commit.positions.insert(position_name(&camera), counts);
        }
    }
}
