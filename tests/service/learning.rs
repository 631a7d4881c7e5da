//! Learning a site model while the daemon runs.

use std::time::Duration;

use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::walkers::{self, LENGTH, TELLING, Walk, vector, walks};
use crate::harness::{Daemon, Reply, Site, json_of, now_millis, of_type, reidd, wait_until};

const PEOPLE: usize = 400;

fn config(learning: &str) -> String {
    format!("model: vectors\nlearning: {learning}\ncameras: [id: a, id: b, id: c]\n")
}

fn site() -> Site {
    let site = Site::new(&config("{ enabled: true }"));
    walkers::import_model(&site);
    site
}

fn run(site: &Site, line: &str) -> Value {
    let mut command = reidd();
    command.args(line.split(' ')).arg("--json");
    json_of(command.current_dir(site.path("")).output().unwrap())
}

/// When walks must begin so that the last has just ended.
fn start() -> i64 {
    now_millis() - 3000 * PEOPLE as i64 - 45_000
}

/// Sends walks until the daemon has taken a model of its own.
fn teach(daemon: &Daemon) {
    let start = start();
    for walk in walks(0..PEOPLE) {
        daemon.frame(walk.camera, &walk.frame(start), &[]).ok();
    }
    wait_until("a model is learnt, and no fit is due", || {
        let learning = daemon.get("/v1/learning").ok();
        !learning["current"].is_null() && learning["tracks_to_go"] != 0
    });
}

/// Shows a crop, and gives the reply for it.
fn show(daemon: &Daemon, camera: &str, track: &str, vector: &[f32], end: bool) -> Value {
    let ended = Vec::from_iter(end.then_some(track));
    let frame = json!({ "people": [{ "track": track, "embedding": vector }], "ended": ended });
    daemon.frame(camera, &frame, &[]).ok()["people"][0].take()
}

fn best_match(daemon: &Daemon, vector: &[f32]) -> Value {
    let request = daemon.request(Method::POST, "/v1/search");
    let reply = Reply::to(request.json(&json!({ "embedding": vector })));
    reply.unwrap().ok()["matches"][0]["identity"]["id"].take()
}

fn order(daemon: &Daemon, method: Method, name: &str) -> Reply {
    Reply::to(daemon.request(method, &format!("/v1/learning/{name}"))).unwrap()
}

fn changes(daemon: &Daemon) -> Vec<Value> {
    let (mut changes, mut after) = (Vec::new(), json!("0"));
    loop {
        let path = format!("/v1/events?limit=1000&after={}", after.as_str().unwrap());
        let page = daemon.get(&path).ok();
        let events = page["events"].as_array().unwrap();
        let Some(last) = events.last() else {
            return changes;
        };
        assert!(of_type(events, "identity.expired").is_empty());
        changes.extend(
            of_type(events, "model.changed")
                .iter()
                .map(|event| event["data"].clone()),
        );
        after = last["id"].clone();
    }
}

#[test]
fn no_one_is_lost_to_a_learnt_model_a_restart_going_back_or_turning_it_off() {
    let site = site();
    let daemon = site.start();
    let configured = daemon.status()["model"].clone();
    assert_eq!(order(&daemon, Method::POST, "revert").status, 409);
    let stranger = 5000;
    let known = show(&daemon, "a", "early", &vector(stranger, 0), true)["identity"].take();
    teach(&daemon);
    let check = |daemon: &Daemon, reason: &str| {
        assert_eq!(best_match(daemon, &vector(stranger, 0)), known, "{reason}");
        let last = changes(daemon).pop().unwrap();
        assert_eq!(
            (&last["reason"], &last["to"]),
            (&json!(reason), &daemon.status()["model"])
        );
        last
    };
    let learnt = check(&daemon, "learnt");
    assert_ne!(learnt["to"], configured);
    daemon.stop();

    let daemon = site.start();
    check(&daemon, "learnt");
    run(
        &site,
        &format!("learning save --out saved --url {}", daemon.url),
    );
    assert_eq!(run(&site, "inspect saved")["checksum"], learnt["to"]);

    // A track that is open across a change stays one track.
    let key = show(&daemon, "b", "open", &vector(6000, 0), false)["track_key"].take();
    assert_eq!(order(&daemon, Method::POST, "revert").ok()["pinned"], true);
    assert_eq!(check(&daemon, "reverted")["to"], learnt["from"]);
    order(&daemon, Method::POST, "revert").ok();
    assert_eq!(check(&daemon, "reverted")["to"], learnt["to"]);
    assert_eq!(
        show(&daemon, "b", "open", &vector(6000, 0), true)["track_key"],
        key
    );
    assert_eq!(order(&daemon, Method::DELETE, "pin").ok()["pinned"], false);

    let export = format!("/v1/identities/{}/export", known.as_str().unwrap());
    let sketches = || {
        daemon.get(&export).ok()["sketches"]
            .as_object()
            .unwrap()
            .len()
    };
    assert_eq!(sketches(), 1);
    site.configure(&config("{ enabled: false }"));
    assert!(daemon.reload());
    assert_eq!(check(&daemon, "reset")["to"], configured);
    wait_until("the sketches are gone", || sketches() == 0);
    assert_eq!(order(&daemon, Method::PUT, "pin").status, 409);
}

