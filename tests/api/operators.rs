//! Reports, looking back, corrections and tags.

use std::process::Output;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{
    Daemon, Reply, Site, complaint_of, json_of, now_millis, of_type, picture, reidd, wait_until,
};
use crate::{OFFICE, list, office, problem, text};

fn call(daemon: &Daemon, method: Method, path: &str, body: impl Into<Vec<u8>>) -> Reply {
    Reply::to(daemon.request(method, path).body(body.into())).unwrap()
}

fn command(daemon: &Daemon, args: &[&str]) -> Output {
    reidd()
        .args(args)
        .args(["--url", &daemon.url])
        .output()
        .unwrap()
}

fn printed(daemon: &Daemon, args: &[&str]) -> String {
    crate::harness::printed(command(daemon, args))
}

/// Sends three people who stand side by side, and so are three identities.
fn three_people(daemon: &Daemon, camera: &str, time: i64) -> [String; 3] {
    [0, 1, 2].map(|person| {
        let query = format!("track={person}&end=true&time={time}");
        text(&daemon.upload(camera, &query, picture(person, 0)).ok()["identity"]).to_owned()
    })
}

fn audit(daemon: &Daemon) -> Vec<String> {
    let page = daemon.get("/v1/audit").ok();
    let actions = list(&page["entries"]).iter().rev();
    actions
        .map(|entry| text(&entry["action"]).to_owned())
        .collect()
}

fn expire_all(site: &Site, daemon: &Daemon, settings: &str) {
    site.configure(&format!("{settings}\ngallery: {{retention: 1ms}}"));
    assert!(daemon.reload());
    wait_until("everyone to expire", || {
        list(&daemon.get("/v1/identities").ok()["identities"]).is_empty()
    });
}

