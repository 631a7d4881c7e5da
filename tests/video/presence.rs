//! Visits, occupancy, lines and areas against the marked boxes. Each test prints its figures.
#![allow(clippy::print_stdout)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use crate::Detection;
use crate::files::{marked, replay};
use crate::harness::video::{PETS, detector_yaml, ffmpeg};
use crate::harness::{Site, of_type, read_log};

const SIZE: [f64; 2] = [768.0, 576.0];
const FRAMES_A_SECOND: f64 = 10.0;
/// Each from one edge of the frame to the other, with its inside to the right or below.
const LINES: [(&str, usize, f64); 3] = [("west", 0, 0.4), ("east", 0, 0.7), ("south", 1, 0.5)];
/// Its left, top, right and bottom.
const AREA: [f64; 4] = [0.4, 0.35, 0.8, 0.7];

/// Checks `visit.started` and `visit.ended` in a replay's `out`, for so many true people.
#[track_caller]
pub fn assert_visits(site: &Site, name: &str, people: usize) {
    let events = read_log(&site.path("out/events"));
    let (started, ended) = (
        of_type(&events, "visit.started").len(),
        of_type(&events, "visit.ended"),
    );
    println!(
        "{name}: {started} visits started and {} ended, for {people} people",
        ended.len()
    );
    assert!(
        (0.85..=1.3).contains(&(started as f64 / people as f64)),
        "{started} for {people}"
    );
    let starts = ended
        .iter()
        .map(|end| end["data"]["started_as"].as_array().unwrap().len());
    assert_eq!(starts.sum::<usize>(), started);
    let rows = fs::read_to_string(site.path("out/visits.csv")).unwrap();
    assert_eq!(rows.lines().count() - 1, ended.len());
}

/// `in_view` gives the true number at so many seconds after `start`, which is in Unix seconds.
#[track_caller]
pub fn assert_occupancy(site: &Site, name: &str, start: f64, in_view: impl Fn(f64) -> usize) {
    let rows = csv::Reader::from_path(site.path("out/occupancy.csv")).unwrap();
    let errors = rows.into_deserialize().map(|row| {
        let (time, people): (jiff::Timestamp, usize) = row.unwrap();
        people.abs_diff(in_view(time.as_second() as f64 - start)) as f64
    });
    let errors = Vec::from_iter(errors);
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    println!(
        "{name}: occupancy is off by {mean:.2} people, over {} s",
        errors.len()
    );
    assert!(mean <= 0.8 && errors.len() >= 70, "{mean}");
}

fn feet(seen: &Detection) -> [f64; 2] {
    let x = f64::from(seen.x) + f64::from(seen.w) / 2.0;
    [x / SIZE[0], f64::from(seen.y + seen.h) / SIZE[1]]
}

/// In and out. A change of side counts if it lasts a second, or until the track ends.
fn true_crossings(marked: &[Detection], axis: usize, at: f64) -> [u64; 2] {
    let (mut tracks, mut counts) = (BTreeMap::<_, Vec<bool>>::new(), [0; 2]);
    for seen in marked {
        tracks
            .entry(&seen.track)
            .or_default()
            .push(feet(seen)[axis] > at);
    }
    for sides in tracks.values() {
        let runs = Vec::from_iter(sides.chunk_by(|a, b| a == b));
        let mut side = sides[0];
        for (index, run) in runs.iter().enumerate() {
            let lasts = run.len() as f64 >= FRAMES_A_SECOND || index + 1 == runs.len();
            if lasts && run[0] != side {
                side = run[0];
                counts[usize::from(!side)] += 1;
            }
        }
    }
    counts
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn pets_from_video_gives_occupancy_crossings_and_time_in_an_area() {
    let lines = LINES.map(|(id, axis, at)| {
        let point = |along| if axis == 0 { [at, along] } else { [along, at] };
        json!({ "id": id, "from": point(0.0), "to": point(1.0), "inside": [1, 1] })
    });
    let [left, top, right, bottom] = AREA;
    let corners = [[left, top], [right, top], [right, bottom], [left, bottom]];
    let camera =
        json!({ "id": "pets", "lines": lines, "areas": [{ "id": "road", "corners": corners }] });
    let site = Site::new(&format!("{}cameras: [{camera}]", detector_yaml()));
    ffmpeg(&site, &format!("{PETS} -c copy pets.avi"));
    replay(&site, "pets.avi --config reidd.yaml --start 1000000000");
    let report = |name: &str| -> Value {
        serde_json::from_slice(&fs::read(site.path(&format!("out/reports/{name}.json"))).unwrap())
            .unwrap()
    };
    let mut marked = marked();
    marked.sort_by_key(|seen| seen.frame);

    let (mut found, mut truth) = ([0; 2], [0; 2]);
    for (id, axis, at) in LINES {
        let report = report("crossings");
        let line = report["lines"]
            .as_array()
            .unwrap()
            .iter()
            .find(|line| line["id"] == id);
        let counted = ["in", "out"].map(|way| line.unwrap()[way].as_u64().unwrap());
        let expected = true_crossings(&marked, axis, at);
        println!("line {id}: {counted:?} in and out, for {expected:?}");
        for way in 0..2 {
            found[way] += counted[way];
            truth[way] += expected[way];
        }
    }
    let is_in_area = |&[x, y]: &[f64; 2]| (left..right).contains(&x) && (top..bottom).contains(&y);
    let true_seconds = marked.iter().map(feet).filter(is_in_area).count() as f64 / FRAMES_A_SECOND;
    let seconds = report("dwell-road")["total"]["total_seconds"]
        .as_f64()
        .unwrap();
    println!("area: {seconds} s, for {true_seconds}");

    assert_occupancy(&site, "PETS from video", 1e9, |second| {
        let frame = (second * FRAMES_A_SECOND) as u32 + 1;
        BTreeSet::from_iter(
            marked
                .iter()
                .filter(|seen| seen.frame == frame)
                .map(|seen| &seen.person),
        )
        .len()
    });
    for way in 0..2 {
        assert!(
            found[way].abs_diff(truth[way]) as f64 <= 0.12 * truth[way] as f64,
            "{found:?} for {truth:?}"
        );
    }
    assert!((seconds / true_seconds - 1.0).abs() <= 0.15);
}
