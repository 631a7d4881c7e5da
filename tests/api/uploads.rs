//! Sending crops, and searching by picture.

use std::io::Cursor;

use reqwest::Method;
use serde_json::json;

use crate::harness::{Reply, Site, now_millis, picture};
use crate::{list, office, problem, text};

/// A PNG frame with a crop pasted into it, and the crop's box.
fn frame(crop: &[u8]) -> (Vec<u8>, String) {
    let crop = image::load_from_memory(crop).unwrap().to_rgb8();
    let mut frame = image::RgbImage::from_pixel(400, 200, [90, 90, 100].into());
    image::imageops::replace(&mut frame, &crop, 120, 20);
    let mut png = Cursor::new(Vec::new());
    frame.write_to(&mut png, image::ImageFormat::Png).unwrap();
    (
        png.into_inner(),
        format!("120,20,{},{}", crop.width(), crop.height()),
    )
}

#[test]
fn every_parameter_reaches_the_event() {
    let (site, daemon) = office("");
    let (frame, region) = frame(picture(0, 0));
    let time = jiff::Timestamp::from_millisecond(now_millis() - 5000).unwrap();
    let query = format!("track=a%26b&time={time}&box={region}&end=True&ref=%3Cb%3E+9");
    let receipt = daemon.upload("lobby", &query, &frame).ok();

    let event = &site.wait_for_events("identity.created", 1)[0];
    assert_eq!(event["time"], format!("{time:.3}"));
    assert_eq!(event["subject"], receipt["identity"]);
    assert_eq!(event["data"]["track_key"], receipt["track_key"]);
    assert_eq!(event["data"]["track"], "a&b");
    assert_eq!(event["data"]["crop"]["ref"], "<b> 9");
    assert_eq!(event["data"]["crop"]["box"]["x"], 120);
    site.wait_for_events("track.ended", 1);
}

#[test]
fn empty_parameters_count_as_left_out() {
    let (_site, daemon) = office("");
    let receipt = daemon.upload(
        "lobby",
        "track=&time=&box=&end=&ref=&position=&first_seen=&last_seen=",
        picture(0, 0),
    );
    assert!(receipt.ok()["track_key"].is_string());
}

#[test]
fn a_track_can_be_ended_with_no_picture() {
    let (site, daemon) = office("matching: {track_gap: 1h}");
    daemon.upload("lobby", "track=7", picture(0, 0)).ok();
    daemon.upload("lobby", "track=7&end=true", b"").ok();
    assert_eq!(
        site.wait_for_events("track.ended", 1)[0]["data"]["crops"],
        1
    );
    assert_eq!(daemon.camera("lobby")["refused"], json!({}));
}

