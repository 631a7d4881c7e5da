//! The HTTP API, the console, and the commands that use them, against the real binary.

#[path = "../harness/mod.rs"]
mod harness;

mod access;
mod commands;
mod connections;
mod contract;
mod events;
mod frames;
mod lists;
mod local;
mod manual;
mod operators;
mod outside;
mod overlap;
mod presence;
mod undo;
mod uploads;

use serde_json::Value;

use crate::harness::{Daemon, Reply, Site, crops};

const OFFICE: &str = "cameras: [{id: lobby}, {id: lifts}, {id: corridor}, {id: canteen}]\n";

/// An office with these further settings.
fn office(settings: &str) -> (Site, Daemon) {
    let site = Site::new(&format!("{OFFICE}{settings}"));
    let daemon = site.start();
    (site, daemon)
}

/// Sends the first crop of each of the simulated office's first tracks, as a whole track.
fn populate(daemon: &Daemon, tracks: usize) {
    let mut seen = std::collections::HashSet::new();
    let firsts = (crops().iter()).filter(|crop| seen.insert((&crop.camera, &crop.track)));
    for crop in firsts.take(tracks) {
        daemon.show(&crop.camera, &crop.track, &crop.jpeg);
    }
}

/// Checks that a reply is this problem, and gives its detail.
#[track_caller]
fn problem(reply: Reply, status: u16, reason: &str) -> String {
    assert_eq!(reply.status, status, "{reply:?}");
    assert_eq!(reply.headers["content-type"], "application/problem+json");
    assert_eq!(reply.body["status"], status);
    assert_eq!(reply.body["reason"], reason);
    text(&reply.body["detail"]).to_owned()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn repository(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn millis(time: &Value) -> i64 {
    let time: jiff::Timestamp = text(time).parse().unwrap();
    time.as_millisecond()
}
