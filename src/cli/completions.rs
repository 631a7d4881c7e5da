//! `reidd completions`.

use clap::CommandFactory;

use super::{Command, output};

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd completions bash > /etc/bash_completion.d/reidd")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Command::command(), "reidd", &mut script);
    Ok(output::line(String::from_utf8(script)?.trim_end())?)
}
