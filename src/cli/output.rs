//! Results, on standard output. A closed pipe is an error to return, where `println!` would panic.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

/// Prints text and ends the line.
pub fn line(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{text}")
}

/// Prints a value as one line of JSON.
pub fn json(value: &impl Serialize) -> io::Result<()> {
    line(serde_json::to_string(value)?)
}

/// The `--json` flag of every command that reports.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Format {
    /// Print JSON instead of text
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints a report as JSON, or as the text that `describe` makes of it.
    pub fn print<T: Serialize>(
        self,
        report: &T,
        describe: impl FnOnce(&T) -> String,
    ) -> io::Result<()> {
        if self.json {
            json(report)
        } else {
            line(describe(report).trim_end())
        }
    }
}
