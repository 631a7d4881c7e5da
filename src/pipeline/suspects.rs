//! Detects poison pictures, which crash the process or never fit in memory, so that none is retried
//! for ever.
//!
//! A picture that kills the process was never acknowledged, so it comes again early in the next
//! run. Each of a run's first pictures therefore has an empty file, `<digest>.<try>`, while it is
//! worked on. One that outlasts the process counts against its picture. No `fsync` is needed, since
//! it is the process that dies and not the host.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::{Mode, Rejection, lock};
use crate::crop::{self, Refusal};

const FOLDER: &str = "decoding";
/// More than the pipeline holds uncommitted, and so more than can come again before the culprit.
const WATCHED_PICTURES: usize = 8192;
/// Crashes before a picture is set aside. The first may be caused by another picture, and the
/// second by a `kill`.
const DEATHS: usize = 3;
/// A picture that needs this little cannot have used up the memory. It is far likelier to have been
/// first in line at each of several quick kills, so it gets many more tries.
const HARMLESS_BYTES: usize = 16 << 20;
const DEATHS_IF_HARMLESS: usize = 20;
/// How long a death counts against a picture.
const REMEMBERED: Duration = Duration::from_secs(24 * 3600);
/// A shortage of memory that lasts longer than this is not a passing one.
const LONGEST_SHORTAGE: Duration = Duration::from_secs(60);
const MAX_SHORTAGES: usize = 4096;

pub struct Suspects {
    dir: PathBuf,
    /// How many earlier runs died on each picture.
    deaths: HashMap<String, usize>,
    /// Pictures still to be watched in this run.
    to_watch: AtomicUsize,
    /// When each picture first found too little memory.
    shortages: Mutex<HashMap<String, Instant>>,
}

/// Dropping it says that the process outlived the picture, which clears its record.
pub struct Attempt(Vec<PathBuf>);

impl Drop for Attempt {
    fn drop(&mut self) {
        for path in &self.0 {
            let _ = fs::remove_file(path);
        }
    }
}

fn digest(picture: &[u8]) -> String {
    hex::encode(&Sha256::digest(picture)[..16])
}

impl Suspects {
    /// Reads what earlier runs left. A recording watches nothing, since no one starts it again.
    pub fn load(state_dir: &Path, mode: Mode) -> Self {
        let dir = state_dir.join(FOLDER);
        let mut deaths = HashMap::new();
        for entry in fs::read_dir(&dir).into_iter().flatten().flatten() {
            let made = entry.metadata().and_then(|file| file.modified());
            if made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > REMEMBERED)) {
                let _ = fs::remove_file(entry.path());
            } else if let Some((digest, number)) =
                entry.file_name().to_string_lossy().split_once('.')
            {
                let count = deaths.entry(digest.to_owned()).or_default();
                *count = number.parse().unwrap_or(0).max(*count);
            }
        }
        Self {
            dir,
            deaths,
            to_watch: AtomicUsize::new(match mode {
                Mode::Live => WATCHED_PICTURES,
                Mode::Replay => 0,
            }),
            shortages: Mutex::default(),
        }
    }

    /// Whether a run has died on this picture. It should then be decoded alone.
    pub fn includes(&self, picture: &[u8]) -> bool {
        !self.deaths.is_empty() && self.deaths.contains_key(&digest(picture))
    }

    /// Notes that work on a picture begins, unless it is set aside.
    pub fn attempt(&self, picture: &[u8]) -> Result<Attempt, Rejection> {
        let count_down = |left: usize| left.checked_sub(1);
        let watched = (self.to_watch).try_update(Ordering::Relaxed, Ordering::Relaxed, count_down);
        if watched.is_err() && !self.includes(picture) {
            return Ok(Attempt(Vec::new()));
        }
        let digest = digest(picture);
        let deaths = self.deaths.get(&digest).copied().unwrap_or(0);
        let is_harmless = || (1..=HARMLESS_BYTES).contains(&crop::memory_needed(picture, None));
        if deaths >= DEATHS_IF_HARMLESS || (deaths >= DEATHS && !is_harmless()) {
            return Err(Rejection::SetAside {
                cause: format!("reidd died {deaths} times while decoding it"),
            });
        }
        let path = |number: usize| self.dir.join(format!("{digest}.{number}"));
        // A disk that takes no file is the store's to report, and must not cost the picture.
        let _ = fs::create_dir_all(&self.dir).and_then(|()| File::create(path(deaths + 1)));
        Ok(Attempt((1..=deaths + 1).map(path).collect()))
    }

    /// The answer for a picture that found too little memory: temporary, until that has lasted.
    pub fn short_of_memory(&self, picture: &[u8], refusal: Refusal, now: Instant) -> Rejection {
        let mut shortages = lock(&self.shortages);
        shortages.retain(|_, since| now - *since < 10 * LONGEST_SHORTAGE);
        if shortages.len() >= MAX_SHORTAGES {
            return refusal.into();
        }
        let lasted = now - *shortages.entry(digest(picture)).or_insert(now);
        if lasted < LONGEST_SHORTAGE {
            return refusal.into();
        }
        Rejection::SetAside {
            cause: format!(
                "for {} s there was too little memory for it",
                lasted.as_secs()
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_deaths_in_a_row_set_a_picture_aside() {
        let dir = tempfile::tempdir().unwrap();
        let run = || Suspects::load(dir.path(), Mode::Live);
        let die = |times| (0..times).for_each(|_| std::mem::forget(run().attempt(b"a").unwrap()));
        die(DEATHS - 1);
        assert!(run().includes(b"a"));
        drop(run().attempt(b"a").unwrap());
        assert!(!run().includes(b"a"));
        die(DEATHS);
        assert!(matches!(
            run().attempt(b"a"),
            Err(Rejection::SetAside { .. })
        ));
        assert!(run().attempt(b"b").is_ok());
    }

    #[test]
    fn a_small_picture_outlasts_a_run_of_kills() {
        let dir = tempfile::tempdir().unwrap();
        let picture = include_bytes!("../../tests/fixtures/golden/figure.jpg");
        let attempt = || Suspects::load(dir.path(), Mode::Live).attempt(picture);
        (0..DEATHS_IF_HARMLESS).for_each(|_| std::mem::forget(attempt().unwrap()));
        assert!(attempt().is_err());
    }

    #[test]
    fn a_shortage_is_temporary_until_it_has_lasted() {
        let dir = tempfile::tempdir().unwrap();
        let (suspects, start) = (Suspects::load(dir.path(), Mode::Live), Instant::now());
        let answer = |picture: &[u8], seconds| {
            let now = start + Duration::from_secs(seconds);
            suspects.short_of_memory(picture, Refusal::OutOfMemory { bytes: 1 }, now)
        };
        assert!(answer(b"a", 0).is_temporary() && answer(b"a", 59).is_temporary());
        assert_eq!(answer(b"a", 60).reason(), "set_aside");
        assert!(answer(b"b", 60).is_temporary());
    }
}
