//! Checks that need other programs: Python for the examples, promtool, and a browser.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::Command;

use serde_json::{Value, json};

use crate::commands::printed;
use crate::contract::metrics;
use crate::harness::{BINARY, Reply, Site, json_of, picture, reidd};
use crate::lists::walk;
use crate::{office, repository, text};

fn python(example: &str) -> Command {
    let mut command = Command::new("python3");
    command
        .arg(repository("examples").join(example))
        .env("no_proxy", "*");
    command
}

#[test]
#[ignore = "needs python3"]
fn the_sender_uploads_a_trackers_boxes() {
    let (site, daemon) = office("");
    let mut rows = String::from("\u{feff}");
    for number in 1..=4 {
        let (frame, region) = crate::uploads::frame(picture(0, number));
        site.write(&format!("frames/{number:06}.jpg"), frame);
        rows += &format!("{number},7,{region},0.9,-1,-1,-1\r\n");
    }
    site.write(
        "tracks.txt",
        rows + "2,8,900,900,20,50,0.9,-1,-1,-1\r\n\r\n",
    );
    let output = python("send_crops.py")
        .args(["--camera", "lobby", "--every", "2", "--url", &daemon.url])
        .args([site.path("tracks.txt"), site.path("frames")])
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("track 8: the box"));
    let ended = &site.wait_for_events("track.ended", 1)[0];
    assert_eq!(
        printed(output),
        format!("track 7 is {}\n", text(&ended["subject"]))
    );
    assert_eq!(ended["data"]["crops"], 3);
}

#[test]
#[ignore = "needs python3"]
fn the_consumer_agrees_with_the_daemon() {
    let (site, daemon) = office("");
    let start = crate::harness::now_millis() - 120_000;
    let crops = crate::harness::crops();
    let lasts = BTreeMap::from_iter(
        crops
            .iter()
            .enumerate()
            .map(|(place, crop)| ((&crop.camera, &crop.track), place)),
    );
    for (place, crop) in crops.iter().enumerate().take(400) {
        let end = lasts[&(&crop.camera, &crop.track)] == place;
        let query = format!(
            "track={}&end={end}&time={}",
            crop.track,
            start + place as i64 * 80
        );
        daemon.upload(&crop.camera, &query, &crop.jpeg).ok();
    }
    let path = format!(
        "/v1/identities/{}",
        daemon.show("lobby", "x", picture(0, 0))
    );
    Reply::to(daemon.request(reqwest::Method::DELETE, &path))
        .unwrap()
        .ok();

    let (events, tracks) = crate::harness::wait_for("a moment with no event", || {
        let before = daemon.status()["last_event"].clone();
        let events = printed(
            reidd()
                .args(["events", "--json", "--url", &daemon.url])
                .output()
                .unwrap(),
        );
        let tracks = walk(&daemon, "tracks", "");
        (daemon.status()["last_event"] == before).then_some((events, tracks))
    });
    let mut expected = json!({});
    for track in &tracks {
        expected[text(&track["identity"])][text(&track["track_key"])] =
            json!({ "camera": track["camera"], "track": track["track"] });
    }
    assert!(tracks.len() > 30);
    // Given twice, as a sink may deliver it.
    site.write("events.jsonl", events);
    let folded = python("fold_events.py")
        .args([site.path("events.jsonl"), site.path("events.jsonl")])
        .output();
    assert_eq!(json_of(folded.unwrap()), expected);
}

#[test]
#[ignore = "needs python3"]
fn the_consumer_follows_second_thoughts_and_erasure() {
    let events = [
        ("created", "a", json!({ "track_key": "1" })),
        ("matched", "a", json!({ "track_key": "2" })),
        ("reassigned", "b", json!({ "track_key": "2", "from": "a" })),
        ("created", "c", json!({ "track_key": "3" })),
        ("merged", "b", json!({ "from": "c" })),
        ("erased", "a", json!({})),
    ];
    let lines = events.into_iter().zip(1..).map(|((kind, subject, mut data), id)| {
        (data["camera"], data["track"]) = (json!("gate"), json!("7"));
        let kind = format!("reidd.identity.{kind}");
        format!("{}\n", json!({ "id": id.to_string(), "source": "s", "type": kind, "subject": subject, "data": data }))
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, String::from_iter(lines) + "{\"torn").unwrap();
    let track: Value = json!({ "camera": "gate", "track": "7" });
    let folded = json_of(python("fold_events.py").arg(file.path()).output().unwrap());
    assert_eq!(folded, json!({ "b": { "2": track, "3": track } }));
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics_and_the_alerts() {
    let site = Site::new(r#"cameras: [{id: 'a "b" \ {c}'}, {id: gate}]"#);
    let daemon = site.start();
    daemon
        .upload(
            r#"a "b" \ {c}"#,
            &format!("time={}", crate::harness::now_millis()),
            picture(0, 0),
        )
        .ok();
    daemon.upload("gate", "", b"text");
    daemon.upload("attic", "", b"text");
    site.write("metrics", metrics(&daemon));
    let page = File::open(site.path("metrics")).unwrap();
    printed(
        Command::new("promtool")
            .args(["check", "metrics"])
            .stdin(page)
            .output()
            .unwrap(),
    );
    let rules = repository("examples/alerts.yaml");
    printed(
        Command::new("promtool")
            .args(["check", "rules"])
            .arg(rules)
            .output()
            .unwrap(),
    );
}

#[test]
#[ignore = "needs chromium, node, and `npm ci` in tests/console"]
fn the_console_works_in_chromium() {
    let script = repository("tests/console/console.test.js");
    let output = Command::new("node")
        .arg(script)
        .env("REIDD", BINARY)
        .output()
        .unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&said)
    );
}
