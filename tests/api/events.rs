//! Events as pages and as streams.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Lines};

use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use serde_json::{Value, json};

use crate::harness::{Daemon, Reply, picture, wait_for, wait_until};
use crate::{OFFICE, list, office, populate, problem, text};

pub struct Stream(Lines<BufReader<Response>>);

impl Stream {
    pub fn open(request: RequestBuilder) -> Self {
        let response = request
            .header("accept", "text/event-stream")
            .send()
            .unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self(BufReader::new(response).lines())
    }

    fn of(daemon: &Daemon, query: &str) -> Self {
        Self::open(daemon.request(Method::GET, &format!("/v1/events?{query}")))
    }
}

#[derive(Debug)]
pub struct Message {
    name: Option<String>,
    id: String,
    data: Value,
}

impl Iterator for Stream {
    type Item = Message;

    fn next(&mut self) -> Option<Message> {
        let mut fields = HashMap::new();
        loop {
            match self.0.next()?.unwrap().split_once(": ") {
                Some((name, value)) => drop(fields.insert(name.to_owned(), value.to_owned())),
                None if fields.contains_key("data") => break,
                None => {}
            }
        }
        let data = serde_json::from_str(&fields["data"]).unwrap();
        Some(Message {
            name: fields.remove("event"),
            id: fields.remove("id").unwrap(),
            data,
        })
    }
}

fn number(id: &Value) -> usize {
    text(id).parse().unwrap()
}

#[test]
fn pages_and_streams_give_the_log() {
    let (site, daemon) = office("");
    populate(&daemon, 6);
    let count = number(&daemon.status()["last_event"]);
    let log = wait_for("the log", || site.events().get(..count).map(<[_]>::to_vec));

    let (mut paged, mut after) = (Vec::new(), "0".to_owned());
    while paged.len() < count {
        let page = daemon
            .get(&format!("/v1/events?after={after}&limit=5"))
            .ok();
        assert!(page["gap"].is_null() && !list(&page["events"]).is_empty());
        paged.extend_from_slice(list(&page["events"]));
        after = text(&page["next"]).to_owned();
    }
    assert_eq!(paged[..count], log);
    for (message, event) in Stream::of(&daemon, "").take(count).zip(&log) {
        assert_eq!(
            (message.name, &*message.id, &message.data),
            (None, text(&event["id"]), event)
        );
    }
    let beyond = daemon
        .get(&format!("/v1/events?after={}", "9".repeat(30)))
        .ok();
    assert_eq!(beyond["events"], json!([]));
    problem(daemon.get("/v1/events?after=-1"), 400, "bad_request");
}

#[test]
fn a_stream_is_live_ends_with_the_daemon_and_resumes() {
    let (site, daemon) = office("");
    daemon.show("lobby", "before", picture(0, 0));
    let mut stream = Stream::of(&daemon, "after=latest&camera=lifts");
    daemon.show("lobby", "elsewhere", picture(1, 0));
    daemon.show("lifts", "live", picture(2, 0));
    let seen = stream.next().unwrap();
    assert_eq!(seen.data["data"]["track"], "live");
    daemon.stop();
    stream.for_each(drop);

    let daemon = site.start();
    let request = daemon.request(Method::GET, "/v1/events?after=0");
    let next = Stream::open(request.header("last-event-id", &seen.id))
        .next()
        .unwrap();
    assert_eq!(number(&next.data["id"]), number(&seen.data["id"]) + 1);
}

#[test]
fn events_lost_to_retention_are_reported() {
    let (site, daemon) = office("events: {retention: 1s}");
    daemon.show("lobby", "1", picture(0, 0));
    let gap = json!({ "first": format!("{:020}", 1), "last": format!("{:020}", 2) });
    wait_until("retention", || daemon.get("/v1/events").ok()["gap"] == gap);
    site.configure(OFFICE);
    assert!(daemon.reload());
    daemon.show("lifts", "1", picture(1, 0));

    let mut stream = Stream::of(&daemon, "after=0");
    let notice = stream.next().unwrap();
    assert_eq!((notice.name.as_deref(), notice.data), (Some("gap"), gap));
    assert_eq!(number(&stream.next().unwrap().data["id"]), 3);
    assert!(daemon.get("/v1/events?after=2").ok()["gap"].is_null());
}

#[test]
fn a_cursor_from_another_store_is_reported() {
    let (_site, daemon) = office("");
    let mut stream = Stream::of(&daemon, "after=500");
    assert_eq!(stream.next().unwrap().name.as_deref(), Some("reset"));
    daemon.show("lobby", "1", picture(0, 0));
    assert_eq!(number(&stream.next().unwrap().data["id"]), 1);
}

#[test]
fn streams_are_bounded_and_give_their_places_back() {
    let (_site, daemon) = office("");
    let mut streams = Vec::from_iter((0..64).map(|_| Stream::of(&daemon, "")));
    let another = || {
        daemon
            .request(Method::GET, "/v1/events")
            .header("accept", "text/event-stream")
    };
    let refused = Reply::to(another()).unwrap();
    assert_eq!(refused.headers["retry-after"], "1");
    problem(refused, 429, "busy");
    daemon.show("lobby", "1", picture(0, 0));
    streams.pop();
    wait_until("a free place", || another().send().unwrap().status() == 200);
}
