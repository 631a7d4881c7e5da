//! Runs the engine's tries at a better model.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Rejection;
use crate::engine::{FitOrder, FitResult};
use crate::learning::MAX_TRACKS;
use crate::store::Reader;

const LOWEST_PRIORITY: i32 = 19;

pub fn run(order: &FitOrder, store: &Reader, site: &str) -> FitResult {
    let tracks = match store.kept_tracks(MAX_TRACKS) {
        Ok(tracks) => tracks,
        Err(failure) => return FitResult::failed(order.generation, failure),
    };
    catch_unwind(AssertUnwindSafe(|| order.run(&tracks, site))).unwrap_or_else(|panic| {
        let cause = Rejection::panic_text(&*panic);
        let reason = format!("fitting failed, which is a bug ({cause}): please report it");
        FitResult::failed(order.generation, reason)
    })
}

/// Runs a fit on a thread that takes only what time the others leave. That is a pool of one, so the
/// linear algebra takes no more. No one waits for it at shutdown, since it writes nothing.
pub fn in_background(
    fit: impl FnOnce() + Send + 'static,
) -> Result<(), rayon::ThreadPoolBuildError> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .thread_name(|_| "learning".to_owned())
        .start_handler(|_| {
            // On Linux this lowers the calling thread alone.
            let _ = rustix::process::setpriority_process(None, LOWEST_PRIORITY);
        })
        .build()?;
    pool.spawn(fit);
    Ok(())
}
