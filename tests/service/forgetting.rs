//! Erasure, down to the bytes of the state files.

use std::collections::HashSet;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{
    Daemon, Reply, Site, json_of, now_millis, of_type, picture, reidd, wait_until,
};
use crate::probes::{GATE, assert_no_gap, files_in};

const KEEPING: &str = "thumbnails: true\ndescriptors: { keep: true }
cameras: [{ id: gate, zone: front }, { id: yard, zone: back }]\n";
const PIECE: usize = 24;

/// Every value that the store holds of anyone's appearance.
fn appearances(site: &Site) -> Vec<Vec<u8>> {
    site.query("SELECT value FROM records UNION ALL SELECT jpeg FROM thumbnails UNION ALL SELECT bytes FROM descriptors")
}

fn pieces_in_state(site: &Site, pieces: &HashSet<&[u8]>) -> usize {
    // Most places are ruled out by their first three bytes, which is much quicker than hashing.
    let start = |bytes: &[u8]| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]) as usize;
    let mut starts = vec![false; 1 << 24];
    pieces.iter().for_each(|piece| starts[start(piece)] = true);
    let files = files_in(&site.path("state"));
    let windows = files.values().flat_map(|bytes| bytes.windows(PIECE));
    windows
        .filter(|window| starts[start(window)] && pieces.contains(window))
        .count()
}

fn state_holds(site: &Site, text: &str) -> bool {
    let text = regex::bytes::Regex::new(text).unwrap();
    files_in(&site.path("state"))
        .values()
        .any(|bytes| text.is_match(bytes))
}

fn forget(daemon: &Daemon, identity: &str) -> Reply {
    Reply::to(daemon.request(Method::DELETE, &format!("/v1/identities/{identity}"))).unwrap()
}

#[test]
fn no_trace_of_an_erased_person_is_left_in_the_state_files() {
    let site = Site::new(KEEPING);
    let daemon = site.start();
    let others = |tracks: std::ops::Range<usize>| {
        tracks
            .for_each(|track| drop(daemon.show("yard", &track.to_string(), picture(track + 1, 0))))
    };
    others(0..8);
    let start = now_millis();
    let send = |number: usize| {
        let time = start + 1000 * number as i64;
        let query = format!("track=her-track&ref=her-frame&time={time}");
        let request = daemon.upload_request("gate", &query, picture(0, number));
        Reply::to(request.header("Idempotency-Key", number))
            .unwrap()
            .ok()
    };
    let mut held = Vec::new();
    for number in 0..4 {
        send(number);
        held.extend(appearances(&site));
        others(8 + number..9 + number);
    }
    let identity = send(4)["identity"].as_str().unwrap().to_owned();
    let hers = site.query::<Vec<u8>>("SELECT bytes FROM descriptors WHERE camera = 'gate'");
    assert_eq!(hers.len(), 5);
    held.extend(appearances(&site));
    let before = files_in(&site.path("state"));
    assert!(state_holds(&site, "her-track") && state_holds(&site, "her-frame"));

    forget(&daemon, &identity).ok();
    // Whatever was ever stored and is no longer: her embeddings at each stage, and her pictures.
    let remaining = appearances(&site);
    let remaining: HashSet<&[u8]> = remaining
        .iter()
        .flat_map(|value| value.windows(PIECE))
        .collect();
    let is_telling = |piece: &&[u8]| {
        piece.iter().collect::<HashSet<_>>().len() > 16 && !remaining.contains(piece)
    };
    let gone: HashSet<&[u8]> = held
        .iter()
        .flat_map(|value| value.chunks_exact(PIECE))
        .filter(is_telling)
        .collect();
    assert_eq!(pieces_in_state(&site, &gone), 0);
    assert!(!state_holds(&site, "her-track|her-frame"));

    assert_eq!(
        daemon.get(&format!("/v1/identities/{identity}")).status,
        404
    );
    assert_eq!(
        send(0)["identity"],
        Value::Null,
        "a repeat does not bring her back"
    );
    let events = daemon.get("/v1/events?after=0&limit=1000").ok()["events"].take();
    let events = events.as_array().unwrap();
    assert_no_gap(events);
    assert_eq!(
        Vec::from_iter(events.iter().filter(|event| event["subject"] == identity)),
        of_type(events, "identity.erased")
    );
    assert_eq!(of_type(events, "redacted").len(), 2);
    daemon.stop();

    // The search does find her in the files as they were.
    before
        .iter()
        .for_each(|(path, bytes)| std::fs::write(path, bytes).unwrap());
    assert!(pieces_in_state(&site, &gone) > 50);
}

