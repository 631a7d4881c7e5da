//! The command line: one file a command. Results go to standard output, and logs and progress to
//! standard error. Each command's help is the documentation of its `Args`.

#![allow(clippy::print_stdout, clippy::print_stderr)]

mod adapt;
mod backup;
mod bench;
mod check;
mod completions;
mod console;
mod correct;
mod demo;
mod describe;
mod eval;
mod events;
mod exit;
mod export;
mod fetch;
mod fit_rule;
mod forget;
mod import;
mod inspect;
mod learning;
mod man;
mod open;
mod output;
mod pip;
mod progress;
mod remote;
mod replay;
mod report;
mod restore;
mod run;
mod search;
mod simulate;
mod status;
mod tag;
mod train;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

/// Links pedestrian crops across cameras into a durable stream of identity events
#[derive(Debug, Parser)]
#[command(name = "reidd", version, after_help = "Example:\n  reidd demo")]
enum Command {
    Demo(demo::Args),
    Run(run::Args),
    Check(check::Args),
    Fetch(fetch::Args),
    Replay(replay::Args),
    Open(open::Args),
    Train(train::Args),
    Adapt(adapt::Args),
    Import(import::Args),
    FitRule(fit_rule::Args),
    Eval(eval::Args),
    Describe(describe::Args),
    Inspect(inspect::Args),
    Bench(bench::Args),
    Simulate(simulate::Args),
    Status(status::Args),
    Console(console::Args),
    Learning(learning::Args),
    Events(events::Args),
    Report(report::Args),
    Search(search::Args),
    Move(correct::MoveArgs),
    Merge(correct::MergeArgs),
    Undo(correct::UndoArgs),
    Tag(tag::Args),
    Forget(forget::Args),
    Export(export::Args),
    Backup(backup::Args),
    Restore(restore::Args),
    Completions(completions::Args),
    Man(man::Args),
}

/// Runs the command named by the process's arguments.
pub fn main() -> ExitCode {
    if let Err(cause) = crate::video::tether::become_program_if_asked() {
        return exit::report(Err(cause.into()));
    }
    crate::network::disable_telemetry();
    crate::network::fall_back_on(pip::onnxruntime);
    let command = Command::parse();
    start_logging(matches!(command, Command::Run(_)));
    exit::report(match command {
        Command::Demo(args) => demo::run(args),
        Command::Run(args) => run::run(args),
        Command::Check(args) => check::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Fetch(args) => fetch::run(args),
        Command::Open(args) => open::run(args),
        Command::Train(args) => train::run(args),
        Command::Adapt(args) => adapt::run(args),
        Command::Import(args) => import::run(args),
        Command::FitRule(args) => fit_rule::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Describe(args) => describe::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Simulate(args) => simulate::run(args),
        Command::Status(args) => status::run(args),
        Command::Console(args) => console::run(args),
        Command::Learning(args) => learning::run(args),
        Command::Events(args) => events::run(args),
        Command::Report(args) => report::run(args),
        Command::Search(args) => search::run(args),
        Command::Move(args) => correct::move_track(args),
        Command::Merge(args) => correct::merge(args),
        Command::Undo(args) => correct::undo(args),
        Command::Tag(args) => tag::run(args),
        Command::Forget(args) => forget::run(args),
        Command::Export(args) => export::run(args),
        Command::Backup(args) => backup::run(args),
        Command::Restore(args) => restore::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
    })
}

/// The service tells what it does; other commands speak up only about trouble. `REIDD_LOG`
/// overrides both.
fn start_logging(service: bool) {
    let default = if service { "warn,reidd=info" } else { "warn" };
    let filter = EnvFilter::try_from_env("REIDD_LOG").unwrap_or_else(|_| default.into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .init();
}
