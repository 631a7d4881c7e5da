//! Progress, on standard error.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::domain::Progress;

/// A bar on a terminal, and one line a stage anywhere else.
#[derive(Default)]
pub struct Bar(Mutex<Option<ProgressBar>>);

impl Bar {
    /// Takes the bar off the screen, as dropping it does.
    pub fn clear(&self) {
        *self.current() = None;
    }

    fn current(&self) -> std::sync::MutexGuard<'_, Option<ProgressBar>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Bar {
    fn begin(&self, stage: &str, steps: usize) {
        self.clear();
        if !std::io::stderr().is_terminal() {
            return eprintln!("{stage}");
        }
        let style =
            ProgressStyle::with_template("{msg} {wide_bar} {percent}% in {elapsed}, {eta} left")
                .expect("the template is valid");
        let bar = ProgressBar::new(steps as u64)
            .with_style(style)
            .with_message(stage.to_owned())
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(std::time::Duration::from_millis(250));
        *self.current() = Some(bar);
    }

    fn advance(&self, steps: usize) {
        if let Some(bar) = &*self.current() {
            bar.inc(steps as u64);
        }
    }
}
