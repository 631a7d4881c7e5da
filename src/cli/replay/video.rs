//! `reidd replay` on video files.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, anyhow, bail};
use serde::Serialize;

use super::{configure, replay, write_assignments, write_table};
use crate::cli::exit::UsageError;
use crate::cli::progress::Bar;
use crate::config::{Config, Detector, FrameRate, MAX_VIDEOS, Period};
use crate::daemon::{Clip, Footage, Recording, Replayed};
use crate::domain::{BoundingBox, CameraId, Timestamp};
use crate::network::DetectorFormat;
use crate::video::{self, Mark, VideoInput};

/// A file with one of these endings is taken for a video, even with none of the flags for one.
const ENDINGS: [&str; 18] = [
    "3gp", "asf", "avi", "dav", "flv", "h264", "h265", "hevc", "m2ts", "m4v", "mkv", "mov", "mp4",
    "mpeg", "mpg", "ts", "webm", "wmv",
];
/// 2000-01-01T00:00:00Z, so that an event's time of day is its place in the video.
const USUAL_START_MILLIS: i64 = 946_684_800_000;

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Video")]
pub struct Args {
    /// The ONNX file of the network that finds people [default: the configuration's]
    #[arg(long, value_name = "FILE")]
    detector: Option<PathBuf>,
    /// Its family [default: yolox]
    #[arg(long, value_name = "FORMAT", requires = "detector")]
    detector_format: Option<DetectorFormat>,
    /// The most frames a second that are looked at [default: the camera's, or 7]
    #[arg(long, value_name = "N")]
    fps: Option<FrameRate>,
    /// When the videos start, or one of them: 2024-05-06T08:14:00Z, or gate=+12s for one that
    /// starts later than the rest. It may be repeated [default: together, at 2000-01-01T00:00:00Z]
    #[arg(long, value_name = "[CAMERA=]TIME")]
    start: Vec<Start>,
    /// Also write DIR/CAMERA.identities.mp4, with the identities drawn
    #[arg(long)]
    render: bool,
}

impl Args {
    pub fn applies_to(&self, inputs: &[PathBuf]) -> bool {
        let is_video = |path: &PathBuf| {
            let ending = path.extension().unwrap_or_default();
            ENDINGS
                .iter()
                .any(|known| ending.eq_ignore_ascii_case(known))
                && !path.is_dir()
        };
        let has_flag = self.detector.is_some() || self.fps.is_some() || self.render;
        has_flag || !self.start.is_empty() || inputs.iter().any(is_video)
    }

    /// A camera with no time of its own starts at the time for all, or else with the earliest.
    fn start_of(&self, camera: &CameraId) -> Timestamp {
        let mut for_all = None;
        let mut earliest: Option<Timestamp> = None;
        let mut delay = Period::seconds(0);
        for start in &self.start {
            match start {
                Start::All(time) => for_all = Some(*time),
                Start::At(own, time) if own == camera => return *time,
                Start::At(_, time) => earliest = Some(earliest.unwrap_or(*time).min(*time)),
                Start::Later(own, period) if own == camera => delay = *period,
                Start::Later(..) => {}
            }
        }
        let usual = Timestamp::from_millis(USUAL_START_MILLIS);
        for_all.or(earliest).unwrap_or(usual) + delay.0
    }
}

#[derive(Debug, Clone)]
enum Start {
    All(Timestamp),
    At(CameraId, Timestamp),
    Later(CameraId, Period),
}

