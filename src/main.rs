//! The `reidd` command.

fn main() -> std::process::ExitCode {
    reidd::run_command_line()
}
