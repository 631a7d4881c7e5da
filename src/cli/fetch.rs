//! `reidd fetch`.

use anyhow::Context;

use super::output;
use crate::client::download::{Expected, download};
use crate::config::Detector;

const URL: &str =
    "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx";
const YOLOX_NANO: Expected = Expected {
    bytes: 3_659_407,
    sha256: "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
};

#[derive(Debug, Clone, clap::ValueEnum)]
enum Name {
    /// Megvii's YOLOX-Nano (Apache-2.0, 4 MB)
    YoloxNano,
}

/// Download a person detector, for video
///
/// The file is checked against its SHA-256 and saved in this user's cache. From then on it is the
/// default detector. No other command downloads anything.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd fetch yolox-nano")]
pub struct Args {
    /// Which detector
    name: Name,
    /// Download it from a mirror, in place of its makers' site
    #[arg(long, value_name = "URL", default_value = URL, hide_default_value = true)]
    from: String,
}

pub fn run(
    Args {
        name: Name::YoloxNano,
        from,
    }: Args,
) -> anyhow::Result<()> {
    let target =
        Detector::cache_path().context("this user has no cache folder: set XDG_CACHE_HOME")?;
    if !std::fs::read(&target).is_ok_and(|content| YOLOX_NANO.matches(&content)) {
        let outcome = crate::daemon::runtime()?.block_on(download(&from, &YOLOX_NANO, &target));
        outcome.with_context(|| format!("cannot fetch {from}"))?;
    }
    Ok(output::line(format!(
        "The default detector is {}",
        target.display()
    ))?)
}
