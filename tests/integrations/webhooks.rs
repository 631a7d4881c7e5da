//! Webhooks, against a receiver that checks each signature.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;

use crate::harness::{Site, complaint_of, now_millis, wait_until};
use crate::stand_in::StandIn;
use crate::*;

const KEY: &[u8] = b"a key of twenty-four bytes or more";
const OLD_KEY: &[u8] = b"the key that the receiver had before";

struct Attempt {
    at: Instant,
    id: String,
    event: Value,
    taken: bool,
}

#[derive(Default)]
struct Received {
    attempts: Vec<Attempt>,
    /// Statuses to answer with before any 204, each with a Retry-After.
    refusals: VecDeque<(u16, &'static str)>,
}

struct Receiver {
    server: StandIn,
    record: Arc<Mutex<Received>>,
}

impl Receiver {
    fn new(key: &'static [u8], refusals: &[(u16, &'static str)]) -> Self {
        let record = Arc::new(Mutex::new(Received::default()));
        record.lock().unwrap().refusals.extend(refusals);
        let shared = record.clone();
        let server = StandIn::new(move |request, body| {
            let header = |name| request.headers[name].to_str().unwrap();
            let (id, seconds) = (header("webhook-id"), header("webhook-timestamp"));
            let mut mac = Hmac::<sha2::Sha256>::new_from_slice(key).unwrap();
            mac.update(&[format!("{id}.{seconds}.").as_bytes(), body].concat());
            let expected = format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()));
            let fresh = (now_millis() / 1000 - seconds.parse::<i64>().unwrap()).abs() < 300;
            if !fresh
                || !header("webhook-signature")
                    .split(' ')
                    .any(|signature| signature == expected)
            {
                return StatusCode::UNAUTHORIZED.into_response();
            }
            let mut record = shared.lock().unwrap();
            let (status, pause) = record.refusals.pop_front().unwrap_or((204, "0"));
            record.attempts.push(Attempt {
                at: Instant::now(),
                id: id.to_owned(),
                event: serde_json::from_slice(body).unwrap(),
                taken: status == 204,
            });
            let headers = [("retry-after", pause), ("location", "/moved")];
            (StatusCode::from_u16(status).unwrap(), headers).into_response()
        });
        Self { server, record }
    }

    fn events(&self) -> Vec<Value> {
        let record = self.record.lock().unwrap();
        let taken = record.attempts.iter().filter(|attempt| attempt.taken);
        taken.map(|attempt| attempt.event.clone()).collect()
    }

    /// An entry of `sinks`.
    fn sink(&self, id: &str, keys: &str) -> String {
        let url = &self.server.url;
        format!(
            "- id: {id}\n  webhook:\n    url: {url}/hush-path\n    secret: {{ file: key }}\n{keys}"
        )
    }
}

fn configuration(sinks: &[String]) -> String {
    format!("cameras: [{{ id: gate }}]\nsinks:\n{}", sinks.join("\n"))
}

fn site(sinks: &[String]) -> Site {
    let site = Site::new(&configuration(sinks));
    site.write("key", format!("whsec_{}\n", BASE64_STANDARD.encode(KEY)));
    site.write("old", format!("whsec_{}", BASE64_STANDARD.encode(OLD_KEY)));
    site
}

#[test]
fn every_event_arrives_though_the_receiver_and_then_the_daemon_go_down() {
    let (mut flaky, steady) = (Receiver::new(KEY, &[]), Receiver::new(KEY, &[]));
    let site = site(&[
        flaky.sink("flaky", "    token: { file: token }"),
        steady.sink("steady", ""),
    ]);
    site.write("token", "hush-token");
    let daemon = start_talkative(&site);
    show_people(&daemon, 0..5);
    flaky.server.stop();
    show_people(&daemon, 5..10);
    wait_for_fault(&daemon, "cannot reach http://127.0.0.1");
    check_delivery(&site, &daemon, || steady.events());
    let said = daemon.log() + &daemon.status().to_string();
    assert!(!said.contains("hush") && !said.contains(&BASE64_STANDARD.encode(KEY)));

    flaky.server.start();
    show_people(&daemon, 10..15);
    wait_until_ready(&daemon);
    drop(daemon);
    let daemon = site.start();
    show_people(&daemon, 15..20);
    check_delivery(&site, &daemon, || flaky.events());
    check_delivery(&site, &daemon, || steady.events());
}

#[test]
fn a_refused_event_is_sent_again_under_its_id_and_no_sooner_than_asked() {
    let receiver = Receiver::new(KEY, &[(429, "2"), (500, "0"), (302, "0")]);
    let site = site(&[receiver.sink("crm", "")]);
    let daemon = site.start();
    show_people(&daemon, 0..1);
    check_delivery(&site, &daemon, || receiver.events());
    let tries = &receiver.record.lock().unwrap().attempts;
    assert!(tries[..4].iter().all(|attempt| attempt.id == tries[0].id));
    assert_ne!(tries[4].id, tries[0].id);
    assert!(tries[1].at - tries[0].at >= Duration::from_secs(2));
    assert!(tries[3].at - tries[2].at >= Duration::from_millis(750));
}

