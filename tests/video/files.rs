//! `reidd replay` on video files. The ignored tests need ffmpeg, ONNX Runtime in `ORT_DYLIB_PATH`,
//! and `networks/yolox-nano.onnx` in `REIDD_DATA`.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::process::{Command, Output};

use serde::Deserialize;
use serde_json::Value;

use crate::harness::video::{H264, PETS, detector, detector_yaml, ffmpeg};
use crate::harness::{Site, complaint_of, json_of, of_type, read_log, reidd};
use crate::{Detection, assert_as_published, folder, score, terrace};

/// The overlap that makes a box a marked person's.
const SAME_BOX: f64 = 0.5;

#[derive(Debug, PartialEq, Deserialize)]
pub struct Line {
    camera: String,
    pub frame: u32,
    x: i32,
    y: i32,
    w: i32,
    h: i32,
    track: String,
    pub identity: String,
}

impl Line {
    /// The detector takes a small blue sign at the top left of PETS for a person.
    pub fn is_on_the_sign(&self) -> bool {
        self.x < 60 && self.y < 130 && self.h < 60
    }

    pub fn moved_by(self, x: i32, y: i32) -> Self {
        Self {
            x: self.x + x,
            y: self.y + y,
            ..self
        }
    }

    /// The left, top, width and height of its middle, clear of any outline.
    pub fn inside(&self) -> [u32; 4] {
        [self.x + 6, self.y + 6, self.w - 12, self.h - 12].map(|side| side as u32)
    }

    fn overlap(&self, other: &Detection) -> f64 {
        let width = (self.x + self.w).min(other.x + other.w) - self.x.max(other.x);
        let height = (self.y + self.h).min(other.y + other.h) - self.y.max(other.y);
        let shared = width.max(0) * height.max(0);
        f64::from(shared) / f64::from(self.w * self.h + other.w * other.h - shared)
    }

    /// Whose marked box it is, if `frame` is its frame of PETS.
    pub fn person<'a>(&self, marked: &'a [Detection], frame: u32) -> Option<&'a str> {
        let together = marked.iter().filter(|line| line.frame == frame);
        let best = together.max_by(|a, b| self.overlap(a).total_cmp(&self.overlap(b)))?;
        (self.overlap(best) >= SAME_BOX).then_some(&best.person)
    }
}

pub fn marked() -> Vec<Detection> {
    let file = csv::Reader::from_path(folder("REIDD_DATA").join("video/pets09-marked.csv"));
    file.unwrap()
        .into_deserialize()
        .map(Result::unwrap)
        .collect()
}

/// `reidd replay WORDS`, into `out`. The word `YOLOX` stands for the detector.
fn command(site: &Site, words: &str) -> Command {
    let mut command = reidd();
    command.current_dir(site.path(""));
    command.args(["replay", "--out", "out", "--json"]);
    command.args(words.split(' ').map(|word| match word {
        "YOLOX" => format!("--detector={}", detector()),
        word => word.to_owned(),
    }));
    command
}

pub fn run(site: &Site, words: &str) -> Output {
    command(site, words).output().unwrap()
}

#[track_caller]
pub fn replay(site: &Site, words: &str) -> (Value, Vec<Line>) {
    let summary = json_of(run(site, words));
    let file = csv::Reader::from_path(site.path("out/boxes.csv")).unwrap();
    (
        summary,
        file.into_deserialize().map(Result::unwrap).collect(),
    )
}

