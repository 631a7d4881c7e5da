//! Backlogs beside live crops, and cameras whose clocks are wrong.

use serde_json::json;

use crate::harness::{Site, now_millis, of_type, picture, wait_until};
use crate::probes::GATE;

const HOUR: i64 = 3_600_000;

#[test]
fn uploads_during_a_long_backlog_go_as_they_would_without_it() {
    let folder = "{ path: in, pattern: '{track}_{time}.jpg', start: backlog }";
    let site = Site::new(&format!(
        "cameras: [{{ id: gate }}, {{ id: yard, folder: {folder} }}]"
    ));
    let (files, start) = (3000, now_millis() - 14 * HOUR);
    // The same people as in the uploads, for the first 13 of the last 14 hours.
    for file in 0..files {
        let time = start + 13 * HOUR * file / files;
        site.write(
            &format!("in/{file}_{time}.jpg"),
            picture(file as usize % 4, 0),
        );
    }
    let daemon = site.start();
    let (began, mut keys) = (now_millis(), Vec::new());
    while keys.len() < 4 || daemon.status()["catching_up"] == true {
        let reply = daemon.upload("gate", "track=1", picture(0, 0)).ok();
        keys.push(reply["track_key"].clone());
    }
    daemon.wait_for_accepted("yard", files as u64);
    assert!(keys.iter().all(|key| *key == keys[0]), "{keys:?}");
    wait_until("the backlog's people to expire", || {
        daemon.status()["identities"] == 1
    });
    daemon.stop();

    let events = site.events();
    let first = events
        .iter()
        .position(|event| event["data"]["camera"] == "gate")
        .unwrap();
    assert!(
        events[first..]
            .iter()
            .any(|event| event["data"]["camera"] == "yard"),
        "the backlog was over"
    );
    let own = Vec::from_iter(events.iter().filter(|event| {
        event["subject"] == events[first]["subject"] && event["type"] != "reidd.visit.started"
    }));
    assert_eq!(
        (own.len(), &own[0]["type"]),
        (1, &json!("reidd.identity.created")),
        "{own:?}"
    );
    let time = |event: &serde_json::Value| {
        event["time"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
    };
    assert!(time(own[0]).as_millisecond() >= began);
    for expiry in of_type(&events, "identity.expired") {
        let first = events
            .iter()
            .find(|event| event["subject"] == expiry["subject"])
            .unwrap();
        assert!(time(first) <= time(expiry), "{first} {expiry}");
    }
}

#[test]
fn a_clock_an_hour_slow_is_a_fault_that_names_the_offset_which_cures_it() {
    let site = Site::new(GATE);
    let daemon = site.start();
    let send = |behind| {
        daemon.upload(
            "gate",
            &format!("time={}", now_millis() - behind),
            picture(0, 0),
        )
    };
    assert_eq!(send(HOUR).body["reason"], "too_late");
    assert_eq!(daemon.status()["ready"], true);
    for _ in 0..2 {
        send(HOUR);
    }
    daemon.wait_for_trouble("faults", "give it `clock_offset: 1h`");
    assert_eq!(daemon.status()["faults"][0]["component"], "camera gate");

    site.configure("cameras: [{ id: gate, clock_offset: 1h }]");
    assert!(daemon.reload());
    daemon.wait_until_ready();
    send(HOUR).ok();
    for _ in 0..3 {
        send(-HOUR / 2).ok();
    }
    daemon.wait_for_trouble("notices", "give it `clock_offset: -30m`");
}

#[test]
fn a_folder_camera_whose_clock_is_slow_is_a_fault_until_a_crop_is_timely() {
    let site = Site::new("cameras: [{ id: gate, folder: { path: in, pattern: '{time}.jpg' } }]");
    site.write("in/.keep", "");
    let daemon = site.start();
    for crop in 0..3 {
        site.write(
            &format!("in/{}.jpg", now_millis() - 2 * HOUR + crop),
            picture(0, 0),
        );
    }
    daemon.wait_for_trouble("faults", "give it `clock_offset: 2h`");
    site.write(&format!("in/{}.jpg", now_millis()), picture(0, 0));
    daemon.wait_until_ready();
}
