//! Someone who is on two cameras at once, and someone who is still in view.

use serde_json::{Value, json};

use crate::harness::{Daemon, now_millis, of_type, picture, reidd, wait_until};
use crate::{list, office, text};

fn millis(time: &Value) -> i64 {
    let time: jiff::Timestamp = text(time).parse().unwrap();
    time.as_millisecond()
}

/// Sends a whole track that lasts from one second to another, and gives the reply.
fn stay(daemon: &Daemon, camera: &str, start: i64, seconds: [i64; 2]) -> Value {
    let [first, last] = seconds.map(|second| start + 1000 * second);
    let query = format!("track=1&end=true&time={first}&first_seen={first}&last_seen={last}");
    daemon.upload(camera, &query, picture(0, 0)).ok()
}

#[test]
fn the_previous_sighting_is_the_one_that_ended_last() {
    let (_site, daemon) = office("matching: {min_probability: 0}");
    let start = now_millis() - 100_000;
    let id = stay(&daemon, "lobby", start, [0, 65])["identity"].take();
    assert_eq!(stay(&daemon, "lifts", start, [10, 16])["identity"], id);
    assert_eq!(stay(&daemon, "corridor", start, [70, 80])["identity"], id);
    let expected = [
        Value::Null,
        json!({ "camera": "lobby", "transit_seconds": 0.0, "overlap": true }),
        json!({ "camera": "lobby", "transit_seconds": 5.0 }),
    ];

    let path = format!("/v1/identities/{}/export", text(&id));
    let export = daemon.get(&path).ok();
    let matches = of_type(list(&export["events"]), "identity.matched");
    let told = Vec::from_iter(matches.iter().map(|it| it["data"]["previous"].clone()));
    assert_eq!(told, expected[1..]);
    let tracks = list(&export["identity"]["tracks"]);
    for (track, expected) in tracks.iter().zip(&expected) {
        assert_eq!(&track["previous"], expected);
        assert_eq!(track["origin"]["camera"], expected["camera"]);
        let alone = daemon.get(&format!("/v1/tracks/{}", text(&track["track_key"])));
        assert_eq!(&alone.ok(), track);
    }
    assert_eq!(tracks[1]["origin"]["overlap_seconds"], 6.0);

    let said = reidd()
        .args(["events", "--url", &daemon.url])
        .output()
        .unwrap();
    let said = String::from_utf8(said.stdout).unwrap();
    assert!(said.contains("at lifts, also on lobby"), "{said}");
    assert!(said.contains("at corridor, 5.0 s after lobby"), "{said}");
}

#[test]
fn handovers_stay_apart_from_walks_once_they_are_in_the_totals() {
    let (site, daemon) = office("matching: {min_probability: 0}");
    let start = now_millis() - 100_000;
    for (camera, seconds) in [
        ("lobby", [0, 65]),
        ("lifts", [10, 16]),
        ("corridor", [70, 80]),
    ] {
        stay(&daemon, camera, start, seconds);
    }
    let routes = || daemon.get("/v1/reports/routes").ok();
    let live = routes();
    assert_eq!(live["total"], json!({ "moves": 1, "handovers": 1 }));
    site.configure(&format!("{}gallery: {{retention: 1s}}", crate::OFFICE));
    assert!(daemon.reload());
    site.wait_for_events("identity.expired", 1);
    let (counted, sql) = (site.path("state/reidd.db"), "SELECT 1 FROM moves");
    let store = rusqlite::Connection::open(counted).unwrap();
    wait_until("the totals", || {
        store.prepare(sql).unwrap().exists([]).unwrap()
    });
    assert_eq!(routes(), live);
}

#[test]
fn an_open_tracks_times_keep_up_with_its_crops_and_signs_of_life() {
    let (site, daemon) = office("");
    let start = now_millis() - 20_000;
    let upload = |daemon: &Daemon, step: i64| {
        let query = format!("track=7&time={}", start + 400 * step);
        daemon.upload("lobby", &query, picture(0, 0)).ok();
    };
    let assert_reaches = |daemon: &Daemon, time: i64| {
        let track = daemon.get("/v1/tracks/1").ok();
        assert!(track["crops"].is_null());
        assert_eq!(millis(&track["first"]), start);
        assert!(
            (time - 999..=time).contains(&millis(&track["last"])),
            "{track}"
        );
        let page = daemon.get(&format!("/v1/identities?since={}", time - 1000));
        assert_eq!(page.ok()["identities"][0]["last_seen"], track["last"]);
        let page = daemon.get(&format!("/v1/tracks?since={}", time - 1000));
        assert_eq!(page.ok()["tracks"][0], track);
    };
    (0..20).for_each(|step| upload(&daemon, step));
    assert_reaches(&daemon, start + 400 * 19);

    let sign = json!({ "time": (start + 12_000).to_string(), "people": [{ "track": 7 }] });
    daemon.frame("lobby", &sign, &[]).ok();
    assert_reaches(&daemon, start + 12_000);
    daemon.stop();
    assert_reaches(&site.start(), start + 12_000);
}