#[test]
fn a_kill_during_a_change_leaves_the_old_model_or_the_new() {
    let site = site();
    let mut daemon = site.start();
    let known = show(&daemon, "a", "early", &vector(5000, 0), true)["identity"].take();
    teach(&daemon);
    let began = std::time::Instant::now();
    order(&daemon, Method::POST, "revert").ok();
    let whole = began.elapsed();
    for tenths in [3, 6, 8, 9, 10, 12] {
        let request = daemon.request(Method::POST, "/v1/learning/revert");
        let asking = std::thread::spawn(|| request.send().is_ok());
        std::thread::sleep(whole * tenths / 10);
        daemon.signal(Signal::KILL);
        daemon.wait();
        asking.join().unwrap();
        daemon = site.start();
        assert_eq!(
            changes(&daemon).pop().unwrap()["to"],
            daemon.status()["model"]
        );
        assert_eq!(best_match(&daemon, &vector(5000, 0)), known);
    }
}

fn sketches_in(site: &Site) -> i64 {
    let db = rusqlite::Connection::open(site.path("state/reidd.db")).unwrap();
    db.busy_timeout(Duration::from_secs(5)).unwrap();
    let count = db.query_row("SELECT count(*) FROM sketches", [], |row| row.get(0));
    count.unwrap()
}

#[test]
fn sketches_go_with_an_erasure_and_by_their_own_limits() {
    let site = site();
    let daemon = site.start();
    let people = Vec::from_iter(
        (0..6).map(|number| show(&daemon, "a", &number.to_string(), &vector(number, 0), true)),
    );
    assert_eq!(sketches_in(&site), 6);
    let path = format!("/v1/identities/{}", people[5]["identity"].as_str().unwrap());
    let theirs = daemon.get(&path).ok()["track_count"].as_i64().unwrap();
    Reply::to(daemon.request(Method::DELETE, &path))
        .unwrap()
        .ok();
    assert_eq!(sketches_in(&site), 6 - theirs);
    for (limit, left) in [("max_tracks: 1", 1), ("retention: 1s", 0)] {
        site.configure(&config(&format!("{{ enabled: true, {limit} }}")));
        assert!(daemon.reload());
        wait_until(limit, || sketches_in(&site) == left);
    }
}

fn record(site: &Site, walks: &[Walk]) {
    let mut manifest = "path,camera,time,track,person\n".to_owned();
    for Walk {
        person,
        camera,
        millis,
        ..
    } in walks
    {
        manifest += &format!(
            "{person}{camera},{camera},{},{person},{person}\n",
            1_700_000_000_000 + millis
        );
    }
    site.write("manifest.csv", manifest);
    let values = Vec::from_iter(walks.iter().flat_map(|walk| walk.vector.clone()));
    let rows = ndarray::Array2::from_shape_vec((walks.len(), LENGTH), values).unwrap();
    ndarray_npy::write_npy(site.path("rows.npy"), &rows).unwrap();
}

const REPLAY: &str = "replay manifest.csv --model vectors --embeddings rows.npy --out out";

#[test]
fn a_replay_that_learns_links_better_and_the_same_at_any_number_of_workers() {
    let site = site();
    // As they come, their times alone would link them all.
    let mut walks = walks(0..600);
    for walk in &mut walks {
        walk.vector[TELLING..]
            .iter_mut()
            .for_each(|value| *value *= 1.45);
    }
    record(&site, &walks);
    let idf1 = |options: &str| {
        let report = run(&site, &format!("{REPLAY} {options}"));
        let assignments = std::fs::read(site.path("out/assignments.csv")).unwrap();
        (
            report["score"]["final"]["idf1"].as_f64().unwrap(),
            assignments,
        )
    };
    let (plain, learnt) = (idf1("--workers 1").0, idf1("--learn --workers 1"));
    assert!(learnt.0 > plain + 2.0, "{} against {plain}", learnt.0);
    assert!(idf1("--learn --workers 3") == learnt);
}

#[test]
fn where_there_is_nothing_to_gain_the_model_is_kept_and_that_is_said() {
    let (site, mut walks) = (site(), walks(0..300));
    for walk in &mut walks {
        walk.vector = vector(walk.person, 0);
    }
    record(&site, &walks);
    let learning = &run(&site, &format!("{REPLAY} --learn"))["learning"];
    assert_eq!(
        (&learning["current"], &learning["last_attempt"]["taken"]),
        (&json!(null), &json!(false))
    );
    assert!(
        learning["last_attempt"]["reason"]
            .as_str()
            .unwrap()
            .contains("had not seen")
    );
}
