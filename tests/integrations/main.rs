//! The real binary against real brokers, a stand-in for Frigate, and a webhook receiver.

mod brokers;
mod cluster;
mod frigate;
#[path = "../harness/mod.rs"]
mod harness;
mod held;
mod hosts;
mod manual;
mod mqtt;
mod nats;
mod stand_in;
mod video;
mod video_cameras;
mod video_tls;
mod webhooks;

use serde_json::Value;

use self::harness::{Daemon, Site, wait_for, wait_until};

/// Waits for a fault that says `text`.
#[track_caller]
fn wait_for_fault(daemon: &Daemon, text: &str) {
    wait_until(&format!("a fault with {text:?}"), || {
        let status = daemon.status();
        let says = |fault: &Value| fault["message"].as_str().unwrap().contains(text);
        status["faults"].as_array().unwrap().iter().any(says)
    });
}

#[track_caller]
fn wait_until_ready(daemon: &Daemon) {
    wait_until("every fault to clear", || daemon.status()["ready"] == true);
}

/// Waits until a count in a camera's status, such as `/refused/too_late`, is `count`.
#[track_caller]
fn wait_for_count(daemon: &Daemon, camera: &str, pointer: &str, count: u64) {
    let found = wait_for(&format!("{pointer} of {camera} to be {count}"), || {
        (daemon.camera(camera).pointer(pointer)?.as_u64()).filter(|found| *found >= count)
    });
    assert_eq!(found, count, "{pointer} of {camera}");
}

/// Waits until `received` has the last event of the log, and checks that it has every one, with
/// the first copies in order.
#[track_caller]
fn check_delivery(site: &Site, daemon: &Daemon, received: impl Fn() -> Vec<Value>) {
    let last = daemon.status()["last_event"].clone();
    let through_last = |events: Vec<Value>| {
        let place = events.iter().position(|event| event["id"] == last)?;
        Some(events[..=place].to_vec())
    };
    let logged = wait_for("the log", || through_last(site.events()));
    let mut received = wait_for("the last event to arrive", || through_last(received()));
    let mut seen = std::collections::HashSet::new();
    received.retain(|event| seen.insert(event["id"].to_string()));
    assert_eq!(received, logged);
}

/// Shows people at the camera `gate`, each for one crop.
fn show_people(daemon: &Daemon, people: std::ops::Range<usize>) {
    for person in people {
        daemon.show("gate", &person.to_string(), harness::picture(person, 0));
    }
}

/// Starts a daemon that logs all that it and its libraries can, to be searched for secrets.
fn start_talkative(site: &Site) -> Daemon {
    Daemon::start(site.command(&["run"]).env("REIDD_LOG", "trace"))
}