#[test]
fn an_expired_identity_can_be_exported_and_erased_and_both_are_audited() {
    let site = Site::new(&format!("gallery: {{ retention: 100ms }}\n{KEEPING}"));
    let daemon = site.start();
    let identity = daemon.show("gate", "her-track", picture(0, 0));
    wait_until("her to expire", || daemon.status()["identities"] == 0);
    assert_eq!(site.query::<i64>("SELECT count(*) FROM thumbnails"), [0]);
    let run = |command: &str| {
        reidd()
            .args([command, &identity, "--json", "--url", &daemon.url])
            .output()
            .unwrap()
    };
    assert!(json_of(run("export")).to_string().contains("her-track"));
    json_of(run("forget"));
    assert_eq!(forget(&daemon, &identity).status, 404);
    assert_eq!(site.query::<i64>("SELECT count(*) FROM descriptors"), [0]);
    assert!(!state_holds(&site, "her-track"));

    drop(daemon);
    assert_eq!(
        site.query::<String>("SELECT action FROM audit WHERE actor != '' ORDER BY id"),
        ["export", "forget"]
    );
}

#[test]
fn pictures_and_descriptors_are_kept_only_while_asked_for() {
    let site = Site::new(KEEPING);
    let daemon = site.start();
    let kept = || {
        site.query::<i64>(
            "SELECT count(*) FROM thumbnails UNION ALL SELECT count(*) FROM descriptors",
        )
    };
    daemon.show("gate", "1", picture(0, 0));
    assert_eq!(kept(), [1, 1]);
    site.configure("cameras: [id: gate]");
    assert!(daemon.reload());
    wait_until("them to be deleted", || kept() == [0, 0]);
    daemon.show("gate", "2", picture(1, 0));
    assert_eq!(kept(), [0, 0]);
}

fn line_lengths(site: &Site) -> Vec<usize> {
    let log = Vec::from_iter(files_in(&site.path("state/events")).into_values().flatten());
    log.split(|byte| *byte == b'\n').map(<[u8]>::len).collect()
}

#[test]
fn the_log_is_redacted_in_place_before_forget_replies() {
    let site = Site::new(GATE);
    let daemon = site.start();
    let query = format!("end=true&time={}", now_millis());
    let [identity, _] = [(0, "her-track"), (1, "his-track")].map(|(person, track)| {
        let query = format!("track={track}&{query}");
        daemon.upload("gate", &query, picture(person, 0)).ok()["identity"].take()
    });
    site.wait_for_events("track.ended", 2);
    let before = line_lengths(&site);
    let note = forget(&daemon, identity.as_str().unwrap()).ok()["note"].take();
    assert!(note.to_string().contains("are redacted in the event log"));
    assert!(!state_holds(&site, "her-track") && state_holds(&site, "his-track"));
    assert_eq!(line_lengths(&site)[..4], before[..4]);
    assert_eq!(
        json!(site.events()),
        daemon.get("/v1/events").ok()["events"]
    );

    daemon.show("gate", "later", picture(2, 0));
    daemon.stop();
    site.start().stop();
    assert_no_gap(&site.events());
}

#[test]
fn lines_that_have_left_the_store_but_not_yet_the_log_are_redacted_too() {
    let site = Site::new(GATE);
    let daemon = site.start();
    let identity = daemon.show("gate", "her-track", picture(0, 0));
    daemon.show("gate", "his-track", picture(1, 0));
    daemon.stop();
    // As retention leaves things until the rest of the segment is due.
    let store = rusqlite::Connection::open(site.path("state/reidd.db")).unwrap();
    store
        .execute_batch("PRAGMA secure_delete = ON; DELETE FROM events WHERE id <= 2")
        .unwrap();
    drop(store);
    let daemon = site.start();
    assert_eq!(site.events()[0]["data"]["track"], "her-track");
    forget(&daemon, &identity).ok();
    assert!(!state_holds(&site, "her-track") && state_holds(&site, "his-track"));
}

#[test]
fn the_only_person_whom_a_camera_saw_leaves_no_look_behind_on_expiry() {
    let site = Site::new(GATE);
    let daemon = site.start();
    let largest =
        || site.query::<i64>("SELECT max(length(value)) FROM records WHERE hex(key) LIKE '04%'");
    daemon.show("gate", "1", picture(0, 0));
    assert!(largest()[0] > 400, "her look is stored while she is known");
    site.configure(&format!("{GATE}gallery: {{ retention: 1ms }}"));
    assert!(daemon.reload());
    site.wait_for_events("identity.expired", 1);
    assert!(largest()[0] < 20);
}

