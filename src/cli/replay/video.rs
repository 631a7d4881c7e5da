//! `reidd replay` on video files.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, anyhow, bail};
use serde::Serialize;

use super::recordings::{self, Recorded, has_video_ending, videos_in};
use super::starts::Start;
use super::{boxes, configure, replay};
use crate::cli::exit::UsageError;
use crate::config::{Aspect, Config, Detector, FrameRate, Pattern};
use crate::daemon::{Footage, Recording};
use crate::network::DetectorFormat;
use crate::video::{self, Clip};

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Video")]
pub struct Args {
    /// The ONNX file of the network that finds people [default: the configuration's, or the one
    /// from `reidd fetch`]
    #[arg(long, value_name = "FILE")]
    detector: Option<PathBuf>,
    /// Its family [default: yolox]
    #[arg(long, value_name = "FORMAT", requires = "detector")]
    detector_format: Option<DetectorFormat>,
    /// The most frames a second that are looked at [default: the camera's, or 7]
    #[arg(long, value_name = "N")]
    fps: Option<FrameRate>,
    /// How to read each video's camera and start from its path, such as
    /// "{camera}_{time:%Y%m%d_%H%M%S}.mp4". A camera's files are then played as one video
    #[arg(long, value_name = "PATTERN")]
    pattern: Option<Pattern>,
    /// When the videos start: 2024-05-06T08:14:00Z, gate=+12s for one that starts later than the rest,
    /// or `recorded` for what each file's metadata says. It may be repeated [default: together, at
    /// 2000-01-01T00:00:00Z]
    #[arg(long, value_name = "[CAMERA=]TIME")]
    start: Vec<Start>,
    /// The picture's true shape, such as 16:9, for a recorder that squeezes it and does not say so
    #[arg(long, value_name = "W:H")]
    aspect: Option<Aspect>,
    /// The rate at which the videos were filmed, in place of the times that they state
    #[arg(long, value_name = "N")]
    source_fps: Option<FrameRate>,
    /// Also write DIR/NAME.identities.mp4 for each video, with the identities drawn
    #[arg(long)]
    render: bool,
}

impl Args {
    /// Whether these are videos, or folders of them.
    pub fn applies_to(&self, inputs: &[PathBuf]) -> bool {
        let is_manifest = |path: &PathBuf| {
            path.extension()
                .is_some_and(|ending| ending.eq_ignore_ascii_case("csv"))
        };
        let is_video = |path: &PathBuf| match path.is_dir() {
            true => {
                !path.join("manifest.csv").is_file() && videos_in(path).flatten().next().is_some()
            }
            false => has_video_ending(path),
        };
        !inputs.iter().any(is_manifest) && (self.has_any() || inputs.iter().any(is_video))
    }

    pub fn has_any(&self) -> bool {
        let has_number = self.fps.or(self.source_fps).is_some() || self.aspect.is_some();
        has_number
            || self.render
            || self.detector.is_some()
            || self.pattern.is_some()
            || !self.start.is_empty()
    }
}

/// What a replay's summary gains.
#[derive(Serialize)]
pub struct Summary {
    frames: u64,
    boxes: usize,
    rendered: Vec<String>,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frames, boxes, .. } = self;
        writeln!(f, "Wrote {boxes} boxes from {frames} frames to boxes.csv")?;
        self.rendered
            .iter()
            .try_for_each(|path| writeln!(f, "Wrote {path}"))
    }
}

/// The videos that the arguments name.
pub fn find(args: &super::Args) -> anyhow::Result<Vec<Recorded>> {
    let config = args
        .config
        .as_deref()
        .map(Config::load_as_client)
        .transpose()?;
    recordings::find(
        &args.inputs,
        args.video.pattern.as_ref(),
        &args.video.start,
        config.as_ref(),
    )
}

