//! The threads that turn images into embeddings.
//!
//! As a worker takes a batch, it books the batch's place in a queue of slots, and fills the slot
//! when it is done. The committer reads the slots in order, which restores the intake's order and
//! bounds how far any worker can run ahead.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::intake::Job;
use super::{Payload, Rejection, Shared, lock};
use crate::config::Config;
use crate::crop::{self, Refusal, Rules};
use crate::domain::Quality;
use crate::model::Embedder;

/// Batches that may wait for the committer. They keep the workers busy through an `fsync`.
const WAITING_BATCHES: usize = 24;

/// Where one batch will arrive.
pub type Slot = Receiver<Vec<Job>>;

pub fn start(
    shared: &Arc<Shared>,
    count: usize,
    threads: &mut Vec<JoinHandle<()>>,
) -> io::Result<Receiver<Slot>> {
    let (book, slots) = bounded(WAITING_BATCHES + 2 * count);
    let book = Arc::new(Mutex::new(book));
    for number in 0..count {
        let (shared, book) = (shared.clone(), book.clone());
        let thread = std::thread::Builder::new().name(format!("worker-{number}"));
        threads.push(thread.spawn(move || work(&shared, &book))?);
    }
    Ok(slots)
}

fn work(shared: &Shared, book: &Mutex<Sender<Slot>>) {
    let mut worker = Worker {
        shared,
        embedder: Embedder::new(&shared.model),
    };
    loop {
        let turn = lock(book);
        let Some(mut jobs) = shared.intake.take() else {
            return;
        };
        let (fill, slot) = bounded(1);
        if turn.send(slot).is_err() {
            return;
        }
        drop(turn);
        let config = shared.config.borrow().clone();
        worker.embed_or_refuse(&mut jobs, &config);
        let _ = fill.send(jobs);
    }
}

struct Worker<'a> {
    shared: &'a Shared,
    embedder: Embedder,
}

impl Worker<'_> {
    /// Leaves no job with an image. A panic costs only the crop that causes it.
    fn embed_or_refuse(&mut self, jobs: &mut [Job], config: &Config) {
        let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.embed(jobs, config))) else {
            return;
        };
        self.embedder = Embedder::new(&self.shared.model);
        if let [job] = jobs {
            let rejection = Rejection::panicked(&*panic);
            let camera = job.item.camera.as_str();
            self.shared.board.notice(
                "worker",
                format!("a worker panicked on a crop of camera {camera:?}: {rejection}"),
            );
            job.item.payload = Payload::Refused(rejection);
        } else {
            jobs.chunks_mut(1)
                .for_each(|job| self.embed_or_refuse(job, config));
        }
    }

    fn embed(&mut self, jobs: &mut [Job], config: &Config) {
        let (start, mut decoding, mut decoded) = (Instant::now(), Duration::ZERO, 0);
        let mut described: Vec<(&mut Payload, Quality)> = Vec::with_capacity(jobs.len());
        for Job {
            item,
            thumbnail,
            descriptor,
            ..
        } in jobs
        {
            let Payload::Image(bytes) = &item.payload else {
                continue;
            };
            #[cfg(debug_assertions)]
            misbehave_if_asked(bytes);
            let begun = Instant::now();
            let crop = crop::decode(bytes, item.crop.region, Rules::Feed);
            (decoding, decoded) = (decoding + begun.elapsed(), decoded + 1);
            match crop {
                Ok(crop) => {
                    self.embedder.push(&crop);
                    *descriptor = config.descriptors.keep.then(|| self.embedder.kept());
                    *thumbnail = config.thumbnails.then(|| crop.thumbnail());
                    described.push((&mut item.payload, crop.quality()));
                }
                Err(Refusal::Empty | Refusal::NotAnImage { .. } | Refusal::Damaged { .. })
                    if item.provisional =>
                {
                    item.payload = Payload::Refused(Rejection::Unfinished);
                }
                Err(refusal) => item.payload = Payload::Refused(refusal.into()),
            }
        }
        if decoded == 0 {
            return;
        }
        let embedded = described.len();
        for ((payload, quality), embedding) in described.into_iter().zip(self.embedder.finish()) {
            *payload = Payload::Embedded(embedding, quality);
        }
        self.shared.board.time(|stages| {
            stages.decode.add(decoded, decoding);
            stages
                .embed
                .add(embedded, start.elapsed().saturating_sub(decoding));
        });
    }
}

/// No known image makes a worker panic or hang, so tests of a debug build ask for that.
#[cfg(debug_assertions)]
fn misbehave_if_asked(image: &[u8]) {
    if image.starts_with(b"misbehave: ") && std::env::var_os("REIDD_TEST_FAULTS").is_some() {
        assert!(image.ends_with(b"hang"), "a test asked for this panic");
        std::thread::sleep(Duration::MAX);
    }
}
