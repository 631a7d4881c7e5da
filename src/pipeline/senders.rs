//! Producers that queue their uploads while they cannot reach reidd, and say how long each waited.
//!
//! An upload that has waited is taken as of the time when it was queued, in a backlog of its camera's
//! own, and in order with those of other cameras. So the matcher sees what it would have seen with
//! no outage. After a start or a stall, each camera that is known to queue has a backlog from the
//! outset, which keeps its tracks open and the gallery as it was until its producer is back.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;

use super::backlog::{Backlog, Backlogs};
use super::{Handle, Timing, lock};
use crate::config::Config;
use crate::domain::{CameraId, SteadyTime};
use crate::engine::PositionKey;
use crate::store::{Reader, StoreError};

/// An upload that has waited less than this is live.
const PROMPT: Duration = Duration::from_secs(1);
/// A backlog is over once its producer has been silent for this long.
const PATIENCE: Duration = Duration::from_secs(15);
/// The longest that an upload waits for earlier ones, which is more than the Python client's pause
/// between tries, and less than its timeout.
const ORDERING: Duration = Duration::from_secs(3);
/// How often an upload that waits looks for producers that have fallen silent.
const LOOK_AGAIN: Duration = Duration::from_millis(100);
/// A producer with a queue of its own sends its next upload sooner than this after an answer.
const PROMPT_RETURN: Duration = Duration::from_secs(2);
/// The committer wakes every second. After a longer sleep than this, the process was suspended.
const STALL: Duration = Duration::from_secs(5);

/// A camera whose producer has a queue to send, or may have.
struct Behind {
    backlog: Backlog,
    /// When its latest upload was queued.
    reached: SteadyTime,
    /// When that arrived, or when reidd began to expect one.
    heard: SteadyTime,
    /// Its next upload may have been sent before a stall, and have waited in a socket.
    stalled: bool,
    /// When its latest upload had its turn, unless that is still waiting.
    released: Option<SteadyTime>,
    /// It sent nothing while another camera's upload waited for it. So the two may share one queue,
    /// which is in order already, and no upload waits for this camera again.
    shares_queue: bool,
}

struct State {
    /// The cameras whose producer queues.
    known: BTreeSet<CameraId>,
    behind: HashMap<CameraId, Behind>,
    backlogs: Arc<Backlogs>,
    awake: SteadyTime,
    /// The cameras that have fallen behind since the matcher's last tick.
    newly_behind: BTreeSet<CameraId>,
}

pub struct Senders {
    state: Mutex<State>,
    moved_on: Notify,
}

impl State {
    fn behind(&mut self, camera: &CameraId, now: SteadyTime) -> &mut Behind {
        if !self.behind.contains_key(camera) {
            self.newly_behind.insert(camera.clone());
        }
        let behind = self.behind.entry(camera.clone()).or_insert_with(|| Behind {
            backlog: self.backlogs.begin(),
            reached: SteadyTime::MIN,
            heard: now,
            stalled: false,
            released: None,
            shares_queue: false,
        });
        behind.heard = now;
        behind
    }

    fn wake(&mut self, now: SteadyTime) {
        if now > self.awake + STALL {
            for camera in self.known.clone() {
                self.behind(&camera, now).stalled = true;
            }
        }
        self.awake = self.awake.max(now);
        self.behind
            .retain(|_, behind| now <= behind.heard + PATIENCE);
    }

    fn admit(&mut self, camera: &CameraId, waited: Duration, now: SteadyTime) -> Timing {
        self.wake(now);
        if waited >= PROMPT {
            let (behind, at) = (self.behind(camera, now), now - waited);
            (behind.reached, behind.stalled) = (behind.reached.max(at), false);
            behind.released = None;
            let backlog = behind.backlog.clone();
            return Timing::Queued { backlog, at };
        }
        match self.behind.get_mut(camera) {
            Some(behind) if behind.stalled && now <= behind.heard + PROMPT => {
                behind.stalled = false;
                Timing::Backlog(behind.backlog.clone())
            }
            _ => {
                self.behind.remove(camera);
                Timing::Live
            }
        }
    }