#[test]
fn a_receiver_that_is_gone_is_left_alone_until_its_sink_changes() {
    let (gone, heir) = (Receiver::new(KEY, &[(410, "0")]), Receiver::new(KEY, &[]));
    let site = site(&[gone.sink("crm", "")]);
    let daemon = site.start();
    show_people(&daemon, 0..1);
    wait_for_fault(&daemon, "410 Gone");
    show_people(&daemon, 1..10);
    site.configure(&configuration(&[heir.sink("crm", "")]));
    assert!(daemon.reload());
    check_delivery(&site, &daemon, || heir.events());
    wait_until_ready(&daemon);
    assert_eq!(gone.record.lock().unwrap().attempts.len(), 1);
}

#[test]
fn a_reload_adds_changes_and_removes_sinks_and_repeats_nothing() {
    let (first, second) = (Receiver::new(KEY, &[]), Receiver::new(OLD_KEY, &[]));
    let site = site(&[first.sink("first", "")]);
    let daemon = site.start();
    show_people(&daemon, 0..3);
    check_delivery(&site, &daemon, || first.events());

    let ends = second.sink(
        "second",
        "    previous_secret: { file: old }\n  types: [track.ended]",
    );
    site.configure(&configuration(&[
        first.sink("first", "    timeout: 20s"),
        ends.clone(),
    ]));
    assert!(daemon.reload());
    show_people(&daemon, 3..6);
    check_delivery(&site, &daemon, || first.events());
    assert!(
        first
            .events()
            .is_sorted_by(|a, b| a["id"].as_str() < b["id"].as_str())
    );

    site.configure(&configuration(&[ends]));
    assert!(daemon.reload());
    let status = daemon.status();
    let names = status["followers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|follower| &follower["name"]);
    assert_eq!(Vec::from_iter(names), ["log", "second"]);
    show_people(&daemon, 6..7);
    let ended = site.wait_for_events("track.ended", 7);
    wait_until("the ends of the tracks", || second.events().len() >= 7);
    assert_eq!(second.events(), ended);
    daemon.stop();
}

#[test]
fn check_names_a_certificate_that_cannot_be_read() {
    let hook = "- { id: a, webhook: { url: 'https://127.0.0.1:1', secret: { file: key }, tls: { ca: key } } }";
    let complaint = complaint_of(site(&[hook.to_owned()]).run(&["check"]), 78);
    assert!(
        complaint.contains("sinks[0].webhook.tls: cannot read a certificate"),
        "{complaint}"
    );
}

#[test]
fn a_sink_with_a_tag_hears_that_a_merge_was_undone() {
    let receiver = Receiver::new(KEY, &[]);
    let site = site(&[receiver.sink("staff", "  tag: staff")]);
    let daemon = site.start();
    // Both are in view at once, and so are two people.
    let time = now_millis();
    let [clerk, other] = [0, 1].map(|track| {
        let query = format!("track={track}&end=true&time={time}");
        let reply = daemon.upload("gate", &query, harness::picture(track, 0));
        reply.ok()["identity"].as_str().unwrap().to_owned()
    });
    let call = |method: &str, path: String, body| {
        let request = daemon.request(method.parse().unwrap(), &path).json(&body);
        harness::Reply::to(request).unwrap().ok()
    };
    let none = || serde_json::json!({});
    call("PUT", format!("/v1/identities/{clerk}/tags/staff"), none());
    let merge = call(
        "POST",
        format!("/v1/identities/{clerk}/merge"),
        serde_json::json!({ "from": other }),
    );
    let correction = merge["correction"].as_str().unwrap();
    call("POST", format!("/v1/corrections/{correction}/undo"), none());
    wait_until("the undoing", || {
        let events = receiver.events();
        events
            .iter()
            .any(|event| event["type"] == "reidd.identity.unmerged")
    });
}

#[test]
fn a_sink_with_a_tag_hears_only_of_those_who_have_it_and_of_erasures() {
    let receiver = Receiver::new(KEY, &[]);
    let site = site(&[receiver.sink("followed", "  tag: follow")]);
    let daemon = site.start();
    let send = |track: usize, end: bool| {
        let query = format!("track={track}&end={end}&time={}", now_millis());
        daemon
            .upload("gate", &query, harness::picture(track, 0))
            .ok()
    };
    // Both are in view at once, and so are two people.
    let [followed, _] = [0, 1].map(|track| {
        harness::wait_for("a decision", || {
            Some(send(track, false)["identity"].as_str()?.to_owned())
        })
    });
    let call = |method: &str, path: &str| {
        let path = format!("/v1/identities/{followed}{path}");
        harness::Reply::to(daemon.request(method.parse().unwrap(), &path))
            .unwrap()
            .ok();
    };
    call("PUT", "/tags/staff");
    call("PUT", "/tags/follow");
    send(1, true);
    send(0, true);
    call("DELETE", "/tags/follow");
    call("DELETE", "/tags/staff");
    // An erasure would redact what has yet to be sent.
    wait_until("the tag's removal", || receiver.events().len() >= 3);
    call("DELETE", "");
    wait_until("the erasure", || receiver.events().len() >= 4);
    let events = receiver.events();
    assert!(events.iter().all(|event| event["subject"] == *followed));
    let kinds = Vec::from_iter(
        events
            .iter()
            .map(|event| &event["type"].as_str().unwrap()[6..]),
    );
    assert_eq!(
        kinds,
        [
            "identity.tagged",
            "track.ended",
            "identity.tagged",
            "identity.erased"
        ]
    );
}
