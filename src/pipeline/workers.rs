//! The threads that turn images into embeddings.
//!
//! As a worker takes a batch, it books the batch's place in a queue of slots, and fills the slot
//! when it is done. The committer reads the slots in order, which restores the intake's order and
//! bounds how far any worker can run ahead.
//!
//! A worker keeps its turn while it waits for the memory to decode its batch. So only one batch
//! waits outside the intake, and the intake's bound on bytes holds at any number of workers.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::allowance;
use super::job::{Arrival, Job, RawCrop, Work};
use super::{Rejection, Shared, lock};
use crate::config::Config;
use crate::crop::{Crop, Picture, Refusal, Rules, upright_size};
use crate::descriptor::{DescribeError, Source};
use crate::domain::{BoundingBox, CameraId, Extras, Quality};
use crate::engine::{Content, DescribedCrop, Header, Item};
use crate::model::Embedder;

/// Batches that may wait for the committer. They keep the workers busy through an `fsync`.
const WAITING_BATCHES: usize = 24;

pub type Batch = Vec<(Item, Arrival)>;
/// Where one batch will arrive.
pub type Slot = Receiver<Batch>;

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
        let Some(jobs) = shared.intake.take() else {
            return;
        };
        let (fill, slot) = bounded(1);
        if turn.send(slot).is_err() {
            return;
        }
        let crops = Vec::from_iter(jobs.iter().enumerate().filter_map(PendingCrop::of));
        let pictures = by_picture(&crops);
        let needs = pictures.iter().map(|crops| memory_needed(shared, crops));
        let share = shared.decoding.allowance.take(needs.max().unwrap_or(0));
        drop(turn);
        let results = worker.describe_or_refuse(&pictures, &shared.config());
        drop(share);
        let _ = fill.send(finish(jobs, results));
    }
}

/// One crop to describe.
#[derive(Clone, Copy)]
struct PendingCrop<'a> {
    /// Its job's place in the batch.
    place: usize,
    camera: &'a CameraId,
    crop: &'a RawCrop,
    region: Option<BoundingBox>,
    provisional: bool,
}

impl<'a> PendingCrop<'a> {
    fn of((place, job): (usize, &'a Job)) -> Option<Self> {
        let Work::Describe { crop, provisional } = &job.work else {
            return None;
        };
        Some(Self {
            place,
            camera: &job.header.camera,
            crop,
            region: job.header.crop.region,
            provisional: *provisional,
        })
    }
}

/// What each crop came to, with its place.
type Results = Vec<(usize, Content)>;

fn finish(jobs: Vec<Job>, mut results: Results) -> Batch {
    results.sort_unstable_by_key(|(place, _)| *place);
    let mut results = results.into_iter().map(|(_, content)| content);
    let finish = |Job {
                      mut header,
                      work,
                      arrival,
                  }| {
        header.frame_size = header.frame_size.or_else(|| frame_size(&header, &work));
        let content = match work {
            Work::Describe { .. } => results.next().expect("each crop has a result"),
            Work::PassOn(content) => content,
        };
        (Item { header, content }, arrival)
    };
    jobs.into_iter().map(finish).collect()
}

/// A picture is a whole frame if the person's position is the box that is cut from it.
fn frame_size(header: &Header, work: &Work) -> Option<(u32, u32)> {
    match work {
        Work::Describe { crop, .. }
            if header.crop.region.is_some() && header.crop.region == header.position =>
        {
            // A header that panics has been reported by its decoding.
            catch_unwind(AssertUnwindSafe(|| upright_size(crop.picture()?))).ok()?
        }
        _ => None,
    }
}

/// Groups the crops that hold clones of one picture's bytes, and those that have no picture.
fn by_picture<'a>(crops: &[PendingCrop<'a>]) -> Vec<Vec<PendingCrop<'a>>> {
    let address = |pending: &PendingCrop| pending.crop.picture().map(|bytes| bytes.as_ptr_range());
    let mut groups: Vec<Vec<PendingCrop>> = Vec::new();
    for pending in crops {
        match groups
            .iter_mut()
            .find(|group| address(&group[0]) == address(pending))
        {
            Some(group) => group.push(*pending),
            None => groups.push(vec![*pending]),
        }
    }
    groups
}

fn regions(crops: &[PendingCrop]) -> Vec<Option<BoundingBox>> {
    crops.iter().map(|pending| pending.region).collect()
}

/// For the crops of one picture.
fn memory_needed(shared: &Shared, crops: &[PendingCrop]) -> usize {
    let Some(bytes) = crops[0].crop.picture() else {
        return 0;
    };
    if shared.decoding.suspects.includes(bytes) {
        return allowance::WHOLE;
    }
    // A header that panics does so again in decoding, where it is reported.
    catch_unwind(AssertUnwindSafe(|| {
        Picture::new(bytes, Rules::Feed, &regions(crops)).memory_needed()
    }))
    .unwrap_or(0)
}

/// What is taken from a crop's pixels before the embedder has finished its batch.
#[derive(Default)]
struct Appraisal {
    quality: Quality,
    warmth: Option<i8>,
    thumbnail: Option<Vec<u8>>,
}

struct Worker<'a> {
    shared: &'a Shared,
    embedder: Embedder,
}

