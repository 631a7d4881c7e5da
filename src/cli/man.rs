//! `reidd man`.

use std::path::PathBuf;

use anyhow::Context;
use clap::CommandFactory;

use super::{Command, output};

/// Print the manual page, or write one for each command
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd man --out /usr/local/share/man/man1")]
pub struct Args {
    /// Write reidd.1, reidd-run.1 and the rest into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let command = Command::command().disable_help_subcommand(true);
    let Some(folder) = args.out else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page)?;
        return Ok(output::line(String::from_utf8(page)?.trim_end())?);
    };
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(command, &folder))
        .with_context(|| format!("cannot write to {}", folder.display()))
}
