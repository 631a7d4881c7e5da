//! Accuracy on a site that the rule was not fitted to: PRID 2011's single shots (Hirzer et al., SCIA
//! 2011), in the folder `prid` of `REIDD_DATA`. They are laid out as in `benches/pair_sites.py`.

use std::collections::HashSet;
use std::fs;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::harness::{Site, json_of, reidd};
use crate::{START_SECONDS, folder};

/// Replays an hour in which these people each pass these cameras. Gives the score, and the total of
/// the visitors report.
fn replay_hour(people: std::ops::RangeInclusive<u32>, cameras: &[&str]) -> ((f64, f64), Value) {
    let (site, mut rng) = (Site::new(""), ChaCha8Rng::seed_from_u64(0));
    let mut manifest = csv::Writer::from_path(site.path("manifest.csv")).unwrap();
    manifest
        .write_record(["path", "camera", "time", "track", "person"])
        .unwrap();
    let mut seen = HashSet::new();
    for person in people {
        let mut time = START_SECONDS + rng.random_range(0.0..3600.0);
        let first = rng.random_range(0..cameras.len());
        for camera in cameras.iter().cycle().skip(first).take(cameras.len()) {
            let file = folder("REIDD_DATA").join(format!("prid/{person:04}_{camera}.png"));
            // The strangers' numbers have gaps.
            if !file.exists() {
                continue;
            }
            manifest
                .serialize((&file, camera, time, person, person))
                .unwrap();
            seen.insert(person);
            time += rng.random_range(10.0..300.0);
        }
    }
    manifest.flush().unwrap();
    let mut replay = reidd();
    replay.args(["replay", "manifest.csv", "--out", "out", "--json"]);
    let summary = json_of(replay.current_dir(site.path("")).output().unwrap());
    let figure = |name: &str| summary["score"]["final"][name].as_f64().unwrap();
    let score = (figure("idf1"), figure("pair_precision"));
    let report = fs::read(site.path("out/reports/visitors.json")).unwrap();
    let total = serde_json::from_slice::<Value>(&report).unwrap()["total"].take();
    let people = seen.len() as u64;
    let interval = total["low"].as_u64().unwrap()..=total["high"].as_u64().unwrap();
    assert!(interval.contains(&people), "{people}: {total}");
    (score, total)
}

#[test]
#[ignore = "needs REIDD_DATA"]
fn people_are_linked_across_two_cameras_that_look_different() {
    let ((idf1, precision), _) = replay_hour(1..=200, &["a", "b"]);
    assert!(idf1 >= 72.0 && precision >= 55.0, "{idf1} / {precision}");
}

#[test]
#[ignore = "needs REIDD_DATA"]
fn strangers_in_one_light_are_kept_apart_and_counted() {
    let ((idf1, _), total) = replay_hour(201..=685, &["b"]);
    assert!(idf1 >= 97.0, "{idf1}");
    let people = total["people"].as_f64().unwrap();
    assert!((people / 300.0 - 1.0).abs() <= 0.15, "{total}");
}