impl Worker<'_> {
    /// A panic costs only the crop that causes it.
    fn describe_or_refuse(&mut self, pictures: &[Vec<PendingCrop>], config: &Config) -> Results {
        let panic = match catch_unwind(AssertUnwindSafe(|| self.describe(pictures, config))) {
            Ok(results) => return results,
            Err(panic) => panic,
        };
        self.embedder = Embedder::new(&self.shared.model);
        let crops = pictures.concat();
        let [pending] = crops[..] else {
            let alone = |pending| self.describe_or_refuse(&[vec![pending]], config);
            return crops.into_iter().flat_map(alone).collect();
        };
        let (rejection, camera) = (Rejection::panicked(&*panic), pending.camera.as_str());
        let message = format!("a worker panicked on a crop of camera {camera:?}: {rejection}");
        self.shared.board.notice("worker", message);
        vec![(pending.place, Content::Refused(rejection))]
    }

    fn describe(&mut self, pictures: &[Vec<PendingCrop>], config: &Config) -> Results {
        let (mut results, mut pushed) = (Results::new(), Vec::new());
        if pictures.is_empty() {
            return results;
        }
        let (start, mut decoding, mut decoded) = (Instant::now(), Duration::ZERO, 0);
        self.embedder.keep(config.descriptors.keep);
        self.embedder.want_sketches(config.learning.enabled);
        for crops in pictures {
            let bytes = crops[0].crop.picture();
            let attempt = bytes.map(|bytes| self.shared.decoding.suspects.attempt(bytes));
            let bytes = bytes.map_or(&[][..], |bytes| bytes);
            let regions = regions(crops);
            let mut picture = Picture::new(bytes, Rules::Feed, &regions);
            decoded += usize::from(attempt.is_some());
            for pending in crops {
                let begun = Instant::now();
                let pixels = match (&attempt, pending.crop) {
                    (Some(Ok(_)), _) => self.cut(&mut picture, bytes, pending),
                    (Some(Err(set_aside)), _) => Err(set_aside.clone()),
                    (None, RawCrop::Pixels(crop)) => Ok(crop.clone()),
                    (None, _) => Err(Refusal::Empty.into()),
                };
                decoding += begun.elapsed();
                match self.push(pending.crop, pixels, config) {
                    Ok(appraisal) => pushed.push((pending.place, appraisal)),
                    Err(rejection) => results.push((pending.place, Content::Refused(rejection))),
                }
            }
        }
        let embedded = pushed.len();
        results.extend(self.embed(pushed, config));
        self.shared.board.time(|stages| {
            stages.decode.add(decoded, decoding);
            (stages.embed).add(embedded, start.elapsed().saturating_sub(decoding));
        });
        results
    }

    /// Hands a crop's vector, or else its pixels, to the embedder.
    fn push(
        &mut self,
        crop: &RawCrop,
        pixels: Result<Crop, Rejection>,
        config: &Config,
    ) -> Result<Appraisal, Rejection> {
        let (descriptor, mut appraisal) = (self.shared.model.descriptor(), Appraisal::default());
        let pixels = if let RawCrop::Vector { values, .. } = crop {
            self.embedder.push_row(&descriptor.take_vector(values)?);
            // A bad picture costs only the thumbnail.
            pixels.ok()
        } else if let Source::Vectors { .. } = descriptor.source() {
            return Err(DescribeError::NeedsVector.into());
        } else {
            let pixels = pixels?;
            self.embedder.push(&pixels);
            (appraisal.quality, appraisal.warmth) = (pixels.quality(), Some(pixels.warmth()));
            Some(pixels)
        };
        if config.thumbnails {
            appraisal.thumbnail = pixels.map(|pixels| pixels.thumbnail());
        }
        Ok(appraisal)
    }

    /// Finishes the embedder's batch.
    fn embed(&mut self, pushed: Vec<(usize, Appraisal)>, config: &Config) -> Results {
        let embeddings = match self.embedder.finish_with_sketches() {
            Ok(embeddings) => embeddings,
            Err(failure) => {
                if let DescribeError::Network(_) = failure {
                    self.shared.board.notice("network", failure.to_string());
                }
                let refused = |(place, _)| (place, Content::Refused(failure.clone().into()));
                return pushed.into_iter().map(refused).collect();
            }
        };
        let (mut kept, mut results) = (self.embedder.take_kept().into_iter(), Results::new());
        for ((place, appraisal), (embedding, sketch)) in pushed.into_iter().zip(embeddings) {
            let crop = DescribedCrop {
                embedding,
                quality: appraisal.quality,
                extras: Extras {
                    sketch: sketch.filter(|_| config.learning.enabled),
                    warmth: appraisal.warmth,
                },
                thumbnail: appraisal.thumbnail,
                descriptor: kept.next(),
            };
            results.push((place, Content::Crop(crop)));
        }
        results
    }

    fn cut(
        &self,
        picture: &mut Picture,
        bytes: &[u8],
        pending: &PendingCrop,
    ) -> Result<Crop, Rejection> {
        #[cfg(debug_assertions)]
        misbehave_if_asked(bytes);
        picture
            .cut(pending.region)
            .map_err(|refusal| match refusal {
                Refusal::Empty | Refusal::NotAnImage { .. } | Refusal::Damaged { .. }
                    if pending.provisional =>
                {
                    Rejection::Unfinished
                }
                Refusal::OutOfMemory { .. } => {
                    (self.shared.decoding.suspects).short_of_memory(bytes, refusal, Instant::now())
                }
                _ => refusal.into(),
            })
    }
}

/// No known image makes a worker panic, hang or die, so tests of a debug build ask for that.
#[cfg(debug_assertions)]
fn misbehave_if_asked(image: &[u8]) {
    if image.starts_with(b"misbehave: ") && std::env::var_os("REIDD_TEST_FAULTS").is_some() {
        if image.ends_with(b"die") {
            use rustix::process::{Signal, getpid, kill_process};
            let _ = kill_process(getpid(), Signal::KILL);
        }
        assert!(image.ends_with(b"hang"), "a test asked for this panic");
        std::thread::sleep(Duration::MAX);
    }
}
