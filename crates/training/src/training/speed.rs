//! How fast this host turns encoded crops, held in memory, into embeddings.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use super::files::{CropFileError, read_bytes};
use crate::crop::{self, Rules};
use crate::dataset::{DatasetError, LabelledSet, Stream};
use crate::domain::Progress;
use crate::model::{Embedder, Model};
use crate::simd::Isa;
use crate::simulate::Scenario;

/// At most this many of a manifest's crops are held in memory, and about this many bytes.
const SAMPLE_CROPS: usize = 2000;
const SAMPLE_BYTES: usize = 256 << 20;
const SIMULATED_CROPS: usize = 400;

#[derive(Debug, thiserror::Error)]
pub enum SampleError {
    #[error(transparent)]
    Dataset(#[from] DatasetError),
    #[error("cannot read {}: {cause}", file.display())]
    Read { file: PathBuf, cause: CropFileError },
    #[error("{} has no usable crop: {cause}", data.display())]
    NoCrops { data: PathBuf, cause: String },
}

/// Encoded crops, each of which decodes.
pub struct Sample {
    pub crops: Vec<Vec<u8>>,
    /// How many others did not.
    pub refused: usize,
}

impl Sample {
    pub fn simulated() -> Self {
        let sightings = Scenario::Entrance.plan(1).sightings().step_by(3);
        let crops = sightings.take(SIMULATED_CROPS).map(|crop| crop.jpeg());
        Self {
            crops: crops.collect(),
            refused: 0,
        }
    }

    /// Crops from all through a stream or a labelled set.
    pub fn read(data: &Path) -> Result<Self, SampleError> {
        let files: Vec<PathBuf> = match Stream::read_for_training(data) {
            Ok(stream) => stream.rows.into_iter().map(|row| row.file).collect(),
            Err(error) => {
                let set = LabelledSet::read(data).map_err(|_| error)?;
                set.items.into_iter().map(|item| item.file).collect()
            }
        };
        let step = files.len().div_ceil(SAMPLE_CROPS).max(1);
        let (mut crops, mut held, mut refusals) = (Vec::new(), 0, Vec::new());
        for file in files.into_iter().step_by(step) {
            let bytes = match read_bytes(&file) {
                Ok(bytes) => bytes,
                Err(cause) => return Err(SampleError::Read { file, cause }),
            };
            match crop::decode(&bytes, None, Rules::Benchmark) {
                Ok(_) => {
                    held += bytes.len();
                    crops.push(bytes);
                }
                Err(refusal) => refusals.push(format!("{}: {refusal}", file.display())),
            }
            if held > SAMPLE_BYTES {
                break;
            }
        }
        if crops.is_empty() {
            let cause = refusals
                .into_iter()
                .next()
                .unwrap_or("it lists none".into());
            return Err(SampleError::NoCrops {
                data: data.to_owned(),
                cause,
            });
        }
        Ok(Self {
            crops,
            refused: refusals.len(),
        })
    }
}

/// What to measure.
pub struct Trial<'a> {
    pub model: &'a Model,
    pub isa: Isa,
    pub workers: usize,
    pub batch: usize,
    pub duration: Duration,
}

/// What all the workers got through.
pub struct Speed {
    pub crops: f64,
    pub seconds: f64,
    /// The processor time for one crop: to decode, to describe and to project.
    pub stage_microseconds: [f64; 3],
}

/// What one worker got through, and its processor time in each stage.
#[derive(Default)]
struct Worked {
    crops: usize,
    stages: [Duration; 3],
}

impl Trial<'_> {
    pub fn run(&self, sample: &Sample, progress: &dyn Progress) -> Speed {
        progress.begin("Measuring", self.duration.as_millis() as usize);
        let (start, crops) = (Instant::now(), &sample.crops);
        let worked = std::thread::scope(|scope| {
            let spawn = |index: usize| {
                let own = crops
                    .iter()
                    .cycle()
                    .skip(index * crops.len() / self.workers);
                let progress = if index == 0 { progress } else { &() };
                scope.spawn(move || self.work(own, start, progress))
            };
            let threads = Vec::from_iter((0..self.workers).map(spawn)).into_iter();
            Vec::from_iter(threads.map(|thread| thread.join().expect("a worker panicked")))
        });
        let seconds = start.elapsed().as_secs_f64();
        let crops = worked.iter().map(|work| work.crops).sum::<usize>() as f64;
        let stage_microseconds = [0, 1, 2].map(|stage| {
            let total: Duration = worked.iter().map(|work| work.stages[stage]).sum();
            1e6 * total.as_secs_f64() / crops
        });
        Speed {
            crops,
            seconds,
            stage_microseconds,
        }
    }

    fn work<'a>(
        &self,
        mut crops: impl Iterator<Item = &'a Vec<u8>>,
        start: Instant,
        progress: &dyn Progress,
    ) -> Worked {
        let (mut embedder, mut worked) =
            (Embedder::with_isa(self.model, self.isa), Worked::default());
        let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        let (mut mark, mut shown) = (now(), 0);
        let mut lap = |total: &mut Duration| {
            let before = std::mem::replace(&mut mark, now());
            *total += mark - before;
        };
        while worked.crops == 0 || start.elapsed() < self.duration {
            for bytes in crops.by_ref().take(self.batch) {
                let crop = crop::decode(bytes, None, Rules::Benchmark).expect("it decoded before");
                lap(&mut worked.stages[0]);
                embedder.push(&crop);
                lap(&mut worked.stages[1]);
            }
            worked.crops += black_box(embedder.finish()).len();
            lap(&mut worked.stages[2]);
            let before = std::mem::replace(&mut shown, start.elapsed().as_millis() as usize);
            progress.advance(shown - before);
        }
        worked
    }
}
