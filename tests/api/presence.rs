//! Visits, lines, areas, occupancy and a camera's picture.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{
    Daemon, Reply, Site, now_millis, of_type, picture, printed, wait_for, wait_until,
};
use crate::{list, problem, text};

const PLACES: &str = "lines: [{ id: door, from: [0.5, 0], to: [0.5, 1], inside: [1, 0.5] }], \
                      areas: [{ id: till, corners: [[0.6, 0], [1, 0], [1, 1], [0.6, 1]] }]";

fn shop(settings: &str) -> Site {
    Site::new(&format!(
        "cameras: [{{ id: front, size: [1000, 400], {PLACES} }}, {{ id: back }}]\n\
         matching: {{ min_probability: 1 }}\n{settings}"
    ))
}

/// Walks someone through the door and on for 3 s in the area, and gives their identity.
fn walk_in(daemon: &Daemon, person: usize, ends: bool) -> String {
    let (start, mut reply) = (now_millis() - 5500, Value::Null);
    for step in 0..12 {
        let (time, x, end) = (start + 500 * step, 330 + 50 * step, ends && step == 11);
        // Two tracks in one place at one time would be taken for one person.
        let y = 100 + 150 * person;
        let query = format!("track={person}&time={time}&position={x},{y},40,100&end={end}");
        reply = daemon
            .upload("front", &query, picture(person, step as usize % 3))
            .ok();
    }
    text(&reply["identity"]).to_owned()
}

fn call(daemon: &Daemon, method: Method, path: &str) -> Value {
    Reply::to(daemon.request(method, path)).unwrap().ok()
}

fn csv(daemon: &Daemon, path: &str) -> String {
    let request = daemon
        .request(Method::GET, path)
        .header("accept", "text/csv");
    request.send().unwrap().text().unwrap()
}

#[test]
fn lines_and_areas_are_counted_without_staff_through_expiry_and_less_anyone_erased() {
    let site = shop("gallery: { retention: 12s }\nvisits: { settle: 1s }");
    let daemon = site.start();
    let [customer, clerk] = [0, 1].map(|person| walk_in(&daemon, person, true));
    call(
        &daemon,
        Method::PUT,
        &format!("/v1/identities/{clerk}/tags/staff"),
    );
    let figures = |daemon: &Daemon| {
        let stays = daemon.get("/v1/reports/dwell?area=till").ok()["total"].take();
        let lines = daemon.get("/v1/reports/crossings?since=yesterday").ok()["lines"].take();
        (
            lines,
            [stays["identities"].clone(), stays["total_seconds"].clone()],
        )
    };
    let one = (
        json!([{ "id": "door", "in": 1, "out": 0 }]),
        [json!(1), json!(3)],
    );
    assert_eq!(figures(&daemon), one);
    let everyone = daemon.get("/v1/reports/crossings?without_tag=none").ok();
    assert_eq!(everyone["lines"][0]["in"], 2);

    daemon.stop();
    let daemon = site.start();
    site.wait_for_events("identity.expired", 2);
    let events = site.events();
    for kind in [
        "visit.started",
        "line.crossed",
        "area.entered",
        "area.left",
        "visit.ended",
    ] {
        assert_eq!(of_type(&events, kind).len(), 2, "{kind}");
    }
    let export = daemon
        .get(&format!("/v1/identities/{customer}/export"))
        .ok();
    assert_eq!(of_type(list(&export["events"]), "visit.ended").len(), 1);
    wait_until("the totals", || {
        daemon
            .get(&format!("/v1/identities/{customer}/export"))
            .ok()["rows"]["counted"]
            == 1
    });
    assert_eq!(figures(&daemon), one);

    let first = daemon.get("/v1/visits?limit=1").ok();
    let second = daemon
        .get(&format!("/v1/visits?after={}", text(&first["next"])))
        .ok();
    let visits = [&first["visits"][0], &second["visits"][0]];
    assert_eq!(
        visits.map(|visit| text(&visit["identity"])),
        [&customer, &clerk]
    );
    assert_eq!(
        (&visits[0]["sightings"][0]["camera"], &visits[1]["tags"]),
        (&json!("front"), &json!(["staff"]))
    );
    assert!(csv(&daemon, "/v1/visits").contains(",5.5,1,1,front,front,staff,"));
    let typed = daemon
        .get("/v1/events?type=visit.started,reidd.visit.ended")
        .ok();
    assert_eq!(list(&typed["events"]).len(), 4);

    call(
        &daemon,
        Method::DELETE,
        &format!("/v1/identities/{customer}"),
    );
    let none = (
        json!([{ "id": "door", "in": 0, "out": 0 }]),
        [json!(0), json!(0)],
    );
    assert_eq!(figures(&daemon), none);
    assert_eq!(list(&daemon.get("/v1/visits").ok()["visits"]).len(), 1);
}

