//! What a file says of itself, without decoding it.

use std::path::Path;

use super::{VideoError, VideoInput, ffmpeg};
use crate::domain::Timestamp;

/// A file with one of these endings is a bare stream, with no container to give its frames times.
const BARE_ENDINGS: [&str; 5] = ["264", "265", "h264", "h265", "hevc"];

/// ffmpeg's log for a file and these output options. A pipe can be read only once, so it gives none.
fn log_of(path: &Path, options: &[&str]) -> Result<String, VideoError> {
    if !path.is_file() {
        return Ok(String::new());
    }
    let mut command = ffmpeg::command("info");
    let output = command
        .args(VideoInput::file(path)?.arguments)
        .args(options)
        .output();
    let log = output
        .map_err(|cause| VideoError::NoFfmpeg { cause })?
        .stderr;
    Ok(String::from_utf8_lossy(&log).into_owned())
}

/// When the file's own metadata says that it was recorded.
pub fn creation_time(path: &Path) -> Result<Option<Timestamp>, VideoError> {
    let log = log_of(path, &[])?;
    let mut values = log.lines().filter_map(|line| {
        let (name, value) = line.split_once(':')?;
        name.trim_end()
            .ends_with(" creation_time")
            .then(|| value.parse().ok())?
    });
    // A device with no clock writes the start of an epoch.
    Ok(values.find(|&time| time > Timestamp::MIN))
}

/// Whether a file is a bare stream that does not state its frame rate. ffmpeg would assume 25.
pub fn lacks_frame_rate(path: &Path) -> Result<bool, VideoError> {
    let ending = path.extension().unwrap_or_default();
    if !BARE_ENDINGS
        .iter()
        .any(|bare| ending.eq_ignore_ascii_case(bare))
    {
        return Ok(false);
    }
    let options = "-c copy -bsf:v trace_headers -frames:v 1 -f null -";
    let log = log_of(path, &Vec::from_iter(options.split(' ')))?;
    let is_bare = ["Input #0, h264,", "Input #0, hevc,"]
        .iter()
        .any(|start| log.contains(start));
    let states_rate =
        |line: &str| line.contains("timing_info_present_flag") && line.ends_with("= 1");
    Ok(is_bare && log.contains("Sequence Parameter Set") && !log.lines().any(states_rate))
}
