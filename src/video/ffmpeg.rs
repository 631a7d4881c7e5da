//! ffmpeg as a child process.

use std::process::{Child, Command, Stdio};

use super::{VideoError, tether};

const PROGRAM: &str = "ffmpeg";
/// The version of libavformat in ffmpeg 5.1, the first that takes every option used.
const OLDEST_LIBRARY: (u32, u32) = (59, 27);
const HARDWARE_FAILURES: [&str; 3] = ["evice setup failed", "Device creation failed", "hwaccel"];

/// An ffmpeg that logs each line with its level, and ends with the thread that spawns it.
pub fn command(level: &str) -> Command {
    let mut command = tether::command(PROGRAM);
    command.args(["-nostdin", "-hide_banner", "-nostats", "-loglevel"]);
    command.arg(format!("repeat+level+{level}"));
    // A report would be a file with the URL in it.
    command
        .env_remove("FFREPORT")
        .env("AV_LOG_FORCE_NOCOLOR", "1");
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// Dropping it kills the process, and waits for it.
pub struct Running(pub Child);

impl Running {
    pub fn spawn(command: &mut Command) -> Result<Self, VideoError> {
        let child = command.spawn();
        child
            .map(Self)
            .map_err(|cause| VideoError::NoFfmpeg { cause })
    }

    /// Waits for it to end. `said` is what it logged of any failure.
    pub fn finish(&mut self, said: &str) -> Result<(), VideoError> {
        let said = match self.0.wait() {
            Ok(status) if status.success() => return Ok(()),
            Ok(_) if said.contains("401 Unauthorized") || said.contains("403 Forbidden") => {
                return Err(VideoError::Login);
            }
            Ok(_)
                if ["'tls' not on whitelist", "'https' not on whitelist"]
                    .iter()
                    .any(|phrase| said.contains(phrase)) =>
            {
                return Err(VideoError::LeadsToTls);
            }
            Ok(_) if HARDWARE_FAILURES.iter().any(|phrase| said.contains(phrase)) => {
                let said = said.to_owned();
                return Err(VideoError::Hardware { said });
            }
            Ok(_) if said.contains("matches no streams") => return Err(VideoError::NoVideo),
            Ok(status) if said.is_empty() || status.code().is_none() => status.to_string(),
            Ok(_) => said.to_owned(),
            Err(cause) => cause.to_string(),
        };
        Err(VideoError::Failed { said })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// What ffmpeg prints for an option such as `-version`.
pub fn ask(option: &str) -> Result<String, VideoError> {
    let output = Command::new(PROGRAM)
        .arg(option)
        .stdin(Stdio::null())
        .output();
    let output = output.map_err(|cause| VideoError::NoFfmpeg { cause })?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn check() -> Result<(), VideoError> {
    let answer = ask("-version")?;
    if library_version(&answer) < Some(OLDEST_LIBRARY) {
        let found = Vec::from_iter(answer.split_whitespace().take(3)).join(" ");
        return Err(VideoError::OldFfmpeg { found });
    }
    Ok(())
}

/// The program's own version may be only a commit's name, but its library's is always numbers.
fn library_version(answer: &str) -> Option<(u32, u32)> {
    let line = answer
        .lines()
        .find_map(|line| line.strip_prefix("libavformat"))?;
    let mut numbers = line.split('.').map(|number| number.trim().parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_read_from_the_librarys_line() {
        let answer = "ffmpeg version N-1-gabc\nlibavcodec     60.  3.100\n\
                      libavformat    58. 76.100 / 58. 76.100\n";
        assert_eq!(library_version(answer), Some((58, 76)));
        assert_eq!(library_version("something else"), None);
    }
}