#[test]
fn occupancy_is_of_those_in_view_and_shows_everywhere() {
    // The day's counts start again at midnight, so the site is put where it is about noon.
    let hour = now_millis() / 3_600_000 % 24;
    let site = shop(&format!("timezone: Etc/GMT{:+}", hour as i32 - 12));
    let daemon = site.start();
    walk_in(&daemon, 0, true);
    walk_in(&daemon, 1, false);
    let occupancy = daemon.get("/v1/occupancy").ok();
    assert_eq!(
        (
            &occupancy["people"],
            &occupancy["cameras"],
            &occupancy["areas"]
        ),
        (
            &json!(1),
            &json!([{ "id": "front", "people": 1 }, { "id": "back", "people": 0 }]),
            &json!([{ "id": "till", "people": 1 }])
        )
    );
    assert_eq!([&occupancy["inside"], &occupancy["lines"][0]["in"]], [2, 2]);
    wait_until("the metric", || {
        daemon
            .metrics()
            .contains("reidd_area_people_in_view{area=\"till\"} 1")
    });
    let status = printed(
        crate::harness::reidd()
            .args(["status", "--url", &daemon.url])
            .output()
            .unwrap(),
    );
    assert!(status.contains("In view     1\n  in till: 1"), "{status}");
    wait_until("the report", || {
        daemon.get("/v1/reports/occupancy?area=till").ok()["total"]["max"] == 1
    });
    assert_eq!(
        daemon.get("/v1/reports/occupancy?camera=back").ok()["total"]["max"],
        0
    );

    problem(
        daemon.get("/v1/reports/dwell?area=tills"),
        404,
        "unknown_area",
    );
    let detail = problem(
        daemon.get("/v1/reports/visitors?area=till"),
        400,
        "bad_request",
    );
    assert!(detail.contains("does not take `area`"), "{detail}");
    let detail = problem(
        daemon.get("/v1/reports/visitors?since=soon"),
        400,
        "bad_request",
    );
    assert!(detail.starts_with("since: expected today"), "{detail}");
}

#[test]
fn lines_need_the_frames_size_unless_whole_frames_are_sent() {
    let site = Site::new(&format!("cameras: [{{ id: front, {PLACES} }}]"));
    let daemon = site.start();
    daemon
        .upload("front", "track=9&position=1,1,40,100", picture(0, 0))
        .ok();
    daemon.wait_for_log("add `size`");

    // The picture is the frame, and the box moves from its left edge to its right.
    let frame = crate::harness::line_up(4);
    let width = image::load_from_memory(&frame).unwrap().width();
    for step in 0..8 {
        let (time, x) = (
            now_millis() - 4000 + 500 * i64::from(step),
            step * (width - 30) / 7,
        );
        daemon
            .upload(
                "front",
                &format!("track=1&time={time}&box={x},10,30,60"),
                &frame,
            )
            .ok();
    }
    site.wait_for_events("line.crossed", 1);
}

#[test]
fn a_frame_is_kept_only_while_someone_watches_and_goes_with_an_erasure() {
    let site = shop("");
    let (daemon, frame) = (site.start(), crate::harness::line_up(2));
    let send = || {
        daemon
            .upload("front", "track=1&box=0,0,40,100", &frame)
            .ok()
    };
    let look = || daemon.get("/v1/cameras/front/picture").ok();
    send();
    assert_eq!(look()["image"], Value::Null);
    let identity = wait_for("a decision", || {
        Some(send()["identity"].as_str()?.to_owned())
    });
    let seen = look();
    assert_eq!(BASE64_STANDARD.decode(text(&seen["image"])).unwrap(), frame);
    assert_eq!(
        (
            text(&seen["people"][0]["identity"]),
            text(&seen["lines"][0]["id"])
        ),
        (&*identity, "door")
    );

    call(
        &daemon,
        Method::DELETE,
        &format!("/v1/identities/{identity}"),
    );
    assert_eq!(look()["image"], Value::Null);
    let audit = daemon.get("/v1/audit").ok().to_string();
    assert_eq!(audit.matches("\"watch\"").count(), 1, "{audit}");
}
