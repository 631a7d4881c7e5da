//! A daemon's ordinary life: feeds, restarts, reloads and the passing of time.

use std::fs;

use serde_json::Value;

use crate::harness::{Reply, Site, json_of, now_millis, of_type, picture, wait_until};
use crate::probes::{GATE, files_in, first_decisions};

const SPOOL: &str = "cameras:
  - { id: lobby, folder: { path: lobby, pattern: '{track}/{time}.jpg', after: delete } }
  - { id: gate }
";

#[test]
fn crops_by_folder_and_by_http_become_events_that_survive_a_restart() {
    let site = Site::new(&format!("site: head-office\n{SPOOL}"));
    fs::create_dir(site.path("lobby")).unwrap();
    let daemon = site.start();
    let start = now_millis() - 20_000;
    for number in 0..3 {
        site.write(
            &format!("lobby/17/{}.jpg", start + 400 * number as i64),
            picture(0, number),
        );
    }
    let created = site.wait_for_events("identity.created", 1).remove(0);
    assert!(
        created["source"]
            .as_str()
            .unwrap()
            .starts_with("reidd://head-office/")
    );
    assert_eq!(
        (&created["data"]["camera"], &created["data"]["track"]),
        (&"lobby".into(), &"17".into())
    );
    assert!(
        created["data"]["crop"]["path"]
            .as_str()
            .unwrap()
            .starts_with("17/")
    );
    wait_until("the files to go", || {
        files_in(&site.path("lobby")).is_empty()
    });
    let once = |daemon: &crate::harness::Daemon| {
        let request = daemon.upload_request("gate", "track=a&ref=frame-9&end=true", picture(0, 1));
        Reply::to(request.header("Idempotency-Key", "first"))
            .unwrap()
            .ok()
    };
    daemon.stop();

    let daemon = site.start();
    assert_eq!(daemon.status()["identities"], 1);
    let receipt = once(&daemon);
    assert_eq!(
        receipt["identity"], created["subject"],
        "the gallery was kept"
    );
    daemon.stop();

    let daemon = site.start();
    assert_eq!(once(&daemon)["track_key"], receipt["track_key"]);
    let query = format!("track=17&time={}&end=true", start + 1200);
    let continued = daemon.upload("lobby", &query, picture(0, 3)).ok();
    assert_eq!(
        continued["track_key"], created["data"]["track_key"],
        "the open track was kept"
    );
    daemon.stop();

    let events = site.assert_log_equals_store();
    let decisions = first_decisions(&events);
    assert_eq!(decisions.len(), 2);
    assert_eq!(decisions[1]["data"]["crop"]["ref"], "frame-9");
    let crops = Vec::from_iter(
        of_type(&events, "track.ended")
            .iter()
            .map(|event| &event["data"]["crops"]),
    );
    assert_eq!(crops, [1, 4]);
}

#[test]
fn sigterm_commits_every_crop_that_it_took() {
    let site = Site::new(SPOOL);
    for number in 0..300 {
        site.write(
            &format!("lobby/1/{}.jpg", now_millis() - 60_000 + number as i64),
            picture(0, number),
        );
    }
    let files = files_in(&site.path("lobby")).len() as u64;
    site.start().stop();
    let left = files_in(&site.path("lobby")).len() as u64;
    assert!(left < files);
    let daemon = site.start();
    daemon.wait_for_accepted("lobby", left);
    assert_eq!(
        site.wait_for_events("track.ended", 1)[0]["data"]["crops"],
        files
    );
}

