//! Two real cameras that see one floor: EPFL's terrace (Fleuret et al., 2008).
//!
//! `REIDD_DATA` names a folder with `views/terrace-c0.mp4`, `-c1.mp4` and a tracker's boxes for them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::video::ffmpeg;
use crate::harness::{Site, picture};
use crate::presence::{assert_occupancy, assert_visits};
use crate::{Detection, Row, START_SECONDS, assert_as_published, folder, replay_manifest};

pub const CAMERAS: [&str; 2] = ["c0", "c1"];
const FRAMES_A_SECOND: f64 = 25.0;

pub fn video(camera: &str) -> PathBuf {
    folder("REIDD_DATA").join(format!("views/terrace-{camera}.mp4"))
}

pub fn boxes(name: &str) -> Vec<Detection> {
    let file = csv::Reader::from_path(folder("REIDD_DATA").join("views").join(name));
    file.unwrap()
        .into_deserialize()
        .map(Result::unwrap)
        .collect()
}

struct Terrace {
    site: Site,
    /// Each crop's file and box.
    crops: Vec<(String, Detection)>,
}

impl Terrace {
    fn film() -> Self {
        let (site, mut crops) = (Site::new(""), Vec::new());
        for camera in CAMERAS {
            std::fs::copy(video(camera), site.path("video.mp4")).unwrap();
            ffmpeg(&site, &format!("-i video.mp4 -q:v 2 {camera}-%d.jpg"));
        }
        let mut frame = (String::new(), image::RgbImage::default());
        for seen in boxes("terrace-tracked.csv") {
            let name = format!("{}-{}.jpg", seen.camera, seen.frame);
            if frame.0 != name {
                frame = (
                    name.clone(),
                    image::open(site.path(&name)).unwrap().into_rgb8(),
                );
            }
            if let Some(jpeg) = seen.cut_from(&frame.1) {
                let path = format!("{}.jpg", crops.len());
                site.write(&path, jpeg);
                crops.push((path, seen));
            }
        }
        Self { site, crops }
    }

    /// Gives the pairs with a floor map, and the score. `change` may alter each row of the manifest.
    fn replay(
        &self,
        options: &[&str],
        change: impl Fn(&mut Row, &Detection),
    ) -> (Value, (f64, f64)) {
        let mut manifest = csv::Writer::from_path(self.site.path("manifest.csv")).unwrap();
        let mut people = HashMap::new();
        for (path, seen) in &self.crops {
            let mut row = Row {
                path: path.clone(),
                camera: seen.camera.clone(),
                time: START_SECONDS + f64::from(seen.frame) / FRAMES_A_SECOND,
                track: seen.track.clone(),
                position: format!("{},{},{},{}", seen.x, seen.y, seen.w, seen.h),
            };
            change(&mut row, seen);
            manifest.serialize(row).unwrap();
            if !seen.person.is_empty() {
                people.insert(path.clone(), seen.person.clone());
            }
        }
        manifest.flush().unwrap();
        let (mut summary, score) = replay_manifest(&self.site, &people, options);
        (summary["overlaps"].take(), score)
    }

    /// Of the latest replay.
    fn assert_visits_and_occupancy(&self) {
        let people = self.crops.iter().map(|(_, seen)| &seen.person);
        let people = HashSet::<&String>::from_iter(people.filter(|person| !person.is_empty()));
        assert_visits(&self.site, "terrace", people.len());
        let mut marked = boxes("terrace-marked.csv");
        marked.retain(|seen| CAMERAS.contains(&&*seen.camera));
        assert_occupancy(&self.site, "terrace", START_SECONDS, |second| {
            // Every eighth frame is marked.
            let frame = (second * FRAMES_A_SECOND) as u32;
            let is_now = |seen: &&Detection| (frame..frame + 8).contains(&(seen.frame + 4));
            HashSet::<&String>::from_iter(marked.iter().filter(is_now).map(|seen| &seen.person))
                .len()
        });
    }

    /// The same with the second camera's clock ahead by some seconds.
    fn shifted(&self, seconds: f64) -> (Value, (f64, f64)) {
        self.replay(&[], |row, _| {
            row.time += seconds * f64::from(row.camera == "c1")
        })
    }
}

#[test]
#[ignore = "needs ffmpeg and REIDD_DATA"]
fn the_terrace_by_a_real_tracker() {
    let terrace = Terrace::film();
    for offset in [0.0, -1.5] {
        let (overlaps, score) = terrace.shifted(offset);
        if offset == 0.0 {
            assert_as_published(score, "explanation/accuracy.md", "`terrace`");
            terrace.assert_visits_and_occupancy();
        }
        // With a late clock, another JPEG encoder alone moves the score by 6 points.
        assert!(score.0 >= 85.0 && score.1 >= 90.0, "{offset}: {score:?}");
        let found = overlaps[0]["clock_offset_seconds"].as_f64().unwrap();
        assert!((found - offset).abs() < 0.15, "{overlaps}");
    }

    // The same walks at other times fit some homography, but it is no floor map.
    for offset in [-15.0, 20.0] {
        assert_eq!(terrace.shifted(offset).0, json!([]));
    }

    let (overlaps, score) = terrace.replay(&[], |row, seen| {
        if seen.camera == "c1" && f64::from(seen.frame) > 60.0 * FRAMES_A_SECOND {
            row.position = format!("{},{},{},{}", seen.x + 60, seen.y + 20, seen.w, seen.h);
        }
    });
    assert_as_published(score, "explanation/accuracy.md", "`terrace-knocked`");
    assert!(overlaps[0]["error"].as_f64().unwrap() < 0.04, "{overlaps}");

    // With no positions the score swings with the order of the crops, so it is a mean over clocks.
    let [learnt, unlearnt] = [&[][..], &["--without=overlaps"]].map(|options| {
        let scores = [-0.6, -0.2, 0.2, 0.6].map(|offset| {
            let (_, (idf1, _)) = terrace.replay(options, |row, _| {
                row.position.clear();
                row.time += offset * f64::from(row.camera == "c1");
            });
            idf1
        });
        scores.iter().sum::<f64>() / scores.len() as f64
    });
    assert!(
        learnt >= 70.0 && learnt > unlearnt,
        "{learnt:.1} against {unlearnt:.1}"
    );
}

/// The two cameras of the MCT challenge's example each see a stream of walkers in a corridor.
#[test]
#[ignore = "needs REIDD_DATA"]
fn two_corridors_get_no_floor_map() {
    const FRAMES_A_SECOND: f64 = 20.0;
    let site = Site::new("");
    let mut manifest = csv::Writer::from_path(site.path("manifest.csv")).unwrap();
    // There are no pictures, so everyone is a drawn figure.
    for seen in boxes("mct-marked.csv") {
        let path = format!("{}.jpg", seen.person);
        if !site.path(&path).exists() {
            site.write(&path, picture(seen.person.parse().unwrap(), 0));
        }
        let row = Row {
            path,
            camera: seen.camera,
            time: START_SECONDS + f64::from(seen.frame) / FRAMES_A_SECOND,
            track: seen.person,
            position: format!("{},{},{},{}", seen.x, seen.y, seen.w, seen.h),
        };
        manifest.serialize(row).unwrap();
    }
    manifest.flush().unwrap();
    let (summary, _) = replay_manifest(&site, &HashMap::new(), &[]);
    assert_eq!(
        (&summary["crops"], &summary["overlaps"]),
        (&json!(5945), &json!([]))
    );
}