#[track_caller]
fn assert_on_people(lines: &[Line], frame_of_pets: impl Fn(u32) -> u32) {
    let marked = marked();
    // The detector takes something small at the top left for a person. No one marked is so short.
    // Its boxes also stray where two people overlap. Turned or misdated ones would nearly all miss.
    let lines = Vec::from_iter(lines.iter().filter(|line| line.h >= 40));
    let is_right = |line: &&&Line| line.person(&marked, frame_of_pets(line.frame)).is_some();
    let right = lines.iter().filter(is_right).count();
    assert!(
        right >= 20 && 10 * right >= 7 * lines.len(),
        "{right} of {}",
        lines.len()
    );
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn pets_as_a_video_file() {
    let site = Site::new("");
    ffmpeg(&site, &format!("{PETS} -c copy pets.avi"));
    let (summary, lines) = replay(&site, "YOLOX pets.avi");
    assert_eq!(summary["frames"], 557, "seven of each ten");
    let marked = marked();
    let crops = lines
        .iter()
        .filter_map(|line| Some((line.person(&marked, line.frame)?, &*line.identity)));
    let crops = Vec::from_iter(crops);
    // A tracker that left out the hard boxes would score well on the rest.
    assert!(2 * crops.len() > marked.len(), "{} boxes", crops.len());
    assert_as_published(
        score(&crops),
        "explanation/accuracy.md",
        "reidd, at 7 frames a second",
    );
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime and REIDD_DATA"]
fn the_terrace_as_two_video_files() {
    let site = Site::new("");
    for camera in terrace::CAMERAS {
        fs::copy(terrace::video(camera), site.path(&format!("{camera}.mp4"))).unwrap();
    }
    let (summary, lines) = replay(&site, "YOLOX c0.mp4 c1.mp4");
    assert_eq!(
        summary["overlaps"][0]["cameras"],
        serde_json::json!(terrace::CAMERAS)
    );
    let marked = terrace::boxes("terrace-marked.csv");
    let mut crops = Vec::new();
    for line in &lines {
        // Only some frames are marked, so a box is compared with the nearest of them.
        let near = marked
            .iter()
            .filter(|seen| seen.camera == line.camera && seen.frame.abs_diff(line.frame) <= 2);
        let best = near.max_by(|a, b| line.overlap(a).total_cmp(&line.overlap(b)));
        let best = best.filter(|best| line.overlap(best) >= SAME_BOX);
        crops.extend(best.map(|best| (&*best.person, &*line.identity)));
    }
    assert!(
        3 * crops.len() > lines.len(),
        "{} of {}",
        crops.len(),
        lines.len()
    );
    // One box that differs by a pixel can change a merge, and so the score by as much as another
    // frame rate does.
    let score = score(&crops);
    assert_as_published(
        score,
        "explanation/accuracy.md",
        "The worst of 5, 6, 7 and 8 frames a second",
    );
    let decided = lines.iter().filter(|line| !line.identity.is_empty());
    let identities = BTreeSet::from_iter(decided.map(|line| &line.identity)).len();
    // There are 17 to 22 at those frame rates, and about 60 with no floor map.
    assert!(identities <= 25, "{identities} identities");
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn videos_are_cameras_with_their_own_starts_and_any_workers_give_the_same() {
    let site = Site::new("");
    // Names that ffmpeg would take for an option and for a protocol.
    let names = ["-f", "concat:é,\"%d"];
    ffmpeg(&site, &format!("{PETS} -t 3 {H264} ./-f.mp4"));
    fs::copy(site.path("-f.mp4"), site.path(&format!("{}.mp4", names[1]))).unwrap();
    let words = |workers| {
        format!(
            "YOLOX --workers {workers} --start 2024-05-06T08:00:00Z --start {0}=+20s -- {0}.mp4 -f.mp4",
            names[1]
        )
    };
    let (summary, lines) = replay(&site, &words(1));
    let events = read_log(&site.path("out/events"));
    assert_on_people(&lines, |frame| frame);
    assert_eq!([&lines[0].camera, &lines[lines.len() - 1].camera], names);
    assert!(lines.iter().all(|line| line.identity.len() == 12));

    let created = &of_type(&events, "identity.created")[0];
    assert!(
        created["time"]
            .as_str()
            .unwrap()
            .starts_with("2024-05-06T08:00:0")
    );
    assert_eq!(created["data"]["crop"]["path"], "-f.mp4");
    assert!(
        created["data"]["crop"]["ref"]
            .as_str()
            .unwrap()
            .starts_with("frame ")
    );
    let ended = of_type(&events, "track.ended");
    assert!(
        ended[ended.len() - 1]["time"]
            .as_str()
            .unwrap()
            .starts_with("2024-05-06T08:00:22")
    );
    let identities = |camera: &str| {
        let own = lines.iter().filter(|line| line.camera == camera);
        HashSet::<&String>::from_iter(own.map(|line| &line.identity))
    };
    assert!(
        !identities(names[0]).is_disjoint(&identities(names[1])),
        "no one was linked"
    );
    let assignments = fs::read_to_string(site.path("out/assignments.csv")).unwrap();
    assert_eq!(summary["crops"], assignments.lines().count() - 1);

    assert_eq!(replay(&site, &words(3)).1, lines);
    assert_eq!(read_log(&site.path("out/events")), events);
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_phone_video_is_turned_upright_keeps_its_uneven_times_and_is_drawn_on() {
    let site = Site::new("");
    // On its side. Its first 20 frames take 1 s, and the next 10 take 2 s.
    let filters = "transpose=clock,settb=1/1000,setpts='if(lt(N,20),50*N,200*N-3000)'";
    let timing = "-fps_mode passthrough -enc_time_base 1:1000";
    ffmpeg(
        &site,
        &format!("{PETS} -frames:v 30 -vf {filters} {timing} {H264} flat.mp4"),
    );
    site.write(
        "phone.MOV",
        turned(&fs::read(site.path("flat.mp4")).unwrap()),
    );
    let (summary, lines) = replay(&site, "YOLOX --fps 5 --render phone.MOV");
    assert_on_people(&lines, |frame| frame);
    let frames = Vec::from_iter(BTreeSet::from_iter(lines.iter().map(|line| line.frame)));
    assert_eq!(
        frames,
        [4, 8, 12, 16, 20, 22, 23, 24, 25, 26, 27, 28, 29, 30]
    );
    assert_eq!(summary["rendered"][0], "out/phone.identities.mp4");

    let drawn = ffmpeg(
        &site,
        "-i out/phone.identities.mp4 -f rawvideo -pix_fmt rgb24 -",
    );
    let drawn = Vec::from_iter(drawn.chunks(768 * 576 * 3));
    assert_eq!(drawn.len(), 75, "three seconds");
    // Frame 26 comes at 2 s. An outline's colour is stronger than anything in the scene.
    for line in lines.iter().filter(|line| line.frame == 26 && line.h >= 40) {
        let is_strong = |x: i32| {
            let pixel = &drawn[50][3 * (768 * (line.y + line.h / 2) + x) as usize..][..3];
            pixel.iter().max().unwrap() - pixel.iter().min().unwrap() > 80
        };
        assert!((line.x..line.x + 2).any(is_strong), "{line:?}");
    }
}

/// An MP4 whose track says to turn it a quarter anticlockwise. ffmpeg's options for that differ
/// from one version to the next.
fn turned(mp4: &[u8]) -> Vec<u8> {
    let matrix = mp4.windows(4).rposition(|name| name == b"tkhd").unwrap() + 44;
    let quarter = [0, -1 << 16, 0, 1 << 16, 0].map(i32::to_be_bytes).concat();
    [&mp4[..matrix], &quarter, &mp4[matrix + quarter.len()..]].concat()
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_configuration_gives_the_detector_the_rate_and_the_mask() {
    let right = "[[0.55, 0], [1, 0], [1, 1], [0.55, 1]]";
    let camera = format!("{{ id: yard, video: {{ url: unused, fps: 5, mask: [{right}] }} }}");
    let site = Site::new(&format!("{}cameras: [{camera}]", detector_yaml()));
    ffmpeg(&site, &format!("{PETS} -t 2 {H264} yard.mkv"));
    let is_right = |line: &Line| line.x + line.w / 2 > 768 * 55 / 100;
    let (summary, lines) = replay(&site, "--config reidd.yaml yard.mkv");
    assert_eq!(summary["frames"], 10);
    assert!(!lines.is_empty() && !lines.iter().any(is_right));
    assert!(
        replay(&site, "YOLOX --fps 5 yard.mkv")
            .1
            .iter()
            .any(is_right)
    );
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_cut_file_is_read_as_far_as_it_goes_and_what_is_no_video_is_refused() {
    let site = Site::new("");
    let whole = ffmpeg(&site, &format!("{PETS} -t 2 {H264} -f matroska -"));
    site.write("cut.mkv", &whole[..whole.len() * 3 / 4]);
    let output = run(&site, "YOLOX cut.mkv");
    assert!(String::from_utf8_lossy(&output.stderr).contains("cut.mkv is damaged"));
    assert!(json_of(output)["tracks"].as_u64() > Some(0));

    site.write("text.mp4", "not a video");
    ffmpeg(&site, "-f lavfi -i sine=duration=0.1 sound.wav");
    for (words, expected) in [
        (
            "YOLOX cut.mkv text.mp4",
            "cannot use text.mp4: ffmpeg failed",
        ),
        ("YOLOX sound.wav", "sound.wav: it holds no video"),
        (
            "YOLOX --detector-format yolov8 cut.mkv",
            "say that it is yolox",
        ),
        ("--detector text.mp4 cut.mkv", "not an ONNX graph"),
        ("--detector absent.onnx cut.mkv", "reidd fetch"),
    ] {
        let complaint = complaint_of(run(&site, words), 1);
        assert!(complaint.contains(expected), "{complaint}");
    }
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_bad_video_ends_the_replay_cleanly_while_others_are_detecting_or_waiting() {
    let site = Site::new("");
    ffmpeg(&site, &format!("{PETS} -t 3 {H264} a.mkv"));
    site.write("text.mp4", "not a video");
    let made = Command::new("mkfifo").arg(site.path("idle.mkv")).status();
    assert!(made.unwrap().success());
    // Only some exits meet the detector at work.
    for _ in 0..20 {
        let complaint = complaint_of(run(&site, "YOLOX a.mkv text.mp4 idle.mkv"), 1);
        assert!(complaint.contains("cannot use text.mp4"), "{complaint}");
    }
}

#[test]
fn what_is_missing_or_at_odds_is_explained_before_any_work() {
    let site = Site::new("");
    for name in ["a.mp4", "b/a.mov", "out/a.identities.mp4"] {
        site.write(name, "");
    }
    for (words, code, expected) in [
        (
            "a.mp4",
            2,
            "needs --detector FILE, to find its people. `reidd fetch yolox-nano`",
        ),
        ("--detector d.onnx a.mp4", 1, "apt install ffmpeg"),
        ("absent.mp4", 1, "cannot use absent.mp4"),
        ("a.mp4 b/a.mov", 2, "rename one"),
        ("a.csv b.csv", 2, "give one manifest"),
        ("a.mp4 --start b=+1s", 2, "--start names \"b\""),
        ("a.mp4 --start noon", 2, "is not a time"),
        ("a.mp4 --fps 0", 2, "from 1 to 60"),
        ("a.mp4 --embeddings rows.npy", 2, "goes with a manifest"),
        ("a.mp4 out/a.identities.mp4 --render", 2, "would replace"),
    ] {
        let output = command(&site, words).env("PATH", site.path("b")).output();
        let complaint = complaint_of(output.unwrap(), code);
        assert!(complaint.contains(expected), "{complaint}");
    }
    assert!(!site.path("out/events").exists());
}
