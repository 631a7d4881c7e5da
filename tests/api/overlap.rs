//! Cameras that see the same floor, someone who is on two at once, and someone still in view.

use serde_json::{Value, json};

use crate::harness::{
    Daemon, Site, json_of, now_millis, of_type, picture, reidd, simulate, wait_until,
};
use crate::{list, millis, office, text};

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
    let told = Vec::from_iter(
        matches
            .iter()
            .map(|event| event["data"]["previous"].clone()),
    );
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

/// Forty seconds of the demo's shared floor, at the demo's flow of people.
const SHARED_FLOOR: [&str; 8] = [
    "--scenario",
    "overlap",
    "--cameras",
    "2",
    "--people",
    "10",
    "--duration",
    "40s",
];

#[test]
fn a_replay_lists_the_cameras_that_see_one_floor() {
    let site = Site::new("");
    simulate(&site.path("site"), &SHARED_FLOOR);
    let replay = |options: &[&str]| {
        let mut command = reidd();
        command
            .args(["replay", "site/manifest.csv", "--out", "out"])
            .args(options);
        command.current_dir(site.path("")).output().unwrap()
    };
    let overlaps = json_of(replay(&["--json"]))["overlaps"].take();
    assert_eq!(list(&overlaps).len(), 1, "{overlaps}");
    assert_eq!(overlaps[0]["cameras"], json!(["lobby-east", "lobby-west"]));
    let number = |key: &str| overlaps[0][key].as_f64().unwrap();
    assert!(
        number("error") < 0.1 && number("clock_offset_seconds").abs() < 0.3,
        "{overlaps}"
    );
    let said = String::from_utf8(replay(&[]).stdout).unwrap();
    assert!(said.contains("\nlobby-east and lobby-west  0.0"), "{said}");
}

#[test]
fn links_and_status_list_the_cameras_that_see_one_floor() {
    let site = Site::new("cameras: [id: lobby-east, id: lobby-west, id: lifts]");
    simulate(&site.path("site"), &SHARED_FLOOR);
    let daemon = site.start();
    let overlaps = |query: &str| daemon.get(&format!("/v1/links?{query}")).ok()["overlaps"].take();
    assert_eq!(overlaps(""), json!([]));
    let manifest = csv::Reader::from_path(site.path("site/manifest.csv")).unwrap();
    let mut shift = None;
    for row in manifest.into_deserialize() {
        let [path, camera, time, track, _, position]: [String; 6] = row.unwrap();
        let time = millis(&json!(time));
        let time = time + *shift.get_or_insert(now_millis() - 120_000 - time);
        let query = format!("track={track}&time={time}&position={position}");
        let jpeg = std::fs::read(site.path("site").join(path)).unwrap();
        daemon.upload(&camera, &query, &jpeg).ok();
    }
    wait_until("the floor map", || overlaps("") != json!([]));
    assert_eq!(
        overlaps("camera=lobby-west")[0]["cameras"],
        json!(["lobby-east", "lobby-west"])
    );
    assert_eq!(overlaps("camera=lifts"), json!([]));

    let status = |options: &[&str]| {
        let mut command = reidd();
        command
            .args(["status", "--url", &daemon.url])
            .args(options)
            .output()
            .unwrap()
    };
    assert_eq!(
        json_of(status(&["--json"]))["overlaps"][0]["cameras"][0],
        "lobby-east"
    );
    let said = String::from_utf8(status(&[]).stdout).unwrap();
    assert!(said.contains("\nlobby-east and lobby-west  0.0"), "{said}");
}