#[test]
fn an_erasure_takes_someone_out_of_the_reports_after_they_were_counted() {
    const CAMERAS: &str = "cameras: [{ id: gate, zone: front }, { id: yard, zone: front }]\n";
    let site = Site::new(CAMERAS);
    let daemon = site.start();
    let start = now_millis() - 600_000;
    let pass = |camera: &str, person: usize, second: i64| {
        let query = format!("track={person}&end=true&time={}", start + 1000 * second);
        let mut reply = daemon.upload(camera, &query, picture(person, 0)).ok();
        reply["identity"].take().as_str().unwrap().to_owned()
    };
    let reports = || {
        ["visitors", "dwell", "routes"].map(|name| {
            daemon
                .get(&format!("/v1/reports/{name}?without_tag=none"))
                .ok()
        })
    };
    let stays = pass("gate", 0, 0);
    let without_her = reports();
    let hers = [pass("gate", 1, 0), pass("yard", 1, 20)];
    let merge = daemon.request(Method::POST, &format!("/v1/identities/{}/merge", hers[0]));
    Reply::to(merge.json(&json!({ "from": hers[1] })))
        .unwrap()
        .ok();
    let tag = daemon.request(
        Method::PUT,
        &format!("/v1/identities/{}/tags/follow", hers[0]),
    );
    Reply::to(tag).unwrap().ok();
    assert_eq!(reports()[2]["total"]["moves"], 1);

    site.configure(&format!("{CAMERAS}gallery: {{ retention: 1ms }}"));
    assert!(daemon.reload());
    wait_until("both to be counted", || {
        site.query::<i64>("SELECT count(*) FROM counted") == [2]
    });
    site.configure("cameras: [id: gate, id: yard]");
    assert!(daemon.reload());
    forget(&daemon, &hers[0]).ok();
    assert_eq!(reports(), without_her);
    forget(&daemon, &stays).ok();
    let rows = "SELECT count(*) FROM stays UNION ALL SELECT count(*) FROM moves";
    assert_eq!(site.query::<i64>(rows), [0, 0]);
}

#[test]
fn a_key_holds_no_trackers_id_and_a_repeat_still_gives_it() {
    let site = Site::new(GATE);
    let daemon = site.start();
    for end in [false, true] {
        let send = || {
            let query = format!("track=her-track&end={end}");
            let request = daemon.upload_request("gate", &query, picture(0, 0));
            Reply::to(request.header("Idempotency-Key", end.to_string()))
                .unwrap()
                .ok()
        };
        let (first, again) = (send(), send());
        assert_eq!(
            json!([again["repeat"], again["track"], again["track_key"]]),
            json!([true, "her-track", first["track_key"]])
        );
    }
    let text = "SELECT name FROM pragma_table_info('keys') WHERE type = 'TEXT'";
    assert!(site.query::<String>(text).is_empty());
}

#[test]
fn after_a_sighting_is_taken_out_neither_person_has_the_others_camera_and_time() {
    let cameras = "cameras: [id: gate, id: clinic, id: yard]";
    let site = Site::new(&format!("{cameras}\nmatching: {{ min_probability: 0 }}"));
    let daemon = site.start();
    let start = now_millis() - 100_000;
    let [_, _, first] = [("gate", 0), ("clinic", 20), ("yard", 40)].map(|(camera, second)| {
        let query = format!("track=1&end=true&time={}", start + 1000 * second);
        daemon.upload(camera, &query, picture(0, 0)).ok()["identity"].take()
    });
    let export = |id: &Value| {
        let path = format!("/v1/identities/{}/export", id.as_str().unwrap());
        daemon.get(&path).ok().to_string()
    };
    assert!(export(&first).contains(r#""previous":{"camera":"clinic""#));
    let request = daemon.request(Method::POST, "/v1/tracks/2/move");
    let moved = Reply::to(request.json(&json!({ "identity": null })))
        .unwrap()
        .ok();
    let second = &moved["identity"]["id"];
    assert!(!export(&first).contains("clinic"));
    assert!(!export(second).contains("gate") && !export(second).contains("yard"));

    forget(&daemon, second.as_str().unwrap()).ok();
    assert!(!json!(site.events()).to_string().contains("clinic"));
    assert_eq!(daemon.get("/v1/tracks/3").ok()["identity"], first);
}