#[test]
fn a_placeholder_id_is_no_track_and_is_told_of() {
    let (_site, daemon) = office("matching: {track_gap: 1h}");
    let ids = [
        "-1",
        "-1",
        "None",
        "null",
        "NaN",
        "n/a",
        "18446744073709551615",
    ];
    let time = now_millis();
    for (person, id) in ids.into_iter().enumerate() {
        let receipt = daemon.upload(
            "lobby",
            &format!("track={id}&time={time}"),
            picture(person, 0),
        );
        assert_eq!(receipt.ok()["track"], format!("auto-{}", person + 1));
    }
    daemon.upload("lobby", "track=-1&end=true", b"").ok();
    daemon.upload("lifts", "track=-10", picture(0, 0)).ok();

    let status = daemon.status();
    assert!(status["events"]["reidd.track.ended"].is_null());
    assert!(text(&status["notices"][0]["message"]).contains("\"-1\" is taken to mean no track"));
    let counts =
        |camera| ["placeholder_ids", "shared_ids"].map(|key| daemon.camera(camera)[key].take());
    assert_eq!([counts("lobby"), counts("lifts")], [[8, 0], [0, 0]]);
    let metrics = daemon.metrics();
    assert!(
        metrics.contains(r#"reidd_placeholder_ids_total{camera="lobby"} 8"#),
        "{metrics}"
    );
    assert_eq!(
        daemon.log().matches("a track id is a placeholder").count(),
        1
    );
}

#[test]
fn a_span_that_cannot_be_right_is_refused() {
    let (_site, daemon) = office("");
    let time = now_millis() - 10_000;
    let (before, after, crop) = (time - 1, time + 1, picture(0, 0));
    let cases = [
        (
            format!("time={time}&first_seen={after}"),
            crop,
            "is after the crop's time",
        ),
        (
            format!("time={time}&last_seen={before}"),
            crop,
            "is before the crop's time",
        ),
        (
            format!("time={time}&first_seen=0"),
            crop,
            "limit of 24 hours",
        ),
        (format!("first_seen={before}"), crop, "give `time` too"),
        (
            format!("time={time}&last_seen={after}&end=true"),
            b"",
            "go with a picture",
        ),
    ];
    for (query, body, expected) in &cases {
        let reply = daemon.upload("lobby", &format!("track=1&{query}"), body);
        assert_eq!(
            (reply.status, text(&reply.body["reason"])),
            (422, "bad_span")
        );
        assert!(text(&reply.body["detail"]).contains(expected), "{reply:?}");
    }
    assert_eq!(
        daemon.camera("lobby")["refused"],
        json!({ "bad_span": cases.len() })
    );
    assert_eq!(daemon.upload("lobby", "position=1,2,0,4", crop).status, 400);
    let query = format!("time={time}&first_seen={time}&last_seen={time}&position=-5,900,40,100");
    daemon.upload("lobby", &query, crop).ok();
}

#[test]
fn an_idempotency_key_holds_for_its_own_camera() {
    let (_site, daemon) = office("");
    let send = |camera| {
        let request = daemon.upload_request(camera, "track=1&end=true", picture(0, 0));
        Reply::to(request.header("idempotency-key", "k"))
            .unwrap()
            .ok()
    };
    let (first, again, elsewhere) = (send("lobby"), send("lobby"), send("lifts"));
    assert_eq!(
        [&first, &again, &elsewhere].map(|receipt| receipt["repeat"] == true),
        [false, true, false]
    );
    assert_eq!(first["track_key"], again["track_key"]);
    assert_eq!(daemon.camera("lobby")["accepted"], 1);
}

#[test]
fn refusals_are_problems_that_name_the_cause_and_are_counted() {
    let (_site, daemon) = office("");
    let (good, (frame, _)) = (picture(0, 0), frame(picture(0, 0)));
    let long_ref = format!("ref={}", "x".repeat(1025));
    let long_track = format!("track={}", "x".repeat(129));
    let refusals: [(&str, &[u8], u16, &str, &str); 11] = [
        ("trak=1", good, 400, "bad_request", "unknown field `trak`"),
        (
            "time=2024-05-06T10:14:03+02:00",
            good,
            400,
            "bad_request",
            "%2B",
        ),
        ("box=1,2,3", good, 400, "bad_request", "x,y,w,h"),
        ("end=maybe", good, 400, "bad_request", "true or false"),
        (&long_ref, good, 400, "bad_request", "1024 bytes"),
        (&long_track, good, 400, "bad_request", "128 bytes"),
        ("time=1000", good, 422, "too_late", "gallery.retention"),
        ("", b"", 422, "empty", "0 bytes"),
        ("", b"<html>", 415, "not_an_image", "JPEG"),
        ("", &frame, 422, "too_wide", "give a box"),
        (
            "",
            &vec![0; (16 << 20) + 1],
            413,
            "too_many_bytes",
            "16 MiB",
        ),
    ];
    for (query, body, status, reason, cause) in refusals {
        let count = || {
            daemon.camera("lobby")["refused"][reason]
                .as_u64()
                .unwrap_or(0)
        };
        let before = count();
        let detail = problem(daemon.upload("lobby", query, body), status, reason);
        assert!(detail.contains(cause), "{detail}");
        assert_eq!(count(), before + 1, "{reason}");
    }
    problem(daemon.upload("attic", "", good), 404, "unknown_camera");
    problem(daemon.get("/v1/nothing"), 404, "unknown_route");
    let wrong_method = daemon.get("/v1/cameras/lobby/crops");
    assert_eq!(wrong_method.headers["allow"], "POST");
    problem(wrong_method, 405, "wrong_method");
    daemon.show("lobby", "1", good);
}

#[test]
fn any_printable_camera_id_works_in_a_path_and_a_filter() {
    let site = Site::new(r#"cameras: [{id: "a/b?c#d %2F' ü"}]"#);
    let daemon = site.start();
    let camera = "a/b?c#d %2F' ü";
    daemon.show(camera, "1", picture(0, 0));
    let request = daemon
        .request(Method::GET, "/v1/tracks")
        .query(&[("camera", camera)]);
    assert_eq!(
        Reply::to(request).unwrap().ok()["tracks"][0]["camera"],
        camera
    );
}

#[test]
fn the_time_that_an_upload_says_it_has_waited_is_not_held_against_it() {
    let (_site, daemon) = office("");
    let send = |query: &str, waited: &str| {
        let request = daemon.upload_request("lobby", query, picture(0, 0));
        Reply::to(request.header("Reidd-Waited", waited)).unwrap()
    };
    let two_hours_ago = format!("track=1&time={}", now_millis() - 7_200_000);
    problem(send(&two_hours_ago, "0"), 422, "too_late");
    problem(send(&two_hours_ago, "60"), 422, "too_late");
    let first = send(&two_hours_ago, "7200").ok();
    let undated = send("track=1&end=true", "7195.5").ok();
    assert_eq!(undated["track_key"], first["track_key"]);
    assert_eq!(daemon.status()["catching_up"], true);
    for nonsense in ["soon", "-1", "NaN", "1e30"] {
        problem(send("", nonsense), 400, "bad_request");
    }
    send("track=2", "0.01").ok();
    assert_eq!(daemon.status()["catching_up"], false);
}

#[test]
fn a_search_finds_the_person_and_stores_nothing() {
    let (_site, daemon) = office("matching: {min_probability: 1}");
    let people =
        [0, 1, 2, 3].map(|person| daemon.show("lobby", &person.to_string(), picture(person, 0)));
    let before = daemon.status();
    let search = |query: &str, body: Vec<u8>| {
        Reply::to(
            daemon
                .request(Method::POST, &format!("/v1/search?{query}"))
                .body(body),
        )
        .unwrap()
    };
    for (person, identity) in people.iter().enumerate() {
        let (frame, region) = frame(picture(person, 1));
        let found = search(&format!("box={region}&camera=lobby&limit=2"), frame).ok();
        assert_eq!(list(&found["matches"]).len(), 2);
        assert_eq!(text(&found["matches"][0]["identity"]["id"]), identity);
    }
    problem(search("", b"text".to_vec()), 415, "not_an_image");
    let after = daemon.status();
    assert_eq!(before["cameras"], after["cameras"]);
    assert_eq!(before["identities"], after["identities"]);
}
