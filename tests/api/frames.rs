//! Whole frames, and the lookup by a tracker's id.

use reqwest::Method;
use serde_json::json;

use crate::harness::{Daemon, Reply, Site, line_up, now_millis, picture};
use crate::{list, millis, office, problem, text};

fn runs(daemon: &Daemon, stage: &str) -> u64 {
    daemon.status()["stages"][stage]["count"].as_u64().unwrap()
}

#[test]
fn everyone_in_a_frame_shares_one_decode_and_one_commit() {
    let site = Site::new("workers: 4\ncameras: [{ id: lobby }]");
    let daemon = site.start();
    daemon.show("lobby", "warm", picture(0, 0));
    let before = ["decode", "commit"].map(|stage| runs(&daemon, stage));
    let people = (0..40).map(|number| json!({ "track": number, "box": [48 * number, 0, 48, 128] }));
    let frame = json!({ "people": Vec::from_iter(people), "ended": Vec::from_iter(0..40) });
    let reply = daemon
        .frame("lobby", &frame, &[("image", &line_up(40))])
        .ok();
    assert_eq!(
        ["decode", "commit"].map(|stage| runs(&daemon, stage)),
        before.map(|count| count + 1)
    );

    let mut identities = std::collections::HashSet::new();
    for (number, person) in list(&reply["people"]).iter().enumerate() {
        let track = daemon
            .get(&format!("/v1/cameras/lobby/tracks/{number}"))
            .ok();
        for key in ["track", "track_key", "identity", "probability"] {
            assert_eq!(person[key], track[key]);
        }
        assert_eq!(track["crop"]["box"]["x"], 48 * number);
        identities.insert(text(&person["identity"]));
    }
    assert_eq!(identities.len(), 40);
}

#[test]
fn each_way_to_give_a_person_shows_the_same_pixels() {
    let (_site, daemon) = office("thumbnails: true");
    let (whole, mut own) = (line_up(3), std::io::Cursor::new(Vec::new()));
    let second = image::load_from_memory(&whole)
        .unwrap()
        .crop_imm(48, 0, 48, 128);
    second.write_to(&mut own, image::ImageFormat::Png).unwrap();
    let frame = json!({ "ref": 12, "ended": ["a", "b", "c", 4.0], "people": [
        { "track": "a", "box": [48.2, 0, 47.9, 128] },
        { "track": "b", "xyxy": [48, 0, 96, 128] },
        { "track": "c", "xyxy": [0, 0, 48, 128], "image": "own" },
        { "track": 4, "box": [0, 0, 48, 128] },
    ]});
    let pictures = [("image", &whole[..]), ("own", own.get_ref())];
    let reply = daemon.frame("lobby", &frame, &pictures).ok();
    let thumbnails = Vec::from_iter(list(&reply["people"]).iter().map(|person| {
        let path = format!("/v1/tracks/{}/thumbnail", text(&person["track_key"]));
        daemon
            .request(Method::GET, &path)
            .send()
            .unwrap()
            .bytes()
            .unwrap()
    }));
    assert!(thumbnails[0] == thumbnails[1] && thumbnails[0] == thumbnails[2]);
    assert!(thumbnails[0] != thumbnails[3]);
    let last = daemon.get("/v1/cameras/lobby/tracks/4").ok();
    assert_eq!(
        (&last["crops"], text(&last["crop"]["ref"])),
        (&json!(1), "12")
    );
}

