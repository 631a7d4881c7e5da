//! `replay`.

use std::collections::{HashMap, HashSet};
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

fn assignments(site: &Site) -> Vec<[String; 6]> {
    let mut file = csv::Reader::from_path(site.path("out/assignments.csv")).unwrap();
    assert_eq!(
        file.headers().unwrap(),
        vec!["path", "camera", "track", "identity", "time", "track_key"]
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
                folded.insert(data["track_key"].as_str().unwrap(), subject);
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
    assert!(
        rows.iter()
            .all(|[.., identity, _, key]| folded[key.as_str()] == identity)
    );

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
    assert_eq!([&rows[1][4], &rows[1][5]], ["1970-01-01T00:01:41.000Z", ""]);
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
    assert_eq!(assignments(&site)[0][4], "2024-05-06T08:00:00.000Z");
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

/// Eight people at one instant, under this track id.
fn crowd(track: &str) -> Site {
    let site = Site::new("");
    let mut rows = String::from("path,camera,time,track,person\n");
    for person in 0..8 {
        site.write(&format!("{person}.jpg"), picture(person, 0));
        rows += &format!("{person}.jpg,gate,100,{track},p{person}\n");
    }
    site.write("rows.csv", rows);
    site
}

#[test]
fn people_who_share_a_track_id_are_scored_by_crop() {
    let site = crowd("7");
    let score = json_of(replay(&site, "rows.csv", &["--out", "out"]))["score"].take();
    assert_eq!(score["by"], "crop");
    assert_eq!(
        [
            &score["people"],
            &score["crops"],
            &score["mixed_tracks"]["given"]
        ],
        [8, 8, 1]
    );
    // Each identity can be paired with one of them.
    let identities = HashSet::<_>::from_iter(
        assignments(&site)
            .into_iter()
            .map(|[_, _, _, identity, ..]| identity),
    );
    let share = identities.len() as f64 / 8.0;
    assert_eq!(score["final"]["idf1"], 100.0 * share);
    assert_eq!(
        score["final"]["identities_per_person"],
        (100.0 * share).round() / 100.0
    );

    let mut command = reidd();
    command
        .current_dir(site.path(""))
        .args(["replay", "rows.csv", "--out", "out"]);
    let text = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(text.contains("Scored by crop"), "{text}");
}

#[test]
fn people_under_a_placeholder_have_a_track_each() {
    let site = crowd("-1");
    let output = replay(&site, "rows.csv", &["--out", "out"]);
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(
        said.contains("line 2: a track id is a placeholder"),
        "{said}"
    );
    let report = json_of(output);
    assert_eq!([&report["placeholder_ids"], &report["tracks"]], [8, 8]);
    assert_eq!(report["score"]["by"], "track");
}

#[test]
fn boxes_on_one_picture_give_what_their_crops_would() {
    let site = Site::new("");
    let whole = crate::harness::line_up(3);
    site.write("frame.png", &whole);
    let mut manifests =
        ["box", "position"].map(|column| format!("path;camera;time;track;{column}\n"));
    for number in 0..6 {
        let (x, crop) = (48 * (number % 3), format!("{number}.png"));
        let pixels = image::load_from_memory(&whole)
            .unwrap()
            .crop_imm(x, 0, 48, 128);
        pixels.save(site.path(&crop)).unwrap();
        let rest = format!("c{0};{0}0;{number};{x},0,48,128\n", 1 + number / 3);
        manifests[0] += &format!("frame.png;{rest}");
        manifests[1] += &format!("{crop};{rest}");
    }
    let decided = manifests.clone().map(|manifest| {
        site.write("manifest.csv", manifest);
        assert_eq!(
            json_of(replay(&site, "manifest.csv", &["--out", "out"]))["tracks"],
            6
        );
        // The two inputs give different ids, so each is known by its first event.
        let events = read_log(&site.path("out/events"));
        Vec::from_iter(events.iter().map(|event| {
            let first = events
                .iter()
                .position(|other| other["subject"] == event["subject"]);
            (first, event["data"]["probability"].clone())
        }))
    });
    assert_eq!(decided[0], decided[1]);

    site.write("manifest.csv", &manifests[0]);
    let mut adapt = reidd();
    adapt
        .current_dir(site.path(""))
        .args(["adapt", "manifest.csv", "--out", "model"]);
    assert!(complaint_of(adapt.output().unwrap(), 1).contains("only `replay` cuts a `box`"));
}

#[test]
fn it_writes_the_reports_which_count_the_people_and_their_stays() {
    let site = Site::new("");
    let crops = simulate(
        &site.path("site"),
        &["--scenario", "entrance", "--duration", "60s"],
    );
    let summary = json_of(replay(&site, "site/manifest.csv", &["--out", "out"]));
    let read = |name: &str| fs::read_to_string(site.path("out/reports").join(name)).unwrap();
    let total =
        |name| serde_json::from_str::<serde_json::Value>(&read(name)).unwrap()["total"].take();
    let visitors = total("visitors.json");
    assert_eq!(visitors["identities"], summary["identities"]);
    let people = HashSet::<&str>::from_iter(crops.iter().map(|crop| &*crop.person)).len();
    let [low, high] = ["low", "high"].map(|key| visitors[key].as_u64().unwrap() as usize);
    assert!(
        (low..=high).contains(&people) && high < 2 * low,
        "{people}: {visitors}"
    );
    assert!((1..=60).contains(&total("dwell.json")["median_seconds"].as_u64().unwrap()));
    assert!(total("routes.json")["moves"].is_u64());
    for name in ["visitors.csv", "dwell.csv", "routes.csv"] {
        assert!(read(name).starts_with('\u{feff}'), "{name}");
    }
}

#[test]
fn only_an_identical_replay_repeats_identity_ids() {
    let site = Site::new("");
    let ids = |person: usize, options: &[&str]| {
        site.write("crop.jpg", crate::harness::picture(person, 0));
        site.write("one.csv", "path,camera,time\ncrop.jpg,gate,1714982400\n");
        let mut replay = reidd();
        replay.current_dir(site.path("")).args(options);
        assert!(replay.output().unwrap().status.success());
        crate::harness::read_log(&site.path("out/events"))[0]["subject"].take()
    };
    let replay = ["replay", "one.csv", "--out", "out"];
    let with = |option: [&'static str; 2]| [&replay[..], &option].concat();
    let first = ids(0, &replay);
    assert!(first.is_string());
    assert_eq!(ids(0, &with(["--workers", "3"])), first);
    assert_ne!(ids(1, &replay), first);
    assert_ne!(ids(0, &with(["--min-probability", "0.9"])), first);
}
