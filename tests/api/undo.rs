//! Undoing corrections, and refusing a merge of journeys that have changed.

use std::collections::BTreeMap;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Daemon, Reply, complaint_of, now_millis, of_type, picture, reidd};
use crate::{OFFICE, list, office, problem, text};

/// People who stand side by side, and so are each an identity.
fn people<const N: usize>(daemon: &Daemon) -> [String; N] {
    let time = now_millis();
    std::array::from_fn(|person| {
        let query = format!("track={person}&end=true&time={time}");
        text(&daemon.upload("lobby", &query, picture(person, 0)).ok()["identity"]).to_owned()
    })
}

fn post(daemon: &Daemon, path: &str, body: Value) -> Reply {
    Reply::to(daemon.request(Method::POST, path).json(&body)).unwrap()
}

fn merge(daemon: &Daemon, into: &str, from: &str) -> Reply {
    let path = format!("/v1/identities/{into}/merge");
    post(daemon, &path, json!({ "from": from }))
}

fn undo(daemon: &Daemon, made: &Value) -> Reply {
    let path = format!("/v1/corrections/{}/undo", text(&made["correction"]));
    post(daemon, &path, json!({}))
}

fn tag(daemon: &Daemon, id: &str, tag: &str) {
    let path = format!("/v1/identities/{id}/tags/{tag}");
    Reply::to(daemon.request(Method::PUT, &path)).unwrap().ok();
}

fn identity(daemon: &Daemon, id: &str) -> Value {
    daemon.get(&format!("/v1/identities/{id}")).ok()
}

/// A consumer that knows only the first four types of event agrees with the daemon.
#[track_caller]
fn assert_events_fold(daemon: &Daemon) {
    let mut folded = BTreeMap::new();
    let page = daemon.get("/v1/events?limit=1000").ok();
    for event in list(&page["events"]) {
        let (subject, data) = (&event["subject"], &event["data"]);
        if event["type"] == "reidd.identity.merged" {
            let moved = folded.values_mut().filter(|id| **id == &data["from"]);
            moved.for_each(|id| *id = subject);
        } else if data["crop"].is_object() {
            folded.insert(text(&data["track_key"]), subject);
        }
    }
    let page = daemon.get("/v1/tracks?limit=1000").ok();
    let tracks = list(&page["tracks"]).iter();
    let owners = tracks.map(|track| (text(&track["track_key"]), &track["identity"]));
    assert_eq!(folded, owners.collect());
}

#[test]
fn an_undone_merge_gives_back_tracks_tags_and_ids_even_after_a_restart() {
    let (site, daemon) = office("");
    let [a, b, c] = people(&daemon);
    let inner = merge(&daemon, &b, &c).ok();
    tag(&daemon, &a, "follow");
    tag(&daemon, &b, "staff");
    let before = [&a, &b, &c].map(|id| identity(&daemon, id));
    let made = merge(&daemon, &a, &b).ok();
    assert_eq!(identity(&daemon, &c)["tags"], json!(["follow", "staff"]));
    problem(undo(&daemon, &inner), 409, "corrected_since");
    daemon.stop();

    let daemon = site.start();
    let run = |args: &[&str]| {
        reidd()
            .args(args)
            .args(["--url", &daemon.url])
            .output()
            .unwrap()
    };
    let listed = String::from_utf8(run(&["undo", "--list"]).stdout).unwrap();
    let (latest, number) = (listed.lines().next().unwrap(), text(&made["correction"]));
    assert!(latest.ends_with(&format!("Merged {b} into {a}, with track keys 2, 3.")));
    assert!(latest.trim().starts_with(number.trim_start_matches('0')));
    assert_eq!(
        String::from_utf8(run(&["undo", number]).stdout).unwrap(),
        format!("Undone: {b} has track keys 2, 3 again.\n")
    );
    assert!(complaint_of(run(&["undo", number]), 1).contains("undone already"));
    daemon.stop();

    let daemon = site.start();
    assert_eq!([&a, &b, &c].map(|id| identity(&daemon, id)), before);
    assert_eq!(daemon.status()["identities"], 2);
    assert_events_fold(&daemon);
    let export = daemon.get(&format!("/v1/identities/{b}/export")).ok();
    assert_eq!(export["merged_ids"], json!([c]));
    assert_eq!(
        of_type(list(&export["events"]), "identity.unmerged")[0]["data"],
        json!({ "from": a, "merged_ids": [c], "by": "operator" })
    );

    let forget = daemon.request(Method::DELETE, &format!("/v1/identities/{b}"));
    assert_eq!(Reply::to(forget).unwrap().ok()["identity"], b);
    assert_eq!(identity(&daemon, &a), before[0]);
    assert_events_fold(&daemon);
    problem(undo(&daemon, &inner), 404, "unknown_correction");
    daemon.stop();
    assert_eq!(site.start().status()["identities"], 1);
}

