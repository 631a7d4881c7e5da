//! Exit codes: 0 on success, 2 for usage, 78 for bad configuration, 1 otherwise.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use crate::config::{ConfigError, Problem};
use crate::daemon::DaemonError;

/// Arguments that parse, but do not make sense together.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// Names the configuration file in a daemon's error, if one of its keys is the cause.
pub fn blame_file(error: DaemonError, config: &Path) -> anyhow::Error {
    match error {
        DaemonError::Config(problem) => problem.in_file(config).into(),
        other => other.into(),
    }
}

/// Prints a command's failure, if any, and picks the exit code.
pub fn report(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    // A reader such as `head` has seen enough.
    if (error.downcast_ref::<io::Error>()).is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error:#}");
    if error.is::<UsageError>() {
        ExitCode::from(2)
    } else if error.is::<ConfigError>() || error.is::<Problem>() {
        ExitCode::from(78)
    } else {
        ExitCode::FAILURE
    }
}