    /// Whether another camera may be about to send something that was queued before `at`.
    fn expects_earlier(&self, at: SteadyTime, now: SteadyTime) -> bool {
        let mut earlier = self.behind.values().filter(|behind| behind.reached < at);
        earlier.any(|behind| !behind.shares_queue && now <= behind.heard + ORDERING)
    }

    /// Ends the wait of an upload that was queued at `at`.
    fn release(&mut self, camera: &CameraId, at: SteadyTime, now: SteadyTime) {
        for (id, behind) in &mut self.behind {
            if id == camera {
                behind.released = Some(now);
            } else if behind.reached < at {
                behind.shares_queue |=
                    (behind.released).is_some_and(|released| now >= released + PROMPT_RETURN);
            }
        }
    }
}

impl Senders {
    pub fn restore(
        store: &Reader,
        config: &Config,
        backlogs: Arc<Backlogs>,
        now: SteadyTime,
    ) -> Result<Self, StoreError> {
        let mut state = State {
            known: BTreeSet::new(),
            behind: HashMap::new(),
            backlogs,
            awake: now,
            newly_behind: BTreeSet::new(),
        };
        for camera in &config.cameras {
            if store
                .position(&PositionKey::ProducerQueues(camera.id.clone()))?
                .is_some()
            {
                state.known.insert(camera.id.clone());
                state.behind(&camera.id, now);
            }
        }
        Ok(Self {
            state: Mutex::new(state),
            moved_on: Notify::new(),
        })
    }

    /// Comes before each tick of the matcher. It gives the cameras whose open tracks must from now on
    /// wait for their backlog.
    pub fn tick(&self, now: SteadyTime) -> Vec<CameraId> {
        let mut state = lock(&self.state);
        state.wake(now);
        Vec::from_iter(std::mem::take(&mut state.newly_behind))
    }
}

impl Handle {
    /// The timing of an upload that has waited so long in its producer's queue. It returns once it
    /// is that upload's turn. The camera must be a configured one.
    pub async fn timing_after(&self, camera: &CameraId, waited: Duration) -> Timing {
        let (senders, now) = (&self.0.senders, || {
            self.0.clock.read(&self.0.board).steady()
        });
        let arrived = now();
        let timing = {
            let mut state = lock(&senders.state);
            if state.known.insert(camera.clone()) {
                self.save_position(PositionKey::ProducerQueues(camera.clone()), String::new());
            }
            state.admit(camera, waited, arrived)
        };
        senders.moved_on.notify_waiters();
        if let Timing::Queued { at, .. } = timing {
            while now() < arrived + ORDERING {
                let moved_on = senders.moved_on.notified();
                if !lock(&senders.state).expects_earlier(at, now()) {
                    break;
                }
                let _ = tokio::time::timeout(LOOK_AGAIN, moved_on).await;
            }
            lock(&senders.state).release(camera, at, now());
        }
        timing
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cameras_that_share_one_queue_stop_waiting_for_each_other() {
        let (committer, _commands) = crossbeam_channel::unbounded();
        let start = SteadyTime::MIN + Duration::from_secs(3600);
        let mut state = State {
            known: BTreeSet::new(),
            behind: HashMap::new(),
            backlogs: Backlogs::new(committer),
            awake: start,
            newly_behind: BTreeSet::new(),
        };
        let cameras: [CameraId; 3] = ["gate", "lobby", "yard"].map(|id| id.parse().unwrap());
        let mut now = start + Duration::from_secs(60);
        let resumed = now;
        for (number, camera) in (0..300).zip(cameras.iter().cycle()) {
            let at = start + Duration::from_millis(100 * number);
            let waited = Duration::from_secs_f64(now.seconds_since(at));
            assert!(matches!(
                state.admit(camera, waited, now),
                Timing::Queued { .. }
            ));
            while state.expects_earlier(at, now) {
                now = now + LOOK_AGAIN;
            }
            state.release(camera, at, now);
        }
        let waited = now.seconds_since(resumed);
        assert!((3.0..10.0).contains(&waited), "{waited} s");
    }
}