#[test]
fn a_correction_is_committed_published_audited_and_can_be_put_right() {
    let (site, daemon) = office("");
    let [a, b, c] = three_people(&daemon, "lobby", now_millis());
    let merged = printed(&daemon, &["merge", &a, "--from", &b]);
    assert_eq!(
        merged,
        format!("Merged {b} into {a}, with track key 2.\nTo undo it: reidd undo 7\n")
    );
    daemon.stop();

    let daemon = site.start();
    let tracks = daemon.get(&format!("/v1/identities/{b}")).ok()["tracks"].take();
    assert_eq!(
        [&tracks[0]["by"], &tracks[1]["by"]],
        [&Value::Null, &json!("operator")]
    );
    let parted = json_of(command(&daemon, &["move", "2", "--new", "--json"]));
    assert_eq!(
        [&parted["from"], &parted["merged"], &parted["moved"]],
        [&json!(a), &json!(false), &json!(["2"])]
    );
    let to_c = || {
        call(
            &daemon,
            Method::POST,
            "/v1/tracks/2/move",
            json!({ "identity": c }).to_string(),
        )
        .ok()
    };
    let (moved, again) = (to_c(), to_c());
    assert_eq!(
        [&moved["from"], &moved["merged"]],
        [&parted["identity"]["id"], &json!(true)]
    );
    assert_eq!(
        [&again["moved"], &again["identity"]["track_count"]],
        [&json!([]), &json!(2)]
    );

    let page = daemon.get("/v1/events").ok();
    let corrections = list(&page["events"])
        .iter()
        .filter(|event| event["data"]["by"] == "operator");
    let kinds = Vec::from_iter(corrections.map(|event| &text(&event["type"])[15..]));
    assert_eq!(kinds, ["merged", "reassigned", "merged"]);
    assert_eq!(audit(&daemon), ["merge", "move", "move", "move"]);

    let post = |path: &str, body: &str| call(&daemon, Method::POST, path, body);
    for body in [
        "",
        "{}",
        "null",
        r#"{"identity":7}"#,
        r#"{"identity":null,"to":1}"#,
    ] {
        problem(post("/v1/tracks/2/move", body), 400, "bad_request");
    }
    problem(
        post("/v1/tracks/9/move", r#"{"identity":null}"#),
        404,
        "unknown_track",
    );
    problem(
        post("/v1/tracks/2/move", r#"{"identity":"k7q2m9xw4c1d"}"#),
        404,
        "unknown_identity",
    );
    expire_all(&site, &daemon, OFFICE);
    problem(
        post("/v1/tracks/2/move", r#"{"identity":null}"#),
        409,
        "identity_expired",
    );
    assert!(complaint_of(command(&daemon, &["tag", &a, "staff"]), 1).contains("is final"));
    assert_eq!(audit(&daemon).len(), 4);
}

#[test]
fn a_tag_follows_a_merge_shows_in_events_and_ends_with_its_identity() {
    let (site, daemon) = office("");
    let [a, b, _] = three_people(&daemon, "lobby", now_millis());
    for _ in 0..2 {
        assert_eq!(
            printed(&daemon, &["tag", &b, "follow"]),
            format!("{b} is tagged follow.\n")
        );
    }
    let unknown = call(
        &daemon,
        Method::PUT,
        &format!("/v1/identities/{b}/tags/jo"),
        "",
    );
    assert!(problem(unknown, 404, "unknown_tag").contains("staff"));
    printed(&daemon, &["merge", &a, "--from", &b]);
    let followed = daemon.get("/v1/identities?tag=follow").ok()["identities"].take();
    assert_eq!((list(&followed).len(), text(&followed[0]["id"])), (1, &*a));
    printed(&daemon, &["move", "3", "--to", &a]);
    expire_all(&site, &daemon, OFFICE);

    assert_eq!(
        daemon.get(&format!("/v1/identities/{a}")).ok()["tags"],
        json!([])
    );
    let page = daemon.get("/v1/events").ok();
    let tagged = list(&page["events"])
        .iter()
        .filter(|event| event["data"]["tags"] == json!(["follow"]));
    let kinds =
        Vec::from_iter(tagged.map(|event| text(&event["type"]).rsplit('.').next().unwrap()));
    assert_eq!(
        kinds,
        ["tagged", "merged", "merged", "started", "ended", "expired"]
    );
    let change = json!({ "tag": "follow", "set": true, "tags": ["follow"], "by": "operator" });
    assert_eq!(
        of_type(list(&page["events"]), "identity.tagged")[0]["data"],
        change
    );
}

#[test]
fn an_operator_may_read_and_correct_and_is_told_so() {
    let site = Site::new(&format!(
        "{OFFICE}timezone: Asia/Tokyo\ntags: [vip]\nhistory: {{keep: 1h}}
access: {{tokens: [{{name: desk, scope: operate, secret: {{file: token}}}}]}}"
    ));
    site.write("token", "the-secret-of-the-desk");
    let daemon = site.start();
    let ask = |method, path| {
        Reply::to(
            daemon
                .request(method, path)
                .bearer_auth("the-secret-of-the-desk"),
        )
        .unwrap()
    };
    let about = ask(Method::GET, "/v1/site").ok();
    assert_eq!(
        about["caller"],
        json!({ "name": "desk", "scopes": ["read", "operate"] })
    );
    assert_eq!(
        json!([
            about["timezone"],
            about["tags"],
            about["reach"]["keep_seconds"]
        ]),
        json!(["Asia/Tokyo", ["vip"], 3600])
    );
    problem(
        ask(Method::PUT, "/v1/identities/k7q2m9xw4c1d/tags/vip"),
        404,
        "unknown_identity",
    );
    problem(
        ask(Method::DELETE, "/v1/identities/k7q2m9xw4c1d"),
        403,
        "forbidden",
    );
}

#[test]
fn reports_leave_out_staff_and_stay_the_same_once_everyone_has_gone() {
    const SITE: &str =
        "timezone: Asia/Kolkata\ncameras: [{id: '=1+1'}, {id: gate}, {id: yard, zone: back}]";
    let site = Site::new(SITE);
    let (daemon, now) = (site.start(), now_millis());
    let [a, staff, _] = three_people(&daemon, "=1+1", now - 60_000);
    three_people(&daemon, "yard", now - 60_000);
    let next = daemon.show("gate", "1", picture(0, 1));
    printed(&daemon, &["merge", &a, "--from", &next]);
    printed(&daemon, &["tag", &staff, "staff"]);

    let check = |daemon: &Daemon| {
        let count = |query| {
            daemon.get(&format!("/v1/reports/visitors?{query}")).ok()["total"]["identities"].take()
        };
        let queries = [
            "",
            "without_tag=staff,follow",
            "without_tag=none",
            "zone=back",
            "camera=gate",
            "until=2020-01-01",
        ];
        assert_eq!(queries.map(count), [5, 5, 6, 3, 1, 0]);
        ["visitors", "dwell", "routes"].map(|name| daemon.get(&format!("/v1/reports/{name}")).ok())
    };
    let live = check(&daemon);
    assert!(
        text(&live[0]["since"]).ends_with(":00:00+05:30"),
        "{}",
        live[0]
    );
    assert!(!json!(live).to_string().contains(&a));
    let request = daemon
        .request(Method::GET, "/v1/reports/routes")
        .header("accept", "text/csv");
    let csv = request.send().unwrap().bytes().unwrap();
    assert_eq!(csv, printed(&daemon, &["report", "routes", "--csv"]));
    assert!(String::from_utf8_lossy(&csv).contains("\r\n'=1+1,gate,1,1.000,"));
    assert!(printed(&daemon, &["report", "visitors"]).contains("Asia/Kolkata, without staff"));
    assert_eq!(
        json_of(command(&daemon, &["report", "dwell", "--json"])),
        live[1]
    );

    expire_all(
        &site,
        &daemon,
        &format!("{SITE}\nevents: {{retention: 1s}}"),
    );
    wait_until("their history to go", || {
        list(&daemon.get("/v1/tracks").ok()["tracks"]).is_empty()
    });
    daemon.stop();
    let daemon = site.start();
    assert_eq!(check(&daemon), live);

    let refusal = |query| daemon.get(&format!("/v1/reports/dwell?{query}"));
    for query in [
        "every=7m",
        "timezone=Mars",
        "since=soon",
        "since=2024-05-07&until=2024-05-06",
        "without_tag=jo",
        "since=0&every=1h",
    ] {
        problem(refusal(query), 400, "bad_request");
    }
    problem(refusal("camera=attic"), 404, "unknown_camera");
    problem(refusal("zone=attic"), 404, "unknown_zone");
}

#[test]
fn search_looks_back_for_as_long_as_history_is_kept() {
    const SITE: &str = "thumbnails: true\ncameras: [{id: lobby}, {id: 'a,b', zone: back}]";
    let site = Site::new(&format!("{SITE}\nhistory: {{keep: 1h}}"));
    let (daemon, now) = (site.start(), now_millis());
    let early = three_people(&daemon, "lobby", now - 600_000);
    let late = three_people(&daemon, "a,b", now);
    let search = |query: &str, body: &[u8]| {
        call(&daemon, Method::POST, &format!("/v1/search?{query}"), body)
    };
    let found = |query: &str, body: &[u8]| {
        let reply = search(query, body).ok();
        Vec::from_iter(
            list(&reply["matches"])
                .iter()
                .map(|found| text(&found["identity"]["id"]).to_owned()),
        )
    };
    let check = || {
        let until = format!("until={}", now - 1000);
        for (query, best, count) in [
            ("seen_by=lobby", &early[1], 3),
            ("seen_by=a,b&limit=2", &late[1], 2),
            (&until, &early[1], 3),
            (
                &format!("since={now}&seen_by=lobby&seen_by=a,b"),
                &late[1],
                3,
            ),
        ] {
            let found = found(query, picture(1, 1));
            assert_eq!((&found[0], found.len()), (best, count), "{query}");
        }
        let twice = found("track_key=3&limit=2", b"");
        assert!(twice.contains(&early[2]) && twice.contains(&late[2]));
    };
    check();
    expire_all(&site, &daemon, &format!("{SITE}\nhistory: {{keep: 1h}}"));
    check();
    assert_eq!(audit(&daemon), ["search"; 10]);
    assert!(
        printed(&daemon, &["search", "--track-key", "3"])
            .contains("lobby, track key 3, the most alike")
    );
    problem(
        search("seen_by=attic", picture(1, 1)),
        404,
        "unknown_camera",
    );

    let export = daemon
        .get(&format!("/v1/identities/{}/export", early[2]))
        .ok();
    assert!(export["kept_embeddings"] == 1 && export["thumbnails"]["3"].is_string());
    printed(&daemon, &["forget", &early[2]]);
    problem(search("track_key=3", b""), 404, "unknown_track");
    assert_eq!(found("", picture(2, 0)).len(), 5);

    expire_all(&site, &daemon, SITE);
    wait_until("the thumbnails to go", || {
        daemon.get("/v1/tracks/1/thumbnail").status == 404
    });
    site.write("probe.jpg", picture(1, 1));
    let nothing = printed(
        &daemon,
        &["search", site.path("probe.jpg").to_str().unwrap()],
    );
    assert!(nothing.starts_with("No one was found.") && nothing.contains("Set history.keep"));
}

#[test]
fn search_states_its_true_reach_and_warns_before_its_matches() {
    let (site, daemon) = office("");
    let since = |daemon: &Daemon| {
        let reach = daemon.get("/v1/site").ok()["reach"].take();
        let since: jiff::Timestamp = text(&reach["since"]).parse().unwrap();
        since.as_millisecond()
    };
    let half_an_hour_ago = now_millis() - 1_800_000;
    site.configure(&format!("{OFFICE}history: {{keep: 24h}}"));
    assert!(daemon.reload());
    let reached = since(&daemon);
    assert!((half_an_hour_ago..=now_millis() - 1_800_000).contains(&reached));
    daemon.stop();
    let daemon = site.start();
    assert_eq!(since(&daemon), reached);

    let [id, ..] = three_people(&daemon, "lobby", now_millis());
    site.write("person.jpg", picture(0, 0));
    site.write("frame.png", crate::harness::line_up(3));
    let search = |file: &str, options: &[&str]| {
        let file = site.path(file);
        printed(
            &daemon,
            &[&["search", file.to_str().unwrap()], options].concat(),
        )
    };
    let [within, before] = [reached + 60_000, reached - 60_000].map(|time| time.to_string());
    assert!(search("person.jpg", &["--since", &within]).starts_with(&id));
    assert!(search("frame.png", &["--box", "0,0,48,128"]).starts_with(&id));
    for (file, options, warning) in [
        (
            "person.jpg",
            &["--since", &before][..],
            "Part of the time asked for is out",
        ),
        (
            "person.jpg",
            &["--until", &before],
            "The time asked for is out of reach",
        ),
        (
            "frame.png",
            &[],
            "The picture is 144x128, which looks like a whole frame",
        ),
    ] {
        let said = search(file, options);
        assert!(said.starts_with(&format!("warning: {warning}")), "{said}");
    }
}