impl FromStr for Start {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let Some((camera, time)) = text.rsplit_once('=') else {
            return Ok(Self::All(text.parse()?));
        };
        Ok(match time.strip_prefix('+') {
            Some(delay) => Self::Later(camera.parse()?, delay.parse()?),
            None => Self::At(camera.parse()?, time.parse()?),
        })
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

pub fn run(args: &super::Args) -> anyhow::Result<super::Summary> {
    let start = Instant::now();
    let cameras = cameras(args)?;
    let names = args.inputs.iter().map(|path| path.display());
    let mut config = configure(args, cameras.iter().zip(names))?;
    let footage = footage(args, cameras, &mut config)?;
    let clips = &footage.clips;

    let replayed = replay(args, config, Recording::Video(&footage))?;
    let crops = write_tables(&args.out, clips, &replayed)?;
    if replayed.boxes.is_empty() {
        tracing::warn!(
            "no one was found: check that the detector's first class is `person`, and that people are over a tenth of the frame high"
        );
    }
    let mut rendered = Vec::new();
    for (place, clip) in clips.iter().enumerate().filter(|_| args.video.render) {
        let target = render_target(&args.out, &clip.path);
        render(clip, &marks(place, &replayed), &target)
            .with_context(|| format!("cannot write {}", target.display()))?;
        rendered.push(target.display().to_string());
    }
    Ok(super::Summary {
        video: Some(Summary {
            frames: replayed.frames,
            boxes: replayed.boxes.len(),
            rendered,
        }),
        ..super::Summary::new(replayed, crops, start)
    })
}

/// The camera of each file, once the files are found to be there and to go together.
fn cameras(args: &super::Args) -> anyhow::Result<Vec<CameraId>> {
    let misuse = |message: String| anyhow!(UsageError(message));
    if args.inputs.len() > MAX_VIDEOS {
        bail!(misuse(format!(
            "there are more videos than the limit of {MAX_VIDEOS}"
        )));
    }
    if args.embeddings.is_some() {
        bail!(misuse(
            "--embeddings goes with a manifest, not with videos".to_owned()
        ));
    }
    let mut cameras: Vec<CameraId> = Vec::new();
    for path in &args.inputs {
        let name = path.display();
        VideoInput::file(path).with_context(|| format!("cannot use {name}"))?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let camera = (stem.parse())
            .map_err(|cause| misuse(format!("{name} cannot name a camera: {cause}; rename it")))?;
        if cameras.contains(&camera) {
            bail!(misuse(format!(
                "two videos would be the camera {stem:?}: rename one"
            )));
        }
        cameras.push(camera);
        if args.video.render
            && let Ok(target) = render_target(&args.out, path).canonicalize()
            && (args.inputs.iter())
                .any(|input| input.canonicalize().is_ok_and(|path| path == target))
        {
            let target = target.display();
            bail!(misuse(format!(
                "--render would replace {target}: give --out another folder"
            )));
        }
    }
    for start in &args.video.start {
        if let Start::At(camera, _) | Start::Later(camera, _) = start
            && !cameras.contains(camera)
        {
            let camera = camera.as_str();
            bail!(misuse(format!(
                "--start names {camera:?}: give a video's name, less its ending"
            )));
        }
    }
    Ok(cameras)
}

/// Finds ffmpeg and loads the detector, which it enters in the configuration.
fn footage(
    args: &super::Args,
    cameras: Vec<CameraId>,
    config: &mut Config,
) -> anyhow::Result<Footage> {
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
    if config.detector.is_none() {
        let how = Detector::HOW_TO_GET;
        bail!(UsageError(format!(
            "a video needs --detector FILE, to find its people. {how}"
        )));
    }
    video::check_ffmpeg()?;
    let detector = video::load_detector(config).map_err(|problem| {
        match (&args.video.detector, &args.config) {
            (None, Some(path)) => anyhow!(problem.in_file(path)),
            _ => anyhow!("{}", problem.without_key()),
        }
    })?;
    let clip = |(path, camera): (&PathBuf, CameraId)| {
        let stated = config
            .camera(&camera)
            .and_then(|camera| camera.video.as_ref());
        Clip {
            path: path.clone(),
            start: args.video.start_of(&camera),
            rate: args
                .video
                .fps
                .or(stated.map(|video| video.fps))
                .unwrap_or_default(),
            camera,
        }
    };
    Ok(Footage {
        clips: args.inputs.iter().zip(cameras).map(clip).collect(),
        detector: Arc::new(detector),
    })
}

/// Writes `boxes.csv` and `assignments.csv`, and says how many of the boxes were crops.
fn write_tables(out: &Path, clips: &[Clip], replayed: &Replayed) -> anyhow::Result<usize> {
    let all = replayed.boxes.iter().zip(&replayed.rows);
    let lines = all.clone().map(|(seen, outcome)| {
        let (camera, BoundingBox { x, y, w, h }) = (&clips[seen.clip].camera, seen.position);
        (
            camera,
            seen.frame,
            x,
            y,
            w,
            h,
            &seen.track,
            outcome.identity,
        )
    });
    let header = ["camera", "frame", "x", "y", "w", "h", "track", "identity"];
    write_table(&out.join("boxes.csv"), &header, lines)?;

    let paths = Vec::from_iter(clips.iter().map(|clip| clip.path.to_string_lossy()));
    let crops = all.filter(|(seen, _)| seen.is_crop).map(|(seen, outcome)| {
        let given = (
            &*paths[seen.clip],
            &clips[seen.clip].camera,
            Some(&seen.track),
        );
        (given, outcome)
    });
    write_assignments(out, crops.clone())?;
    Ok(crops.count())
}

fn render_target(out: &Path, video: &Path) -> PathBuf {
    let mut name = video.file_stem().unwrap_or_default().to_owned();
    name.push(".identities.mp4");
    out.join(name)
}

fn marks(clip: usize, replayed: &Replayed) -> Vec<Mark> {
    let all = replayed.boxes.iter().zip(&replayed.rows);
    let marks = all
        .filter(|(seen, _)| seen.clip == clip)
        .map(|(seen, outcome)| Mark {
            seconds: seen.seconds,
            position: seen.position,
            track: seen.track.clone(),
            identity: outcome.identity,
        });
    marks.collect()
}

fn render(clip: &Clip, marks: &[Mark], target: &Path) -> anyhow::Result<()> {
    let (source, target) = (VideoInput::file(&clip.path)?, std::path::absolute(target)?);
    let stage = format!("Drawing on {}", clip.camera);
    Ok(video::render(
        &source,
        marks,
        &target,
        (&stage, &Bar::default()),
    )?)
}
