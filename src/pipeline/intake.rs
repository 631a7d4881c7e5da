//! The queue before the workers: one lane a camera and one a backlog, served in turn.
//!
//! A lane is bounded in count and in bytes, and so is the whole. The bound on the whole leaves a
//! reserve that only an empty lane may use, so that busy cameras cannot shut out a quiet one.
//!
//! Items that are pushed together are a group. A group takes one turn and stays in one batch, so
//! it has one commit.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use tokio::sync::Notify;

use super::job::Job;
use super::{Payload, QueueStatus, Rejection, Submission, lock};
use crate::domain::CameraId;
use crate::identity::BacklogId;

const LANE_JOBS: usize = 128;
const LANE_BYTES: usize = 8 << 20;
const SHARED_JOBS: usize = 2048;
const SHARED_BYTES: usize = 32 << 20;
const ALL_BYTES: usize = 64 << 20;
/// The projection is at its fastest from about half as many.
const BATCH: usize = 16;

/// Items that share a picture hold it once.
fn bytes_of(group: &[Submission]) -> usize {
    let mut pictures = HashSet::new();
    let bytes = |item: &Submission| {
        let picture = item.payload.picture();
        let picture = picture.filter(|bytes| pictures.insert(bytes.as_ptr_range()));
        let decoded = match &item.payload {
            Payload::Pixels(crop) => crop.rgb().len(),
            Payload::Vector { values, .. } => size_of_val(values.as_slice()),
            Payload::Described(crop) => {
                let sketch = crop.extras.sketch.as_ref();
                size_of_val(crop.embedding.as_slice()) + sketch.map_or(0, |sketch| sketch.0.len())
            }
            _ => 0,
        };
        decoded + picture.map_or(0, |bytes| bytes.len())
    };
    group.iter().map(bytes).sum()
}

struct Group {
    jobs: Vec<Job>,
    bytes: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum LaneId {
    Camera(CameraId),
    Backlog(BacklogId),
    InOrder,
    /// For the watchdog's probe.
    Probe,
}

impl LaneId {
    pub fn of(item: &Submission) -> Self {
        match item.timing.backlog() {
            _ if item.in_order => Self::InOrder,
            Some(backlog) => Self::Backlog(backlog),
            None => Self::Camera(item.camera.clone()),
        }
    }
}

#[derive(Default)]
struct Lane {
    groups: VecDeque<Group>,
    jobs: usize,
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
                (lane.jobs < LANE_JOBS && lane.bytes + bytes <= LANE_BYTES)
                    && (self.jobs < SHARED_JOBS && self.bytes + bytes <= SHARED_BYTES)
            }
        }
    }

    /// Whether a quarter of a lane is taken.
    fn is_filling(&self, id: &LaneId) -> bool {
        let lane = self.lanes.get(id);
        lane.is_some_and(|lane| 4 * lane.jobs >= LANE_JOBS || 4 * lane.bytes >= LANE_BYTES)
    }

    fn pop(&mut self) -> Option<Group> {
        let id = self.turns.pop_front()?;
        let lane = self.lanes.get_mut(&id)?;
        let group = lane.groups.pop_front()?;
        let (jobs, bytes) = (group.jobs.len(), group.bytes);
        (lane.jobs, lane.bytes) = (lane.jobs - jobs, lane.bytes - bytes);
        (self.jobs, self.bytes) = (self.jobs - jobs, self.bytes - bytes);
        if lane.groups.is_empty() {
            self.lanes.remove(&id);
        } else {
            self.turns.push_back(id);
        }
        Some(group)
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

    /// Queues the job that `prepare` makes of each item, if there is room for the group. It must
    /// not be empty. `prepare` is also told whether the lane is filling.
    pub fn push(
        &self,
        id: LaneId,
        items: Vec<Submission>,
        mut prepare: impl FnMut(Submission, bool) -> Job,
    ) -> Result<(), Box<(Rejection, Vec<Submission>)>> {
        let bytes = bytes_of(&items);
        let mut guard = lock(&self.lanes);
        let lanes = &mut *guard;
        if lanes.closed {
            return Err(Box::new((Rejection::Stopping, items)));
        }
        if !lanes.has_room(&id, bytes) {
            return Err(Box::new((Rejection::Busy, items)));
        }
        let (count, filling) = (items.len(), lanes.is_filling(&id));
        let jobs = Vec::from_iter(items.into_iter().map(|item| prepare(item, filling)));
        let lane = lanes.lanes.entry(id).or_insert_with_key(|id| {
            lanes.turns.push_back(id.clone());
            Lane::default()
        });
        lane.groups.push_back(Group { jobs, bytes });
        (lane.jobs, lane.bytes) = (lane.jobs + count, lane.bytes + bytes);
        (lanes.jobs, lanes.bytes) = (lanes.jobs + count, lanes.bytes + bytes);
        self.in_flight.fetch_add(count, Ordering::SeqCst);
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
            && let Some(group) = lanes.pop()
        {
            bytes += group.bytes;
            batch.extend(group.jobs);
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
        let groups = lanes.lanes.values().flat_map(|lane| &lane.groups);
        for job in groups.flat_map(|group| &group.jobs) {
            *cameras.entry(job.header.camera.clone()).or_default() += 1;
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
    use crate::pipeline::dating::Dated;

    fn push(intake: &Intake, camera: &str, bytes: usize) -> bool {
        push_group(intake, camera, bytes, 1)
    }

    /// Its items share one picture.
    fn push_group(intake: &Intake, camera: &str, bytes: usize, items: usize) -> bool {
        let item = Submission::new(
            camera.parse().unwrap(),
            Payload::Image(vec![0; bytes].into()),
        );
        let job = |item, _| {
            let dated = Dated::as_recorded(&item);
            Job::new(item, dated, drop)
        };
        intake
            .push(LaneId::of(&item), vec![item; items], job)
            .is_ok()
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
                order.position(|job| job.header.camera.as_str() == "quiet"),
                Some(busy)
            );
        }
    }

    #[test]
    fn a_group_stays_in_one_batch_and_holds_its_picture_once() {
        let intake = Intake::new(4);
        assert!(push_group(&intake, "gate", 1000, 3 * BATCH) && push(&intake, "lobby", 10));
        let (depth, _) = intake.depth();
        assert_eq!((depth.crops, depth.bytes), (3 * BATCH + 1, 1010));
        assert_eq!(intake.take().unwrap().len(), 3 * BATCH);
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
