//! Identities, tracks, thumbnails, export, erasure and the audit record.

use std::collections::BTreeSet;

use base64::Engine;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::printed;
use crate::harness::{Daemon, Reply, Site, now_millis, picture};
use crate::{OFFICE, list, office, populate, problem, text};

/// Every item of a list, a few at a time.
pub fn walk(daemon: &Daemon, name: &str, query: &str) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = daemon
            .get(&format!("/v1/{name}?limit=3&cursor={cursor}&{query}"))
            .ok();
        let found = list(&page[if name == "audit" { "entries" } else { name }]);
        assert!(found.len() <= 3);
        items.extend_from_slice(found);
        match page["next"].as_str() {
            Some(next) => cursor = next.to_owned(),
            None => return items,
        }
    }
}

fn column(items: &[Value], key: &str) -> Vec<String> {
    items
        .iter()
        .map(|item| text(&item[key]).to_owned())
        .collect()
}

#[test]
fn paging_gives_everything_once() {
    let (_site, daemon) = office("");
    populate(&daemon, 20);
    let keys = column(&walk(&daemon, "tracks", ""), "track_key");
    assert_eq!(
        keys,
        Vec::from_iter((1..=20).rev().map(|key| key.to_string()))
    );
    let owners = BTreeSet::from_iter(column(&walk(&daemon, "tracks", ""), "identity"));
    assert!(owners.len() > 3);
    for order in ["order=recent", "order=id", "order=time"] {
        let mut ids = column(&walk(&daemon, "identities", order), "id");
        ids.sort();
        assert_eq!(ids, Vec::from_iter(owners.clone()));
    }
    assert_eq!(
        column(&walk(&daemon, "cameras", ""), "id"),
        ["lobby", "lifts", "corridor", "canteen"]
    );
    for query in [
        "limit=0",
        "limit=1001",
        "cursor=x",
        "since=soon",
        "state=gone",
    ] {
        problem(
            daemon.get(&format!("/v1/identities?{query}")),
            400,
            "bad_request",
        );
    }
}

#[test]
fn lists_filter_by_camera_and_time() {
    let (_site, daemon) = office(
        "matching: {min_probability: 1}\nlinks: [{from: lobby, to: lifts, min: 1s, max: 9s}, {from: corridor, to: canteen, min: 1s, max: 9s}]",
    );
    let start = now_millis() - 600_000;
    let mut people = Vec::new();
    for (person, camera) in ["lobby", "lifts", "lobby"].into_iter().enumerate() {
        let query = format!(
            "track={person}&end=true&time={}",
            start + person as i64 * 60_000
        );
        people.push(
            text(&daemon.upload(camera, &query, picture(person, 0)).ok()["identity"]).to_owned(),
        );
    }
    let middle = start + 60_000;
    for (query, expected) in [
        ("camera=lobby".to_owned(), &[2, 0][..]),
        (format!("since={middle}"), &[2, 1]),
        (format!("until={middle}"), &[1, 0]),
        (format!("camera=lobby&since={middle}"), &[2]),
        ("camera=attic".to_owned(), &[]),
    ] {
        let expected = Vec::from_iter(expected.iter().map(|&person| people[person].clone()));
        assert_eq!(
            column(&walk(&daemon, "tracks", &query), "identity"),
            expected,
            "{query}"
        );
        let set = BTreeSet::from_iter;
        assert_eq!(
            set(column(&walk(&daemon, "identities", &query), "id")),
            set(expected.clone()),
            "{query}"
        );
        let events = daemon.get(&format!("/v1/events?{query}")).ok();
        let created = list(&events["events"])
            .iter()
            .rev()
            .filter(|event| event["type"] == "reidd.identity.created");
        assert_eq!(
            column(&Vec::from_iter(created.cloned()), "subject"),
            expected,
            "{query}"
        );
    }
    let own = walk(&daemon, "tracks", &format!("identity={}", people[1]));
    assert_eq!(column(&own, "camera"), ["lifts"]);
    assert_eq!(
        column(&walk(&daemon, "links", "camera=canteen"), "from"),
        ["corridor"]
    );
}

#[test]
fn lists_can_go_by_capture_time() {
    let (_site, daemon) = office("matching: {min_probability: 1}");
    let start = now_millis() - 600_000;
    // Three share a time, across the end of a page.
    for (person, minute) in [5, 1, 3, 3, 7, 3, 0].into_iter().enumerate() {
        let query = format!("track={person}&end=true&time={}", start + minute * 60_000);
        daemon.upload("lobby", &query, picture(person, 0)).ok();
    }
    let tracks = walk(&daemon, "tracks", "order=time");
    assert_eq!(
        column(&tracks, "track"),
        ["4", "0", "5", "3", "2", "1", "6"]
    );
    let identities = walk(&daemon, "identities", "order=time");
    assert_eq!(column(&identities, "last_seen"), column(&tracks, "last"));
    let early = format!("order=time&until={}", start + 180_000);
    assert_eq!(walk(&daemon, "tracks", &early), tracks[2..]);
}

#[test]
fn a_track_that_comes_late_changes_the_origin_of_the_next() {
    let (_site, daemon) = office("matching: {min_probability: 0}");
    let start = now_millis() - 60_000;
    for (camera, second) in [("corridor", 30), ("lobby", 0), ("lifts", 10)] {
        let query = format!("track=1&end=true&time={}", start + second * 1000);
        daemon.upload(camera, &query, picture(0, 0)).ok();
    }
    let mut tracks = walk(&daemon, "tracks", "order=time");
    tracks.reverse();
    let joined = &tracks[1]["probability"];
    let step = |camera, seconds| json!({"camera": camera, "transit_seconds": seconds, "probability": joined});
    let origins = Vec::from_iter(tracks.iter().map(|track| track["origin"].clone()));
    assert_eq!(
        origins,
        [Value::Null, step("lobby", 10.0), step("lifts", 20.0)]
    );
    assert_eq!(list(&walk(&daemon, "identities", "")[0]["tracks"]), tracks);
}

