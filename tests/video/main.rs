//! Accuracy on real video: PETS 2009 S2L1 (Ferryman and Shahrokni), where ten people come and go
//! before one camera for two minutes.
//!
//! `REIDD_PETS_FRAMES` names a folder of its frames, from `000001.jpg`. `REIDD_DATA` names one with
//! the boxes, as `video/pets09-marked.csv` and `video/pets09-tracked.csv`. The sites are those of
//! `benches/video_sites.py`, and each labelled crop counts once.

mod files;
#[path = "../harness/mod.rs"]
mod harness;
mod hazards;
mod kept;
mod presence;
mod recorders;
mod terrace;
mod unseen;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use harness::{Site, json_of, reidd};
use image::codecs::jpeg::JpegEncoder;
use image::{RgbImage, imageops};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A score may be so many points below the one that the manual gives.
const SLACK: f64 = 3.0;
const FRAMES_A_SECOND: u32 = 7;
const START_SECONDS: f64 = 1_714_982_400.0;
const JPEG_QUALITY: u8 = 92;
/// What neither half sees, in shares of the frame's width.
const BLIND_STRIP: (f64, f64) = (0.45, 0.6);
/// Someone whom a half has not seen for longer comes back as a new track.
const LOST_AFTER_FRAMES: u32 = 2 * FRAMES_A_SECOND;

#[derive(Deserialize)]
struct Detection {
    /// Only files of several cameras name one, and only a tracker's have tracks.
    #[serde(default)]
    camera: String,
    frame: u32,
    #[serde(default)]
    track: String,
    x: i32,
    y: i32,
    w: i32,
    h: i32,
    person: String,
}

#[derive(Serialize)]
struct Row {
    path: String,
    camera: String,
    time: f64,
    track: String,
    position: String,
}

#[derive(Deserialize)]
struct Assignment {
    path: String,
    identity: String,
}

fn folder(variable: &str) -> PathBuf {
    let value = std::env::var_os(variable);
    value
        .unwrap_or_else(|| panic!("{variable} is not set"))
        .into()
}

impl Detection {
    /// Its part of the frame as a JPEG, unless reidd would refuse that shape.
    fn cut_from(&self, frame: &RgbImage) -> Option<Vec<u8>> {
        let (left, top) = (self.x.max(0), self.y.max(0));
        let width = (self.x + self.w).min(frame.width() as i32) - left;
        let height = (self.y + self.h).min(frame.height() as i32) - top;
        if width < 8 || height < 16 || 2 * width > 3 * height {
            return None;
        }
        let crop = imageops::crop_imm(frame, left as u32, top as u32, width as u32, height as u32);
        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY);
        encoder.encode_image(&crop.to_image()).unwrap();
        Some(jpeg)
    }
}

