//! The queue before the workers: one lane a camera and one for backlogs, served in turn.
//!
//! A lane is bounded in count and in bytes, and so is the whole. The bound on the whole leaves a
//! reserve that only an empty lane may use, so that busy cameras cannot shut out a quiet one.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use tokio::sync::Notify;

use super::{Backlog, Outcome, Payload, QueueStatus, Rejection, Submission, Timing, lock};
use crate::domain::CameraId;

const LANE_JOBS: usize = 128;
const LANE_BYTES: usize = 8 << 20;
const SHARED_JOBS: usize = 2048;
const SHARED_BYTES: usize = 32 << 20;
const ALL_BYTES: usize = 64 << 20;
/// The projection is at its fastest from about half as many.
const BATCH: usize = 16;

/// Answers an item once. If it is dropped unanswered, its item was not committed.
pub struct Reply(Option<Box<dyn FnOnce(Outcome) + Send>>);

impl Reply {
    pub fn new(answer: impl FnOnce(Outcome) + Send + 'static) -> Self {
        Self(Some(Box::new(answer)))
    }

    pub fn send(mut self, outcome: Outcome) {
        if let Some(answer) = self.0.take() {
            answer(outcome);
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if let Some(answer) = self.0.take() {
            answer(Err(Rejection::Unavailable {
                cause: "the crop was not committed".to_owned(),
            }));
        }
    }
}

/// An item on its way. Its time is set, and is on the steady timeline.
pub struct Job {
    pub item: Submission,
    /// It was dated too far ahead, and so is dated on arrival.
    pub redated: bool,
    /// Seconds from its time as given to its arrival.
    pub delay: Option<f64>,
    pub thumbnail: Option<Vec<u8>>,
    pub descriptor: Option<Vec<u8>>,
    pub reply: Reply,
    /// Keeps the host clock from ticking until an item of a backlog is through.
    pub _backlog: Option<Backlog>,
}

fn bytes_of(item: &Submission) -> usize {
    match &item.payload {
        Payload::Image(bytes) => bytes.len(),
        Payload::Embedded(embedding, _) => size_of_val(embedding.as_slice()),
        Payload::Refused(_) | Payload::Nothing => 0,
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum LaneId {
    Camera(CameraId),
    Backlog,
    /// For the watchdog's probe.
    Probe,
}

impl LaneId {
    pub fn of(item: &Submission) -> Self {
        match item.timing {
            Timing::Backlog => Self::Backlog,
            Timing::Live | Timing::Waited => Self::Camera(item.camera.clone()),
        }
    }
}

#[derive(Default)]
struct Lane {
    jobs: VecDeque<Job>,
    bytes: usize,
}

#[derive(Default)]
struct Lanes {
    /// Those that hold a job.
    lanes: HashMap<LaneId, Lane>,
    /// The same, in the order in which they will be served.
    turns: VecDeque<LaneId>,
    jobs: usize,
    bytes: usize,
    closed: bool,
    /// A worker waits for a job.
    wanted: bool,
}

impl Lanes {
    fn has_room(&self, id: &LaneId, bytes: usize) -> bool {
        match self.lanes.get(id) {
            None => self.bytes + bytes <= ALL_BYTES,
            Some(lane) => {
                (lane.jobs.len() < LANE_JOBS && lane.bytes + bytes <= LANE_BYTES)
                    && (self.jobs < SHARED_JOBS && self.bytes + bytes <= SHARED_BYTES)
            }
        }
    }

    fn pop(&mut self) -> Option<Job> {
        let id = self.turns.pop_front()?;
        let lane = self.lanes.get_mut(&id)?;
        let job = lane.jobs.pop_front()?;
        let bytes = bytes_of(&job.item);
        lane.bytes -= bytes;
        (self.jobs, self.bytes) = (self.jobs - 1, self.bytes - bytes);
        if lane.jobs.is_empty() {
            self.lanes.remove(&id);
        } else {
            self.turns.push_back(id);
        }
        Some(job)
    }
}

pub struct Intake {
    lanes: Mutex<Lanes>,
    filled: Condvar,
    /// Tells waiting feeds that there may be room.
    pub emptied: Notify,
    /// Jobs between here and the committer, which counts them off.
    pub in_flight: AtomicUsize,
    workers: usize,
}

impl Intake {
    pub fn new(workers: usize) -> Self {
        Self {
            lanes: Mutex::default(),
            filled: Condvar::new(),
            emptied: Notify::new(),
            in_flight: AtomicUsize::new(0),
            workers,
        }
    }

    /// Queues the job that `prepare` makes of an item, if there is room for it.
    pub fn push(
        &self,
        id: LaneId,
        item: Submission,
        prepare: impl FnOnce(Submission) -> Job,
    ) -> Result<(), Box<(Rejection, Submission)>> {
        let mut guard = lock(&self.lanes);
        let lanes = &mut *guard;
        if lanes.closed {
            return Err(Box::new((Rejection::Stopping, item)));
        }
        if !lanes.has_room(&id, bytes_of(&item)) {
            return Err(Box::new((Rejection::Busy, item)));
        }
        let job = prepare(item);
        let bytes = bytes_of(&job.item);
        let lane = lanes.lanes.entry(id).or_insert_with_key(|id| {
            lanes.turns.push_back(id.clone());
            Lane::default()
        });
        lane.jobs.push_back(job);
        lane.bytes += bytes;
        (lanes.jobs, lanes.bytes) = (lanes.jobs + 1, lanes.bytes + bytes);
        self.in_flight.fetch_add(1, Ordering::SeqCst);
        if std::mem::take(&mut lanes.wanted) {
            drop(guard);
            self.filled.notify_one();
        }
        Ok(())
    }

    /// Waits for a job, and takes with it this worker's share of any others. Gives `None` once the
    /// intake is closed and empty. Workers call it one at a time.
    pub fn take(&self) -> Option<Vec<Job>> {
        let mut lanes = lock(&self.lanes);
        while lanes.jobs == 0 {
            if lanes.closed {
                return None;
            }
            lanes.wanted = true;
            lanes = self
                .filled
                .wait(lanes)
                .unwrap_or_else(PoisonError::into_inner);
        }
        let share = lanes.jobs.div_ceil(self.workers).min(BATCH);
        let (mut batch, mut bytes) = (Vec::with_capacity(share), 0);
        while batch.len() < share
            && bytes < LANE_BYTES / BATCH
            && let Some(job) = lanes.pop()
        {
            bytes += bytes_of(&job.item);
            batch.push(job);
        }
        drop(lanes);
        self.emptied.notify_waiters();
        Some(batch)
    }

    pub fn close(&self) {
        lock(&self.lanes).closed = true;
        self.filled.notify_all();
        self.emptied.notify_waiters();
    }

    /// What waits in all, and for each camera.
    pub fn depth(&self) -> (QueueStatus, HashMap<CameraId, usize>) {
        let lanes = lock(&self.lanes);
        let mut cameras = HashMap::new();
        for job in lanes.lanes.values().flat_map(|lane| &lane.jobs) {
            *cameras.entry(job.item.camera.clone()).or_default() += 1;
        }
        (
            QueueStatus {
                crops: lanes.jobs,
                bytes: lanes.bytes,
            },
            cameras,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push(intake: &Intake, camera: &str, bytes: usize) -> bool {
        let item = Submission::new(
            camera.parse().unwrap(),
            Payload::Image(vec![0; bytes].into()),
        );
        let job = |item| Job {
            item,
            redated: false,
            delay: None,
            thumbnail: None,
            descriptor: None,
            reply: Reply::new(drop),
            _backlog: None,
        };
        intake.push(LaneId::of(&item), item, job).is_ok()
    }

    #[test]
    fn busy_cameras_do_not_shut_out_a_quiet_one() {
        for bytes in [10, 1 << 20] {
            let intake = Intake::new(1);
            let busy = 20;
            for camera in 0..busy {
                while push(&intake, &camera.to_string(), bytes) {}
            }
            assert!(push(&intake, "quiet", bytes));
            let (depth, _) = intake.depth();
            assert!(depth.crops <= SHARED_JOBS + busy && depth.bytes <= ALL_BYTES);
            let mut order = std::iter::from_fn(|| intake.take()).flatten();
            assert_eq!(
                order.position(|job| job.item.camera.as_str() == "quiet"),
                Some(busy)
            );
        }
    }

    #[test]
    fn a_batch_is_what_has_gathered_and_never_waits_to_fill() {
        let intake = Intake::new(1);
        (0..=BATCH).for_each(|_| assert!(push(&intake, "gate", 10)));
        intake.close();
        let sizes: Vec<_> = std::iter::from_fn(|| intake.take())
            .map(|batch| batch.len())
            .collect();
        assert_eq!(sizes, [BATCH, 1]);
    }
}