pub fn run(args: &super::Args, mut files: Vec<Recorded>) -> anyhow::Result<super::Summary> {
    let start = Instant::now();
    check(args, &files)?;
    let mut config = configure(
        args,
        files.iter().map(|file| (&file.camera, file.path.display())),
    )?;
    let detector = load_detector(args, &mut config)?;
    recordings::date(&mut files, &args.video.start)?;
    files.sort_by_key(|file| file.start);
    let targets = render_targets(args, &files);
    let clips = files
        .into_iter()
        .map(|file| clip(file, &args.video, &config));
    let footage = Footage {
        clips: clips.collect::<anyhow::Result<_>>()?,
        rate: args.video.fps,
        detector: Arc::new(detector),
    };

    let mut replayed = replay(args, config, Recording::Video(&footage))?;
    let (mut filmed, outcomes) = (
        replayed.filmed.take().expect("it was video"),
        &replayed.outcomes,
    );
    let crops = boxes::write_tables(&args.out, &mut filmed, outcomes)
        .with_context(|| format!("cannot write the tables in {}", args.out.display()))?;
    if filmed.boxes.len == 0 {
        tracing::warn!(
            "no one was found: check that the detector's first class is `person`, and that people are 60 pixels high or more"
        );
    }
    if args.keep {
        boxes::keep(&args.out, &mut filmed, outcomes)?;
    }
    let rendered = match args.video.render {
        true => boxes::render(&targets, &mut filmed, outcomes)?,
        false => Vec::new(),
    };
    Ok(super::Summary {
        video: Some(Summary {
            frames: replayed.frames,
            boxes: filmed.boxes.len,
            rendered,
        }),
        ..super::Summary::new(replayed, crops, start)
    })
}

fn render_targets(args: &super::Args, files: &[Recorded]) -> Vec<PathBuf> {
    let files = Vec::from_iter(files.iter().map(|file| (file.path.as_path(), &file.camera)));
    boxes::render_targets(&args.out, &files)
}

fn check(args: &super::Args, files: &[Recorded]) -> anyhow::Result<()> {
    if args.embeddings.is_some() {
        bail!(UsageError(
            "--embeddings goes with a manifest of crops, not with videos".to_owned()
        ));
    }
    recordings::check(files, &args.video.start)?;
    if !args.video.render {
        return Ok(());
    }
    let inputs = std::collections::HashSet::<_>::from_iter(
        files.iter().flat_map(|file| file.path.canonicalize()),
    );
    let mut existing = render_targets(args, files)
        .into_iter()
        .flat_map(|target| target.canonicalize());
    match existing.find(|target| inputs.contains(target)) {
        Some(target) => bail!(UsageError(format!(
            "--render would replace {}: give --out another folder",
            target.display()
        ))),
        None => Ok(()),
    }
}

/// Finds ffmpeg and loads the detector, which it enters in the configuration.
fn load_detector(
    args: &super::Args,
    config: &mut Config,
) -> anyhow::Result<crate::network::Detector> {
    if let Some(model) = args.video.detector.clone() {
        config.detector = Some(Detector {
            model,
            format: args.video.detector_format.unwrap_or(DetectorFormat::Yolox),
            min_score: config
                .detector
                .as_ref()
                .and_then(|detector| detector.min_score),
        });
    }
    if config.detector.is_none() && Detector::fetched().is_none() {
        let how = Detector::HOW_TO_GET;
        bail!(UsageError(format!(
            "a video needs --detector FILE, to find its people. {how}"
        )));
    }
    video::check_ffmpeg()?;
    video::load_detector(config).map_err(|problem| match (&args.video.detector, &args.config) {
        (None, Some(path)) => anyhow!(problem.in_file(path)),
        _ => anyhow!("{}", problem.without_key()),
    })
}

fn clip(file: Recorded, args: &Args, config: &Config) -> anyhow::Result<Clip> {
    if args.source_fps.is_none() && video::lacks_frame_rate(&file.path)? {
        let name = file.path.display();
        bail!(UsageError(format!(
            "{name} does not state its frame rate: give the camera's with --source-fps"
        )));
    }
    let stated = config
        .camera(&file.camera)
        .and_then(|camera| camera.video.as_ref());
    Ok(Clip {
        path: file.path,
        camera: file.camera,
        start: file.start.expect("every file has been dated"),
        aspect: args.aspect.or(stated.and_then(|video| video.aspect)),
        source_rate: args.source_fps,
    })
}