#[test]
fn one_refusal_spoils_no_one_else() {
    let (site, daemon) = office("");
    daemon.upload("lobby", "track=last", picture(5, 0)).ok();
    let cases = [
        (json!({ "track": "last", "box": [0, 0, 4, 4] }), "too_small"),
        (json!({ "box": [900, 0, 48, 128] }), "box_outside"),
        (json!({ "image": "text" }), "not_an_image"),
        (json!({ "image": "absent" }), "malformed"),
        (json!({ "box": [0, 0, 48] }), "malformed"),
        (json!({ "xyxy": [48, 0, 48, 128] }), "malformed"),
        (
            json!({ "box": [0, 0, 48, 128], "xyxy": [0, 0, 48, 128] }),
            "malformed",
        ),
        (json!({ "bbox": [0, 0, 48, 128] }), "malformed"),
        (json!({ "track": [1], "box": [0, 0, 48, 128] }), "malformed"),
        (json!({}), "malformed"),
        (json!(7), "malformed"),
    ];
    let mut people = Vec::from_iter(cases.iter().map(|case| case.0.clone()));
    people.push(json!({ "track": -1, "box": [48, 0, 48, 128] }));
    let frame = json!({ "people": people, "ended": ["last", "unknown"] });
    let pictures = [("image", &line_up(2)[..]), ("text", b"text")];
    let reply = daemon.frame("lobby", &frame, &pictures).ok();
    let (sound, refused) = list(&reply["people"]).split_last().unwrap();
    for (person, (sent, reason)) in refused.iter().zip(&cases) {
        assert_eq!(person["refused"], *reason, "{sent}");
    }
    assert!(text(&refused[7]["detail"]).contains("unknown field `bbox`"));
    assert!(text(&sound["track"]).starts_with("auto-") && sound.get("refused").is_none());
    assert_eq!(daemon.camera("lobby")["refused"]["malformed"], 8);
    assert_eq!(daemon.get("/v1/cameras/lobby/tracks/last").ok()["crops"], 1);
    site.wait_for_events("track.ended", 1);
}

#[test]
fn a_box_alone_carries_a_track_on_by_the_cameras_clock() {
    let site = Site::new("cameras: [{ id: gate, clock_offset: -20s }]");
    let (daemon, start) = (site.start(), now_millis() - 100_000);
    let query = format!("track=7&time={start}");
    let key = daemon.upload("gate", &query, picture(0, 0)).ok()["track_key"].clone();
    for seconds in [25, 50, 75] {
        let frame = json!({ "time": start + 1000 * seconds, "people": [
            { "track": 7, "box": [seconds, 0, 48, 128] }, { "track": 8 },
        ]});
        let reply = daemon.frame("gate", &frame, &[]).ok();
        assert_eq!(reply["people"][0]["track_key"], key);
        assert_eq!(
            reply["people"][1],
            json!({ "track": "8", "track_key": null, "identity": null, "probability": null })
        );
    }
    daemon.frame("gate", &json!({ "ended": [7] }), &[]).ok();
    let track = daemon.get("/v1/cameras/gate/tracks/7").ok();
    assert_eq!(millis(&track["last"]), start + 55_000);
    assert_eq!(track["crops"], 1);
    assert_eq!(daemon.camera("gate")["accepted"], 1);
}

#[test]
fn a_repeated_frame_adds_no_crop_and_ends_no_later_track() {
    let (site, daemon) = office("");
    let frame = json!({ "people": [{ "track": 1, "box": [0, 0, 48, 128] }], "ended": [1, 2] });
    let send = |daemon: &Daemon| {
        let request = daemon.frame_request("lobby", &frame, &[("image", &line_up(1))]);
        Reply::to(request.header("idempotency-key", "k"))
            .unwrap()
            .ok()
    };
    let first = send(&daemon);
    daemon.stop();
    let daemon = site.start();
    daemon.upload("lobby", "track=2", picture(1, 0)).ok();
    let again = send(&daemon);
    assert_eq!(
        (&first["repeat"], &again["repeat"]),
        (&json!(false), &json!(true))
    );
    assert_eq!(first["people"], again["people"]);
    assert_eq!(daemon.camera("lobby")["accepted"], 1);
    assert!(daemon.get("/v1/cameras/lobby/tracks/2").ok()["crops"].is_null());
}