/// The frame as two cameras, each with a tracker of its own.
#[derive(Default)]
struct Halves {
    /// For each of the whole frame's tracks: its camera, and its first and latest frame there.
    passes: HashMap<String, (&'static str, u32, u32)>,
}

impl Halves {
    fn camera_and_track(&mut self, seen: &Detection, width: u32) -> Option<(&'static str, String)> {
        let camera = match (f64::from(seen.x) + f64::from(seen.w) / 2.0) / f64::from(width) {
            across if across <= BLIND_STRIP.0 => "a",
            across if across >= BLIND_STRIP.1 => "b",
            _ => return None,
        };
        let new = (camera, seen.frame, seen.frame);
        let pass = self.passes.entry(seen.track.clone()).or_insert(new);
        if pass.0 != camera || seen.frame - pass.2 > LOST_AFTER_FRAMES {
            *pass = new;
        }
        pass.2 = seen.frame;
        Some((camera, format!("{}-{}", seen.track, pass.1)))
    }
}

/// Writes crops and a manifest that names no one, and gives each labelled crop's person by its path.
fn film(site: &Site, boxes: &str, mut halves: Option<Halves>) -> HashMap<String, String> {
    let boxes = csv::Reader::from_path(folder("REIDD_DATA").join("video").join(boxes)).unwrap();
    let mut boxes: Vec<Detection> = boxes.into_deserialize().map(Result::unwrap).collect();
    boxes.sort_by_key(|seen| seen.frame);
    let mut manifest = csv::Writer::from_path(site.path("manifest.csv")).unwrap();
    let mut people = HashMap::new();
    for together in boxes.chunk_by(|a, b| a.frame == b.frame) {
        let name = format!("{:06}.jpg", together[0].frame);
        let frame = image::open(folder("REIDD_PETS_FRAMES").join(name))
            .unwrap()
            .into_rgb8();
        for (number, seen) in together.iter().enumerate() {
            let Some(jpeg) = seen.cut_from(&frame) else {
                continue;
            };
            let seen_by = match &mut halves {
                Some(halves) => halves.camera_and_track(seen, frame.width()),
                None => Some(("a", seen.track.clone())),
            };
            let Some((camera, track)) = seen_by else {
                continue;
            };
            let path = format!("{}-{number}.jpg", seen.frame);
            site.write(&path, jpeg);
            if !seen.person.is_empty() {
                people.insert(path.clone(), seen.person.clone());
            }
            let time = START_SECONDS + f64::from(seen.frame) / f64::from(FRAMES_A_SECOND);
            let position = format!("{},{},{},{}", seen.x, seen.y, seen.w, seen.h);
            manifest
                .serialize(Row {
                    path,
                    camera: camera.to_owned(),
                    time,
                    track,
                    position,
                })
                .unwrap();
        }
    }
    manifest.flush().unwrap();
    people
}

/// IDF1 and pair precision in percent, of crops given as person and identity. It shares nothing
/// with reidd's own scoring, and tries every set of people, so they must be few.
fn score(crops: &[(&str, &str)]) -> (f64, f64) {
    let mut people = Vec::from_iter(crops.iter().map(|(person, _)| *person));
    people.sort();
    people.dedup();
    let mut identities = BTreeMap::<&str, Vec<u64>>::new();
    for (person, identity) in crops {
        let counts = identities
            .entry(identity)
            .or_insert_with(|| vec![0; people.len()]);
        counts[people.binary_search(person).unwrap()] += 1;
    }

    // For each set of people, the most crops that pairing them with the identities so far gets right.
    let mut best = vec![0; 1 << people.len()];
    let (mut right_pairs, mut pairs) = (0, 0);
    let pairs_of = |count: u64| count * count.saturating_sub(1) / 2;
    for counts in identities.values() {
        for set in (0..best.len()).rev() {
            for person in (0..people.len()).filter(|person| set & (1 << person) != 0) {
                best[set] = best[set].max(best[set - (1 << person)] + counts[person]);
            }
        }
        right_pairs += counts.iter().copied().map(pairs_of).sum::<u64>();
        pairs += pairs_of(counts.iter().sum());
    }
    let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole as f64;
    (
        percent(best[best.len() - 1], crops.len() as u64),
        percent(right_pairs, pairs),
    )
}

/// Holds a score to the manual: the first two numbers of the table row that begins with `row`.
#[track_caller]
fn assert_as_published((idf1, precision): (f64, f64), page: &str, row: &str) {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("docs")
        .join(page);
    let text = std::fs::read_to_string(path).unwrap();
    let line = text
        .lines()
        .find(|line| line.starts_with(&format!("| {row} |")));
    let cells = line
        .unwrap_or_else(|| panic!("{page} has no row {row}"))
        .split('|');
    let published = Vec::from_iter(cells.filter_map(|cell| cell.trim().parse::<f64>().ok()));
    assert!(
        idf1 >= published[0] - SLACK && precision >= published[1] - SLACK,
        "IDF1 {idf1:.1} and pair precision {precision:.1}, but {page} says {published:?}"
    );
}

/// Replays `manifest.csv`. Gives its summary, and the score of the crops that have a person.
#[track_caller]
fn replay_manifest(
    site: &Site,
    people: &HashMap<String, String>,
    options: &[&str],
) -> (Value, (f64, f64)) {
    let mut replay = reidd();
    replay
        .current_dir(site.path(""))
        .args(["replay", "manifest.csv", "--out", "out", "--json"])
        .args(options);
    let summary = json_of(replay.output().unwrap());
    assert_eq!(summary["refused"], json!({}));

    let rows = csv::Reader::from_path(site.path("out/assignments.csv")).unwrap();
    let rows: Vec<Assignment> = rows.into_deserialize().map(Result::unwrap).collect();
    let labelled = rows
        .iter()
        .filter_map(|row| Some((people.get(&row.path)?.as_str(), row.identity.as_str())));
    let crops = Vec::from_iter(labelled);
    assert_eq!(crops.len(), people.len());
    (summary, score(&crops))
}

#[track_caller]
fn assert_pets(name: &str, boxes: &str, halves: Option<Halves>) {
    let site = Site::new("");
    let people = film(&site, boxes, halves);
    let (summary, score) = replay_manifest(&site, &people, &[]);
    if name.contains("pets-tracked") {
        presence::assert_visits(
            &site,
            name,
            HashSet::<&String>::from_iter(people.values()).len(),
        );
    }
    assert_as_published(score, "explanation/accuracy.md", &format!("`{name}`"));
    assert_eq!(summary["overlaps"], json!([]));
}

#[test]
fn the_best_pairing_is_not_the_greedy_one() {
    let crops = [
        [("a", "1"); 3].as_slice(),
        &[("b", "1"); 2],
        &[("a", "2"); 2],
        &[("c", "3")],
    ];
    assert_eq!(score(&crops.concat()), (62.5, 500.0 / 11.0));
}

#[test]
#[ignore = "needs REIDD_PETS_FRAMES and REIDD_DATA"]
fn pets_by_the_benchmarks_own_boxes() {
    assert_pets("pets-marked", "pets09-marked.csv", None);
}

#[test]
#[ignore = "needs REIDD_PETS_FRAMES and REIDD_DATA"]
fn pets_by_a_real_tracker() {
    assert_pets("pets-tracked", "pets09-tracked.csv", None);
}

#[test]
#[ignore = "needs REIDD_PETS_FRAMES and REIDD_DATA"]
fn pets_as_two_cameras() {
    assert_pets("pets-halves", "pets09-tracked.csv", Some(Halves::default()));
}
