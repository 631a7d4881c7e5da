//! The items that wait for their outcome, and what is counted for each.

use std::collections::VecDeque;
use std::sync::Arc;

use super::camera_clocks::{CameraClocks, Dating};
use super::odd_ids::OddId;
use crate::config::Config;
use crate::domain::{CameraId, CropRef, Flag, Quality, Timestamp};
use crate::engine::{Content, Item};
use crate::pipeline::board::Counters;
use crate::pipeline::job::Arrival;
use crate::pipeline::thinning::Thinned;
use crate::pipeline::{Outcome, Rejection, Shared, host_time};

struct Unanswered {
    arrival: Arrival,
    camera: CameraId,
    /// `None` if the item was no crop. The reference is kept only for a refusal.
    crop: Option<(CropRef, Quality)>,
}

impl Unanswered {
    fn count(&self, outcome: &Outcome, counters: &mut Counters, now: Timestamp) {
        let Some((crop, quality)) = &self.crop else {
            return;
        };
        let (arrival, tally) = (&self.arrival, counters.camera(&self.camera));
        tally.delay_seconds = arrival.delay.or(tally.delay_seconds);
        match outcome {
            Ok(accepted) if accepted.repeat => tally.repeated += 1,
            Ok(_) => {
                tally.accepted += 1;
                tally.colourless += u64::from(quality.has(Flag::Colourless));
                tally.redated += u64::from(arrival.redated);
                tally.thinned += u64::from(arrival.thinned.is_some());
                tally.thinned_for_overload += u64::from(arrival.thinned == Some(Thinned::Overload));
                tally.last_crop = Some(now);
                tally.note_latest(true, 1);
            }
            Err(Rejection::Unfinished) => {}
            Err(rejection) => counters.refuse(&self.camera, crop, rejection, 1),
        }
    }

    /// What it says of its camera's clock, if anything.
    fn dating(&self, outcome: &Outcome) -> Option<Dating> {
        match (outcome, &self.crop) {
            (Err(Rejection::TooLate { .. }), _) => Some(Dating::TooLate),
            (Ok(_), Some(_)) if self.arrival.redated => Some(Dating::Ahead),
            (Ok(_), Some(_)) => Some(Dating::Timely),
            _ => None,
        }
    }
}

pub struct Answers {
    shared: Arc<Shared>,
    /// In the order in which the engine was given them.
    waiting: VecDeque<Unanswered>,
    camera_clocks: CameraClocks,
}

impl Answers {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            waiting: VecDeque::new(),
            camera_clocks: CameraClocks::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn reconfigure(&mut self, config: &Config) {
        self.camera_clocks.reconfigure(config);
    }

    pub fn expect(&mut self, item: &Item, arrival: Arrival) {
        let crop = match &item.content {
            Content::Crop(crop) => Some((CropRef::default(), crop.quality)),
            Content::Refused(_) | Content::SignOfLife { thinned: true } => {
                Some((item.header.crop.clone(), Quality::default()))
            }
            Content::Nothing | Content::SignOfLife { thinned: false } => None,
        };
        self.waiting.push_back(Unanswered {
            arrival,
            camera: item.header.camera.clone(),
            crop,
        });
    }

    /// Answers the oldest items. It counts all of them first, so that whoever is answered finds
    /// their crops in the status.
    pub fn send(&mut self, outcomes: Vec<Outcome>) {
        let answered = Vec::from_iter(self.waiting.drain(..outcomes.len()).zip(outcomes));
        for (item, outcome) in &answered {
            self.count(item, outcome);
        }
        for (item, outcome) in answered {
            item.arrival.reply.send(outcome);
        }
    }

    pub fn refuse_one(&mut self, place: usize, rejection: Rejection) {
        if let Some(item) = self.waiting.remove(place) {
            self.waiting.push_front(item);
            self.send(vec![Err(rejection)]);
        }
    }

    pub fn refuse_all(&mut self, rejection: &Rejection) {
        self.send(vec![Err(rejection.clone()); self.waiting.len()]);
    }

    fn count(&mut self, item: &Unanswered, outcome: &Outcome) {
        let board = &self.shared.board;
        item.count(outcome, &mut board.counters(), host_time());
        if let Some(odd_id) = OddId::find(item.arrival.track.clone(), outcome) {
            odd_id.count(board.counters().camera(&item.camera));
            odd_id.warn(&item.camera, board);
        }
        if let Some(dating) = item.dating(outcome) {
            let delay = item.arrival.delay.unwrap_or(0.0);
            (self.camera_clocks).note(&self.shared, &item.camera, dating, delay);
        }
    }
}