#[test]
fn a_frame_that_cannot_be_read_says_why_and_still_ends_its_tracks() {
    let (_site, daemon) = office("");
    let refused = |request| problem(Reply::to(request).unwrap(), 400, "bad_request");
    let crowd = vec![json!({ "track": 1 }); 257];
    for (number, (mut frame, expected)) in [
        (
            json!({ "people": crowd }),
            "people: is past the limit of 256",
        ),
        (json!({ "time": "noon" }), "time: \"noon\" is not a time"),
        (json!({ "persons": [] }), "unknown field `persons`"),
        (json!({ "ref": "x".repeat(1025) }), "limit of 1024 bytes"),
    ]
    .into_iter()
    .enumerate()
    {
        daemon
            .upload("lobby", &format!("track={number}"), picture(0, 0))
            .ok();
        frame["ended"] = json!([number]);
        let detail = refused(daemon.frame_request("lobby", &frame, &[]));
        assert!(detail.contains(expected), "{detail}");
        let track = daemon.get(&format!("/v1/cameras/lobby/tracks/{number}"));
        assert_eq!(track.ok()["crops"], 1);
    }
    let post = |query| daemon.request(Method::POST, &format!("/v1/cameras/lobby/frames{query}"));
    let form =
        |body| (post("").header("content-type", "multipart/form-data; boundary=b")).body(body);
    let twice = daemon.frame_request("lobby", &json!({}), &[("a", b"1"), ("a", b"2")]);
    for (request, expected) in [
        (post("").body(picture(0, 0)), "multipart/form-data"),
        (post("?time=5").body("{}"), "time"),
        (form("--b--\r\n"), "a part named `frame`"),
        (form("--b\r\ntorn"), "the form cannot be read"),
        (twice, "two parts named `a`"),
    ] {
        let detail = refused(request);
        assert!(detail.contains(expected), "{detail}");
    }
    problem(
        daemon.frame("attic", &json!({}), &[]),
        404,
        "unknown_camera",
    );
    let empty = daemon.frame("lobby", &json!({ "people": null }), &[]);
    assert_eq!(empty.ok()["people"], json!([]));
}

#[test]
fn the_lookup_gives_the_latest_track_and_never_an_earlier_holder_of_its_id() {
    let (_site, daemon) = office("");
    let (name, path) = ("a%2F%27%20%25", "/v1/cameras/lobby/tracks/a%2F%27%20%25");
    problem(daemon.get(path), 404, "unknown_track");
    let identity = daemon.show("lobby", name, picture(0, 0));
    assert_eq!(daemon.get(path).ok()["identity"], identity);
    let next = daemon
        .upload("lobby", &format!("track={name}"), picture(1, 0))
        .ok();
    let latest = daemon.get(path).ok();
    assert_eq!(latest["track_key"], next["track_key"]);
    assert_eq!(latest["track"], "a/' %");
    assert!(latest.get("identity").is_some());
    problem(
        daemon.get(&path.replace("lobby", "lifts")),
        404,
        "unknown_track",
    );
    problem(
        daemon.get(&path.replace("lobby", "attic")),
        404,
        "unknown_camera",
    );
    problem(
        daemon.get("/v1/cameras/lobby/tracks/%0A"),
        400,
        "bad_request",
    );
}

#[test]
fn a_picture_that_no_one_is_taken_from_is_refused() {
    let (_site, daemon) = office("");
    for (person, part) in [
        (json!({ "track": 1, "box": [0, 0, 48, 128] }), "picture"),
        (json!({ "track": 1 }), "image"),
    ] {
        let frame = json!({ "people": [person] });
        let reply = daemon.frame("lobby", &frame, &[(part, &line_up(1))]);
        assert_eq!(reply.status, 400);
    }
}

#[test]
fn a_camera_is_found_however_its_accents_are_composed() {
    let site = Site::new("cameras: [{ id: café }]");
    let daemon = site.start();
    daemon.show("cafe\u{301}", "7", picture(0, 0));
    assert_eq!(
        daemon.get("/v1/cameras/cafe%CC%81/tracks/7").ok()["camera"],
        "café"
    );
    for name in ["tracks", "identities", "events"] {
        let page = daemon.get(&format!("/v1/{name}?camera=cafe%CC%81")).ok();
        assert!(!list(&page[name]).is_empty(), "{name}");
    }
}