#[test]
fn times_are_corrected_and_bounded() {
    let site = Site::new("cameras: [{ id: gate, clock_offset: -20s }]");
    let daemon = site.start();
    let now = now_millis();
    let send = |time: i64| {
        daemon.upload(
            "gate",
            &format!("track={time}&time={time}&end=true"),
            picture(0, 0),
        )
    };
    send(now - 29 * 60_000).ok();
    assert_eq!(send(now - 31 * 60_000).body["reason"], "too_late");
    send(now + 3_600_000).ok();

    let first = |event: &Value| {
        event["data"]["first"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
            .as_millisecond()
    };
    let ended = site.wait_for_events("track.ended", 2);
    assert_eq!(first(&ended[0]), now - 29 * 60_000 - 20_000);
    assert!(
        (now..=now_millis()).contains(&first(&ended[1])),
        "dated on arrival"
    );
    let camera = daemon.camera("gate");
    assert_eq!(
        [
            &camera["accepted"],
            &camera["redated"],
            &camera["refused"]["too_late"]
        ],
        [2, 1, 1]
    );
}

#[test]
fn identities_expire_when_idle_and_after_downtime() {
    let site = Site::new(&format!("gallery: {{ retention: 2s }}\n{GATE}"));
    let daemon = site.start();
    let first = daemon.show("gate", "1", picture(0, 0));
    let expired = site.wait_for_events("identity.expired", 1).remove(0);
    assert_eq!(
        [&expired["subject"], &expired["data"]["reason"]],
        [&first, "retention"]
    );

    let second = daemon.show("gate", "2", picture(1, 0));
    let seen = now_millis();
    drop(daemon);
    wait_until("retention to pass", || now_millis() > seen + 3000);
    let _daemon = site.start();
    let expired = site.wait_for_events("identity.expired", 2).remove(1);
    assert_eq!(expired["subject"], second);
    let time: jiff::Timestamp = expired["time"].as_str().unwrap().parse().unwrap();
    assert!(
        time.as_millisecond() <= seen + 2001,
        "dated when it fell due"
    );
}

#[test]
fn a_camera_is_reported_silent_and_then_resumed() {
    let site = Site::new("cameras: [{ id: gate, silent_after: 300ms }]");
    let daemon = site.start();
    assert_eq!(
        site.wait_for_events("camera.silent", 1)[0]["data"]["camera"],
        "gate"
    );
    daemon.stop();
    let daemon = site.start();
    assert_eq!(daemon.camera("gate")["silent"], true);
    daemon.show("gate", "1", picture(0, 0));
    site.wait_for_events("camera.resumed", 1);
}

#[test]
fn a_reload_changes_cameras_and_limits_and_keeps_the_gallery() {
    let site = Site::new(GATE);
    let daemon = site.start();
    let identity = daemon.show("gate", "1", picture(0, 0));
    assert_eq!(daemon.upload("lobby", "", picture(0, 0)).status, 404);

    site.write(&format!("lobby/1/{}.jpg", now_millis()), picture(0, 0));
    site.configure(&format!(
        "{SPOOL}links: [{{ from: gate, to: lobby, max: 1m }}]"
    ));
    assert!(daemon.reload());
    daemon.wait_for_accepted("lobby", 1);
    assert_eq!(
        daemon.get(&format!("/v1/identities/{identity}")).ok()["state"],
        "live"
    );
    assert_eq!(daemon.get("/v1/links").ok()["links"][0]["stated"], true);

    for (bad, complaint) in [
        ("galery: {}", "did you mean `gallery`?"),
        ("state_dir: other", "state_dir: cannot change"),
    ] {
        site.configure(&format!("{GATE}{bad}"));
        assert!(!daemon.reload());
        assert!(daemon.log().contains(complaint));
        assert!(
            daemon.status()["reloads"]["error"]
                .as_str()
                .unwrap()
                .contains(complaint)
        );
    }
    site.write(&format!("lobby/2/{}.jpg", now_millis()), picture(1, 0));
    daemon.wait_for_accepted("lobby", 2);

    site.configure(&format!("gallery: {{ retention: 1ms }}\n{GATE}"));
    assert!(daemon.reload());
    site.wait_for_events("identity.expired", 1);
    assert_eq!(daemon.upload("lobby", "", picture(0, 0)).status, 404);
}

#[test]
fn the_store_keeps_its_model_until_another_is_named() {
    let site = Site::new(&format!("model: tiny.safetensors\n{GATE}"));
    crate::fixtures::write_tiny_model(&site.path("tiny.safetensors"));
    let daemon = site.start();
    let (tiny, identity) = (
        daemon.status()["model"].clone(),
        daemon.show("gate", "1", picture(0, 0)),
    );
    daemon.stop();

    fs::remove_file(site.path("tiny.safetensors")).unwrap();
    site.configure(GATE);
    let daemon = site.start();
    assert_eq!(
        (&daemon.status()["model"], &daemon.status()["identities"]),
        (&tiny, &1.into())
    );
    daemon.stop();

    site.configure(&format!("model: bundled\n{GATE}"));
    assert_eq!(
        json_of(site.run(&["check", "--json"]))["model_changes"],
        true
    );
    let daemon = site.start();
    let expired = site.wait_for_events("identity.expired", 1).remove(0);
    assert_eq!(
        [&expired["subject"], &expired["data"]["reason"]],
        [&identity, "model_changed"]
    );
    assert_ne!(daemon.status()["model"], tiny);
    assert_eq!(
        daemon.upload("gate", "", picture(0, 0)).ok()["track_key"],
        "2"
    );
}

#[test]
fn ids_stay_text() {
    let id = "../'; DROP TABLE events;-- \"<b>é";
    let site = Site::new(&format!(
        "site: {id:?}\ncameras: [{{ id: {id:?}, folder: {{ path: in }} }}]"
    ));
    site.write("in/a.jpg", picture(0, 0));
    let daemon = site.start();
    let created = site.wait_for_events("identity.created", 1).remove(0);
    assert_eq!(created["data"]["camera"], id);
    assert_eq!(created["source"].as_str().unwrap().matches('/').count(), 3);
    daemon.stop();
    site.assert_log_equals_store();
}