#[test]
fn a_camera_is_known_by_its_latest_crops_and_keeps_its_last_through_a_restart() {
    let (site, daemon) = office("");
    for _ in 0..12 {
        problem(daemon.upload("lobby", "", b"<html>"), 415, "not_an_image");
    }
    daemon.show("lobby", "1", picture(0, 0));
    let lobby = daemon.camera("lobby");
    assert_eq!(
        lobby["latest"],
        json!([[false; 9].as_slice(), &[true]].concat())
    );
    problem(
        daemon.upload("loby", "", picture(0, 0)),
        404,
        "unknown_camera",
    );
    assert!(text(&daemon.status()["notices"][0]["message"]).contains("no camera \"loby\""));
    daemon.stop();

    let daemon = site.start();
    let time = |camera: &Value| {
        text(&camera["last_crop"])
            .parse::<jiff::Timestamp>()
            .unwrap()
    };
    let (before, after) = (time(&lobby), time(&daemon.camera("lobby")));
    assert!(after <= before && before.duration_since(after).as_secs() < 60);
    assert!(daemon.camera("lifts")["last_crop"].is_null());
}

#[test]
fn a_backup_is_a_whole_store_and_leaves_no_copy() {
    let (site, daemon) = office("");
    let id = daemon.show("lobby", "1", picture(0, 0));
    let backup = daemon.request(Method::GET, "/v1/backup").send().unwrap();
    let elsewhere = Site::new(OFFICE);
    elsewhere.write("backup", backup.bytes().unwrap());
    printed(elsewhere.run(&["restore", "backup"]));
    assert_eq!(
        column(&walk(&elsewhere.start(), "identities", ""), "id"),
        [id]
    );
    assert_eq!(column(&walk(&daemon, "audit", ""), "action"), ["backup"]);
    assert!(!site.path("state/outgoing").exists());
}

#[test]
fn thumbnails_are_opt_in() {
    let (_site, daemon) = office("");
    daemon.show("lobby", "1", picture(0, 0));
    assert_eq!(walk(&daemon, "tracks", "")[0]["thumbnail"], false);
    problem(daemon.get("/v1/tracks/1/thumbnail"), 404, "no_thumbnail");
}

#[test]
fn an_expired_identity_keeps_its_path_but_not_its_pictures() {
    let (site, daemon) = office("thumbnails: true\ngallery: {retention: 1s}");
    let id = daemon.show("lobby", "1", picture(0, 0));
    site.wait_for_events("identity.expired", 1);
    assert!(walk(&daemon, "identities", "").is_empty());
    let expired = daemon.get(&format!("/v1/identities/{id}")).ok();
    assert_eq!(
        [&expired["state"], &expired["reason"]],
        ["expired", "retention"]
    );
    assert_eq!(expired["tracks"][0]["camera"], "lobby");
    assert_eq!(walk(&daemon, "identities", "state=expired"), [expired]);
    problem(daemon.get("/v1/tracks/1/thumbnail"), 404, "no_thumbnail");
}

#[test]
fn what_an_export_holds_is_what_erasure_removes() {
    let (_site, daemon) = office("thumbnails: true\nmatching: {min_probability: 1}");
    let (id, other) = (
        daemon.show("lobby", "1", picture(0, 0)),
        daemon.show("lobby", "2", picture(1, 0)),
    );
    let path = format!("/v1/identities/{id}");
    let thumbnail = daemon
        .request(Method::GET, "/v1/tracks/1/thumbnail")
        .send()
        .unwrap()
        .bytes()
        .unwrap();
    image::load_from_memory(&thumbnail).unwrap();

    let export = daemon.get(&format!("{path}/export")).ok();
    assert_eq!(
        export["thumbnails"],
        json!({ "1": base64::engine::general_purpose::STANDARD.encode(thumbnail) })
    );
    assert_eq!(
        column(list(&export["events"]), "type"),
        ["reidd.identity.created", "reidd.track.ended"]
    );

    let forget = || Reply::to(daemon.request(Method::DELETE, &path)).unwrap();
    assert!(text(&forget().ok()["note"]).contains("backups"));
    for reply in [
        forget(),
        daemon.get(&path),
        daemon.get(&format!("{path}/export")),
        daemon.get("/v1/identities/nobody"),
    ] {
        problem(reply, 404, "unknown_identity");
    }
    problem(daemon.get("/v1/tracks/1/thumbnail"), 404, "no_thumbnail");
    assert_eq!(column(&walk(&daemon, "tracks", ""), "identity"), [other]);
    let events = daemon.get("/v1/events").ok();
    let events = list(&events["events"]);
    for exported in list(&export["events"]) {
        let now = events.iter().find(|event| event["id"] == exported["id"]);
        assert_eq!(now.unwrap()["type"], "reidd.redacted");
    }
    let naming = events
        .iter()
        .filter(|event| event.to_string().contains(&*id));
    assert_eq!(
        column(&Vec::from_iter(naming.cloned()), "type"),
        ["reidd.identity.erased"]
    );

    let audit = walk(&daemon, "audit", "");
    assert_eq!(column(&audit, "action"), ["forget", "export"]);
    assert_eq!(column(&audit, "identity"), [&*id, &*id]);
}