#[test]
fn an_undone_move_leaves_both_journeys_as_they_were() {
    let (_site, daemon) = office("");
    let [a, b, c] = people(&daemon);
    merge(&daemon, &a, &b).ok();
    let before = [&a, &c].map(|id| identity(&daemon, id));
    for to in [json!(c), Value::Null] {
        let made = post(&daemon, "/v1/tracks/1/move", json!({ "identity": to })).ok();
        let holder = text(&made["identity"]["id"]);
        if to.is_null() {
            tag(&daemon, holder, "staff");
        }
        let undone = undo(&daemon, &made).ok();
        assert_eq!(
            json!([undone["from"], undone["moved"], undone["merged"]]),
            json!([holder, ["1"], to.is_null()])
        );
        assert_eq!([&a, &c].map(|id| identity(&daemon, id)), before);
        assert_events_fold(&daemon);
    }
    assert_eq!(daemon.status()["identities"], 2);
}

#[test]
fn a_merge_of_a_long_journey_is_undone_whole() {
    let (site, daemon) = office("");
    let start = now_millis() - 1_500_000;
    let pass = |camera: &str, person: usize, second: i64| {
        let query = format!("track={second}&end=true&time={}", start + 1000 * second);
        text(&daemon.upload(camera, &query, picture(person, 0)).ok()["identity"]).to_owned()
    };
    let regular = pass("lobby", 0, 0);
    for number in 1..40 {
        let seen = pass("lobby", 0, 10 * number);
        merge(&daemon, &regular, &seen).ok();
    }
    let other = pass("lobby", 1, 390);
    let keys = |daemon: &Daemon, id: &str| {
        let found = identity(daemon, id);
        assert_eq!([&found["id"], &found["state"]], [id, "live"]);
        Vec::from_iter(
            list(&found["tracks"])
                .iter()
                .map(|track| track["track_key"].clone()),
        )
    };
    let before = [&regular, &other].map(|id| keys(&daemon, id));
    assert_eq!(before[0].len(), 40);
    undo(&daemon, &merge(&daemon, &other, &regular).ok()).ok();
    daemon.stop();
    let daemon = site.start();
    assert_eq!([&regular, &other].map(|id| keys(&daemon, id)), before);
    assert_events_fold(&daemon);
}

#[test]
fn a_merge_is_refused_if_either_journey_has_been_merged_since() {
    let (site, daemon) = office("");
    let [a, b, c] = people(&daemon);
    let shown = daemon.status()["last_event"].take();
    let made = merge(&daemon, &b, &c).ok();
    problem(merge(&daemon, &a, &c), 409, "merged_since");
    problem(merge(&daemon, &c, &a), 409, "merged_since");
    let (path, body) = (
        format!("/v1/identities/{a}/merge"),
        json!({ "from": b, "as_of": shown }),
    );
    problem(post(&daemon, &path, body), 409, "merged_since");
    assert_eq!(identity(&daemon, &a)["track_count"], 1);
    assert!(merge(&daemon, &b, &c).ok()["correction"].is_null());

    site.configure(&format!("{OFFICE}gallery: {{retention: 1ms}}"));
    assert!(daemon.reload());
    site.wait_for_events("identity.expired", 2);
    problem(undo(&daemon, &made), 409, "identity_expired");
    assert_eq!(daemon.get("/v1/corrections").ok()["corrections"], json!([]));
}
