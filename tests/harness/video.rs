//! Videos for tests, made by ffmpeg from the frames of PETS 2009 in `REIDD_PETS_FRAMES`.

use std::process::Command;

use super::Site;

/// An input for [`ffmpeg`]: ten frames a second of 768x576. Three people walk in the first of them.
pub const PETS: &str = "-framerate 10 -i PETS";
/// Quick to encode, with a key frame each second.
pub const H264: &str = "-c:v libx264 -preset ultrafast -g 10 -pix_fmt yuv420p";

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"))
}

/// The path of YOLOX-Nano.
pub fn detector() -> String {
    variable("REIDD_DATA") + "/networks/yolox-nano.onnx"
}

/// The `detector` key of a configuration.
pub fn detector_yaml() -> String {
    format!("detector: {{ model: {:?}, format: yolox }}\n", detector())
}

/// ffmpeg in the site's folder, with these words.
pub fn ffmpeg_command(site: &Site, words: &str) -> Command {
    let mut command = Command::new("ffmpeg");
    command.current_dir(site.path(""));
    command.args(["-nostdin", "-loglevel", "error", "-y"]);
    command.args(words.split(' ').map(|word| match word {
        "PETS" => variable("REIDD_PETS_FRAMES") + "/%06d.jpg",
        word => word.to_owned(),
    }));
    command
}

/// Runs that, and gives its standard output.
#[track_caller]
pub fn ffmpeg(site: &Site, words: &str) -> Vec<u8> {
    let output = ffmpeg_command(site, words)
        .output()
        .expect("install ffmpeg");
    super::stdout_of(output)
}
