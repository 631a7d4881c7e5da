//! The one thread that owns the engine and the store. It waits for an input, steps the engine,
//! stores the commit and then sends the replies. It decides nothing itself.
//!
//! If a step or a commit fails, the engine is ahead of the store. Everything unanswered is refused as
//! temporary, and so is all that follows, until the store takes writes again and the engine has been
//! restored from it. A panic is treated in the same way.

mod answers;
mod camera_clocks;
mod driver;
mod link;
mod odd_ids;
mod upkeep;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crossbeam_channel::{Receiver, never, select};
use tokio::sync::oneshot;

pub use self::driver::Driver;
pub use self::link::{Command, Link};
use self::upkeep::Upkeep;
use super::workers::Slot;
use super::{Rejection, Shared};
use crate::engine::{Input, Task};

pub struct Committer {
    shared: Arc<Shared>,
    driver: Driver,
    upkeep: Upkeep,
    /// Where the workers' batches will arrive, in order.
    slots: Receiver<Slot>,
    /// The slot of the next batch, once a worker has booked it.
    slot: Option<Slot>,
    /// Dropped once the workers have stopped and their last batch is answered.
    drained: Option<oneshot::Sender<()>>,
    stopping: bool,
}

impl Committer {
    pub fn new(
        shared: Arc<Shared>,
        driver: Driver,
        keep_all_events: bool,
        slots: Receiver<Slot>,
        drained: oneshot::Sender<()>,
    ) -> Self {
        Self {
            upkeep: Upkeep::new(shared.clone(), keep_all_events),
            shared,
            driver,
            slots,
            slot: None,
            drained: Some(drained),
            stopping: false,
        }
    }

    pub fn run(mut self, commands: &Receiver<Command>) {
        while !self.stopping || self.drained.is_some() {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.turn(commands))) {
                self.driver.fail(Rejection::panicked(&*panic).to_string());
            }
        }
        self.driver.step(Input::Task(Task::Flush));
        self.shared.reader.close();
    }

    /// Waits for one batch or command, and deals with it.
    fn turn(&mut self, commands: &Receiver<Command>) {
        let (no_slot, no_batch) = (never(), never());
        let (slots, batch) = match &self.slot {
            Some(batch) => (&no_slot, batch),
            None => (&self.slots, &no_batch),
        };
        select! {
            recv(slots) -> slot => match slot {
                Ok(slot) => {
                    self.slot = Some(slot);
                    return;
                }
                Err(_) => {
                    self.slots = never();
                    let drained = self.drained.take();
                    self.driver.step(Input::Task(Task::Flush));
                    drop(drained);
                }
            },
            recv(batch) -> batch => {
                self.slot = None;
                let batch = batch.unwrap_or_default();
                self.shared.intake.in_flight.fetch_sub(batch.len(), Ordering::SeqCst);
                self.driver.take_batch(batch);
            },
            recv(commands) -> command => self.obey(command.unwrap_or(Command::Wake)),
            default(self.timeout()) => self.driver.step(Input::Tick),
        }
        self.driver.cancel_abandoned_requests();
        if self.driver.is_idle() {
            self.upkeep.run_if_due(&mut self.driver);
        }
    }

    fn timeout(&self) -> Duration {
        match self.driver.is_idle() {
            true => self.driver.timeout().min(self.upkeep.timeout()),
            false => self.driver.timeout(),
        }
    }

    /// Whoever asked may have stopped waiting, so a reply that cannot be sent is no fault.
    fn obey(&mut self, command: Command) {
        let driver = &mut self.driver;
        match command {
            Command::Wake => driver.step(Input::Tick),
            Command::Stop => self.stopping = true,
            Command::Fitted(result) => driver.finish_fit(result),
            Command::Request(request, to) => driver.request(request, to),
            Command::Inspect(look) => look(driver.engine()),
            Command::Task(task, to) => {
                driver.step(Input::Task(task));
                let _ = to.send(self.shared.committer.availability());
            }
            Command::Reconfigure(config, to) => {
                let _ = to.send(driver.reconfigure(config));
            }
            Command::Unspool { through, to } => {
                let _ = to.send(driver.unspool(through));
            }
        }
    }
}
