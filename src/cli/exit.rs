//! Exit codes: 0 on success, 2 for usage, 78 for bad configuration, 1 otherwise.

use std::io;
use std::process::ExitCode;

/// Arguments that parse, but do not make sense together.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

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
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}
