//! `replay`.

use std::collections::HashMap;
use std::fs;
use std::process::Output;

use crate::harness::{Site, complaint_of, json_of, picture, read_log, reidd, simulate};
use crate::probes::{GATE, assert_no_gap, files_in};

fn replay(site: &Site, manifest: &str, options: &[&str]) -> Output {
    reidd()
        .current_dir(site.path(""))
        .args(["replay", manifest, "--json"])
        .args(options)
        .output()
        .unwrap()
}

fn assignments(site: &Site) -> Vec<[String; 4]> {
    let mut file = csv::Reader::from_path(site.path("out/assignments.csv")).unwrap();
    assert_eq!(
        file.headers().unwrap(),
        vec!["path", "camera", "track", "identity"]
    );
    file.deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_result_is_the_fold_of_the_events_whatever_the_workers_or_labels() {
    let site = Site::new("");
    let crops = simulate(
        &site.path("site"),
        &["--scenario", "office", "--duration", "40s"],
    );
    let report = json_of(replay(
        &site,
        "site/manifest.csv",
        &["--out", "out", "--workers", "1"],
    ));
    assert_eq!(
        [&report["crops"], &report["score"]["undecided"]],
        [crops.len(), 0]
    );

    let events = read_log(&site.path("out/events"));
    assert_no_gap(&events);
    let mut folded = HashMap::new();
    for event in &events {
        let (subject, data) = (event["subject"].as_str().unwrap(), &event["data"]);
        match event["type"]
            .as_str()
            .unwrap()
            .trim_start_matches("reidd.identity.")
        {
            "created" | "matched" | "reassigned" => {
                folded.insert([data["camera"].as_str(), data["track"].as_str()], subject);
            }
            "merged" => folded
                .values_mut()
                .filter(|who| data["from"] == **who)
                .for_each(|who| *who = subject),
            _ => {}
        }
    }
    let rows = assignments(&site);
    assert_eq!(rows.len(), crops.len());
    assert!(rows.iter().all(|[_, camera, track, identity]| folded
        [&[Some(camera.as_str()), Some(track.as_str())]]
        == identity));

    let first = files_in(&site.path("out"));
    let manifest = fs::read_to_string(site.path("site/manifest.csv")).unwrap();
    site.write(
        "site/unlabelled.csv",
        manifest.replacen("person", "note", 1),
    );
    let report = json_of(replay(
        &site,
        "site/unlabelled.csv",
        &["--out", "out", "--workers", "3"],
    ));
    assert!(report["score"].is_null());
    assert!(
        files_in(&site.path("out")) == first,
        "the second replay replaces the first, byte for byte"
    );
}

#[test]
fn bad_crops_are_counted_and_ids_stay_text() {
    let site = Site::new("");
    site.write("good.jpg", picture(0, 0));
    site.write("bad.jpg", "no picture");
    let rows = "good.jpg,\"a,\"\"b\",100,1,x\nbad.jpg,c,101,2,y\nmissing.jpg,c,102,3,z\n";
    site.write("rows.csv", format!("path,camera,time,track,person\n{rows}"));
    let report = json_of(replay(&site, "rows.csv", &["--out", "out"]));
    assert_eq!(
        report["refused"],
        serde_json::json!({ "not_an_image": 1, "unreadable": 1 })
    );
    assert_eq!(report["score"]["undecided"], 2);
    let rows = assignments(&site);
    assert_eq!([&rows[0][1], &rows[1][3]], ["a,\"b", ""]);
}

#[test]
fn a_configuration_lends_its_cameras_but_not_its_state() {
    let site = Site::new("cameras: [{ id: gate, clock_offset: -1h }]");
    site.write("a.jpg", picture(0, 0));
    site.write(
        "rows.csv",
        "path,camera,time\na.jpg,gate,2024-05-06T09:00:00Z\n",
    );
    json_of(replay(
        &site,
        "rows.csv",
        &["--out", "out", "--config", "reidd.yaml"],
    ));
    assert_eq!(
        read_log(&site.path("out/events"))[0]["time"],
        "2024-05-06T08:00:00.000Z"
    );
    assert!(!site.path("state").exists());

    site.configure("cameras: [id: lobby]");
    let output = replay(
        &site,
        "rows.csv",
        &["--out", "out", "--config", "reidd.yaml"],
    );
    assert!(complaint_of(output, 78).contains("there is no camera \"gate\""));

    site.configure(GATE);
    let daemon = site.start();
    daemon.show("gate", "1", picture(0, 0));
    daemon.stop();
    assert!(
        complaint_of(replay(&site, "rows.csv", &["--out", "state"]), 1).contains("not of a replay")
    );
    site.assert_log_equals_store();
}
