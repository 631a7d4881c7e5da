//! Edges and hubs, through nats-server.

use std::collections::BTreeMap;

use async_nats::jetstream::{Context, stream::Stream};
use serde_json::{Value, json};

use crate::brokers::Broker;
use crate::harness::{
    self, Daemon, Reply, Signal, Site, now_millis, picture, wait_for, wait_until, walkers,
};
use crate::nats::with_stream;
use crate::*;

const CAMERAS: &str = "cameras: [{ id: gate }, { id: yard }]\nmatching: { track_gap: 10m }\n";
pub const NO_ZONE: &str = "reidd.default.observations.__none.stranger";

pub fn host(broker: &Broker, yaml: &str) -> Site {
    Site::new(&(broker.yaml("nats", "") + yaml))
}

pub fn hub(broker: &Broker, keys: &str) -> Site {
    host(broker, &format!("hub: {{ {keys} }}\n{CAMERAS}"))
}

pub fn edge(broker: &Broker, keys: &str) -> Site {
    host(broker, &format!("edge: {{ {keys} }}\n{CAMERAS}"))
}

/// How many messages wait in the stream of the cameras with no zone, once there is one.
pub fn waiting(broker: &Broker) -> Option<u64> {
    with_stream(broker, NO_ZONE, async |_, stream| {
        stream.cached_info().state.messages
    })
}

/// Runs a hub just long enough to claim its zone.
fn claim(broker: &Broker, hub: &Site) {
    let daemon = hub.start();
    wait_for("the zone's stream", || waiting(broker));
    daemon.stop();
}

pub fn pass(edge: &Daemon, camera: &str, track: usize, query: &str) {
    let query = format!("track={track}&end=true&{query}");
    edge.upload(camera, &query, picture(track, 0)).ok();
}

pub fn ended_tracks(hub: &Site, count: usize) -> Vec<Value> {
    let ended = hub.wait_for_events("track.ended", count).into_iter();
    ended.map(|event| event["data"]["track"].clone()).collect()
}

#[test]
#[ignore = "needs nats-server"]
fn nothing_acknowledged_is_lost_or_doubled_as_each_host_and_the_server_are_killed() {
    let mut broker = Broker::nats("").started();
    let sites = [
        edge(&broker, ""),
        edge(&broker, ""),
        hub(&broker, "wait: 100ms"),
    ];
    let mut daemons = sites.each_ref().map(Site::start);
    let urls = std::sync::Mutex::new([daemons[0].url.clone(), daemons[1].url.clone()]);
    let done = std::sync::atomic::AtomicBool::new(false);
    let crops = 5;
    // Sends whole tracks until told to stop, and tries each crop until it is acknowledged.
    let send = |edge: usize, camera: &str| {
        let mut tracks = 0;
        while !done.load(std::sync::atomic::Ordering::SeqCst) {
            for crop in 1..=crops {
                let path = format!(
                    "/v1/cameras/{camera}/crops?track={tracks}&end={}",
                    crop == crops
                );
                wait_until("an acknowledgement", || {
                    let request =
                        harness::client().post(urls.lock().unwrap()[edge].clone() + &path);
                    let request = request.header("Idempotency-Key", format!("{tracks}-{crop}"));
                    Reply::to(request.body(picture(tracks, crop)))
                        .is_ok_and(|reply| reply.status < 300)
                });
            }
            tracks += 1;
        }
        tracks
    };
    let sent = std::thread::scope(|scope| {
        let senders = [(0, "gate"), (1, "yard")]
            .map(|(edge, camera)| scope.spawn(move || send(edge, camera)));
        let killing = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for victim in (0..4).cycle().take(8) {
                for camera in ["gate", "yard"] {
                    let accepted = || daemons[2].camera(camera)["accepted"].as_u64().unwrap();
                    let before = accepted();
                    wait_until("crops to reach the hub", || accepted() > before);
                }
                let Some(site) = sites.get(victim) else {
                    broker.end(Signal::KILL);
                    wait_for_fault(&daemons[0], "wait in the spool");
                    broker.start();
                    continue;
                };
                daemons[victim].signal(Signal::KILL);
                daemons[victim].wait();
                daemons[victim] = site.start();
                *urls.lock().unwrap() = [daemons[0].url.clone(), daemons[1].url.clone()];
            }
        }));
        done.store(true, std::sync::atomic::Ordering::SeqCst);
        killing.unwrap();
        senders.map(|sender| sender.join().unwrap())
    });

    sites[2].wait_for_events("track.ended", sent[0] + sent[1]);
    wait_until("the stream to empty", || waiting(&broker) == Some(0));
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for event in harness::of_type(&sites[2].events(), "track.ended") {
        let track = &event["data"];
        (found.entry(track["camera"].to_string()).or_default())
            .push(json!([track["track"], track["crops"]]));
    }
    let whole =
        |count| Vec::from_iter((0..count).map(|track: usize| json!([track.to_string(), crops])));
    assert_eq!(Vec::from_iter(found.into_values()), sent.map(whole));
    assert_eq!(daemons[2].status()["notices"], json!([]));
}

#[test]
#[ignore = "needs nats-server"]
fn a_hub_orders_edges_by_capture_time_and_is_not_stalled_by_a_silent_one() {
    let broker = Broker::nats("").started();
    let (hub, edges) = (hub(&broker, ""), [edge(&broker, ""), edge(&broker, "")]);
    claim(&broker, &hub);
    let start = now_millis() - 60_000;
    for (place, camera) in ["gate", "yard"].into_iter().enumerate() {
        let (edge, before) = (edges[place].start(), waiting(&broker));
        for track in (place..8).step_by(2) {
            pass(
                &edge,
                camera,
                track,
                &format!("time={}", start + 1000 * track as i64),
            );
        }
        wait_until("the edge to publish", || waiting(&broker) > before);
        edge.stop();
    }
    let _hub = hub.start();
    assert_eq!(
        ended_tracks(&hub, 8),
        ["0", "1", "2", "3", "4", "5", "6", "7"]
    );
    let edge = edges[0].start();
    edge.upload("gate", "track=8", picture(0, 0)).ok();
    edge.upload("gate", "track=8&end=true", &[]).ok();
    assert_eq!(ended_tracks(&hub, 9)[8], "8");
}

#[test]
#[ignore = "needs nats-server"]
fn a_repeated_message_has_no_effect_and_nonsense_is_counted() {
    let broker = Broker::nats("").started();
    let (hub, edge) = (hub(&broker, ""), edge(&broker, ""));
    claim(&broker, &hub);
    let edge = edge.start();
    pass(&edge, "gate", 0, "");
    wait_until("the edge to publish", || waiting(&broker) == Some(1));
    with_stream(
        &broker,
        NO_ZONE,
        async |context: &Context, stream: Stream| {
            let sent = stream.get_raw_message(1).await.unwrap();
            for (subject, payload) in [
                (sent.subject.to_string(), sent.payload),
                (NO_ZONE.to_owned(), "\x02nonsense".into()),
            ] {
                let stored = context.publish(subject, payload).await.unwrap();
                stored.await.unwrap();
            }
        },
    )
    .unwrap();
    pass(&edge, "gate", 1, "");
    let daemon = hub.start();
    assert_eq!(ended_tracks(&hub, 2), ["0", "1"]);
    wait_until("the stream to empty", || waiting(&broker) == Some(0));
    assert_eq!(daemon.camera("gate")["accepted"], 2);
    assert_eq!(daemon.status()["dropped"]["hub"], json!({ "malformed": 1 }));
}

#[test]
#[ignore = "needs nats-server"]
fn version_1_is_read_from_an_upgraded_edges_spool() {
    let broker = Broker::nats("").started();
    let (hub, edge) = (hub(&broker, ""), edge(&broker, ""));
    let daemon = hub.start();
    wait_for("the zone's stream", || waiting(&broker));
    let model = daemon.status()["model"].as_str().unwrap()[..16].to_owned();
    let dimensions = reidd::Model::bundled().dimensions();
    let entry = |track: &'static str| {
        let embedding = Vec::from_iter((0..dimensions).map(|place| (place as f32).sin()));
        let crop = (
            &model,
            embedding,
            0_u8,
            None::<&str>,
            Some("old"),
            None::<()>,
        );
        ("gate", Some(track), now_millis(), true, false, Some(crop))
    };
    edge.start().stop();
    let spooled = postcard::to_stdvec(&(1_u8, entry("spooled"))).unwrap();
    let store = rusqlite::Connection::open(edge.path("state/reidd.db")).unwrap();
    store
        .execute("INSERT INTO spool (message) VALUES (?)", [spooled])
        .unwrap();
    drop(store);
    let _edge = edge.start();
    assert_eq!(ended_tracks(&hub, 1), ["spooled"]);
    assert_eq!(daemon.status()["dropped"], json!({}));
}

#[test]
#[ignore = "needs nats-server"]
fn zones_divide_a_site_and_each_has_one_owner_until_it_is_replaced() {
    let broker = Broker::nats("").started();
    let (gate, yard) = (
        "{ id: gate, zone: north }",
        "{ id: yard, zone: 'south > *.' }",
    );
    let owner_of = |camera, keys: &str| format!("hub: {{ {keys} }}\ncameras: [{camera}]");
    let edge = host(&broker, &format!("edge:\ncameras: [{gate}, {yard}]"));
    let edge = edge.start();
    pass(&edge, "gate", 0, "");
    pass(&edge, "yard", 1, "");
    wait_for_fault(&edge, "has no stream for zone \"north\"");
    let [north, south, rival] =
        [gate, yard, gate].map(|camera| host(&broker, &owner_of(camera, "")));
    let (first, _south) = (north.start(), south.start());
    assert_eq!(ended_tracks(&south, 1), ["1"]);

    let second = rival.start();
    let store = first.status()["store"].as_str().unwrap().to_owned();
    wait_for_fault(
        &second,
        &format!("another hub owns zone \"north\": its store is {store}"),
    );
    pass(&edge, "gate", 2, "");
    assert_eq!(ended_tracks(&north, 2), ["0", "2"]);

    rival.configure(&(broker.yaml("nats", "") + &owner_of(gate, &format!("replaces: '{store}'"))));
    assert!(second.reload());
    wait_for_fault(&first, "another hub owns zone \"north\"");
    pass(&edge, "gate", 3, "");
    assert_eq!(ended_tracks(&rival, 1), ["3"]);
    assert_eq!(ended_tracks(&north, 2), ["0", "2"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_full_spool_pushes_back_and_loses_nothing() {
    let mut broker = Broker::nats("");
    let (hub, edge) = (hub(&broker, ""), edge(&broker, "spool: 10kB"));
    let edge = edge.start();
    let upload =
        |track: &usize| edge.upload("gate", &format!("track={track}&end=true"), picture(0, 0));
    let taken = (0..100)
        .take_while(|track| upload(track).status == 200)
        .count();
    assert!((2..100).contains(&taken), "{taken}");
    assert_eq!(upload(&taken).status, 503);
    wait_for_fault(&edge, "the spool has reached its limit");
    broker.start();
    let _hub = hub.start();
    wait_until_ready(&edge);
    upload(&taken).ok();
    let expected = Vec::from_iter((0..=taken).map(|track| track.to_string()));
    assert_eq!(ended_tracks(&hub, taken + 1), expected);
}

#[test]
#[ignore = "needs nats-server"]
fn observations_age_out_only_if_asked_to_and_the_hub_counts_what_it_missed() {
    let broker = Broker::nats("").started();
    let (hub, edge_site) = (hub(&broker, ""), edge(&broker, ""));
    let (daemon, edge) = (hub.start(), edge_site.start());
    pass(&edge, "gate", 0, "");
    hub.wait_for_events("track.ended", 1);
    let age = async |_: &_, stream: Stream| stream.cached_info().config.max_age.as_secs();
    assert_eq!(
        with_stream(&broker, NO_ZONE, age),
        Some(0),
        "it has no limit"
    );
    let keep_for = |daemon: &Daemon, seconds| {
        hub.configure(&format!(
            "{}hub: {{ retention: {seconds}s }}\n{CAMERAS}",
            broker.yaml("nats", "")
        ));
        assert!(daemon.reload());
        wait_until("the new limit", || {
            with_stream(&broker, NO_ZONE, age) == Some(seconds)
        });
    };
    keep_for(&daemon, 1);
    daemon.stop();

    pass(&edge, "gate", 1, "");
    let state = async |_: &_, stream: Stream| stream.cached_info().state.clone();
    wait_until("the observation to come and go", || {
        with_stream(&broker, NO_ZONE, state)
            .is_some_and(|stream| stream.last_sequence == 2 && stream.messages == 0)
    });
    edge.stop();
    let (daemon, edge) = (hub.start(), edge_site.start());
    keep_for(&daemon, 600);
    pass(&edge, "gate", 2, "");
    assert_eq!(ended_tracks(&hub, 2), ["0", "2"]);
    daemon.wait_for_log("missed observations");
    assert_eq!(daemon.status()["dropped"]["hub"], json!({ "missed": 1 }));
}

#[test]
#[ignore = "needs nats-server"]
fn a_frames_boxes_keep_a_track_alive_on_the_hub() {
    let broker = Broker::nats("").started();
    // Both hosts have the offset, as when they share a file, and it is added once.
    let cameras = "cameras: [{ id: gate, clock_offset: -20s }]";
    let [hub, edge] = ["hub", "edge"].map(|role| host(&broker, &format!("{role}:\n{cameras}")));
    let (_hub, edge) = (hub.start(), edge.start());
    let now = now_millis() / 1000 * 1000;
    let person = json!([{ "track": 7, "box": [0, 0, 48, 128] }]);
    let first = json!({ "time": now + 10_000, "people": person });
    (edge.frame("gate", &first, &[("image", &harness::line_up(1))])).ok();
    let last = json!({ "time": now + 19_000, "people": person, "ended": [7] });
    assert_eq!(
        edge.frame("gate", &last, &[]).ok()["people"][0]["track"],
        "7"
    );
    let track = &hub.wait_for_events("track.ended", 1)[0]["data"];
    let last: jiff::Timestamp = track["last"].as_str().unwrap().parse().unwrap();
    assert_eq!(last.as_millisecond(), now - 1000);
    assert_eq!(track["crops"], 1);
}

#[test]
#[ignore = "needs nats-server"]
fn a_hub_learns_from_an_edges_sketches_and_goes_on_taking_its_observations() {
    const PEOPLE: usize = 400;
    let broker = Broker::nats("").started();
    let [hub, edge] = ["hub", "edge"].map(|role| {
        let keys = "model: vectors\nlearning: { enabled: true }\ncameras: [id: a, id: b, id: c]\n";
        let site = host(&broker, &format!("{role}: {{}}\n{keys}"));
        walkers::import_model(&site);
        site
    });
    let (hub, edge) = (hub.start(), edge.start());
    let (configured, start) = (
        hub.status()["model"].take(),
        now_millis() - 3000 * PEOPLE as i64 - 45_000,
    );
    for walk in walkers::walks(0..PEOPLE) {
        edge.frame(walk.camera, &walk.frame(start), &[]).ok();
    }
    wait_until("the hub takes a model", || {
        hub.status()["model"] != configured
    });

    let stranger = |pass| json!({ "track": "late", "embedding": walkers::vector(5000, pass) });
    let frame = json!({ "people": [stranger(0)], "ended": ["late"] });
    edge.frame("a", &frame, &[]).ok();
    wait_until("the hub finds someone whom the edge saw since", || {
        let request = hub.request(reqwest::Method::POST, "/v1/search");
        let sought = json!({ "embedding": stranger(1)["embedding"] });
        let found = Reply::to(request.json(&sought)).unwrap().ok();
        found["matches"][0]["track"]["track"] == "late"
    });
    assert_eq!(edge.status()["model"], configured);
    assert!(!hub.log().contains("no sketches"));
}

#[test]
#[ignore = "needs nats-server"]
fn a_hub_learns_the_floor_that_the_cameras_of_two_edges_share() {
    let broker = Broker::nats("").started();
    let cameras = ["lobby-east", "lobby-west"];
    let [hub, edges @ ..] = ["hub", "edge", "edge"].map(|role| {
        host(
            &broker,
            &format!(
                "{role}: {{}}\ncameras: [id: {}, id: {}]",
                cameras[0], cameras[1]
            ),
        )
    });
    let folder = hub.path("site");
    let site = "--scenario overlap --cameras 2 --people 15 --duration 60s";
    harness::simulate(&folder, &Vec::from_iter(site.split(' ')));
    claim(&broker, &hub);
    let edges = edges.each_ref().map(Site::start);
    let manifest = csv::Reader::from_path(folder.join("manifest.csv")).unwrap();
    let mut shift = None;
    for row in manifest.into_deserialize() {
        let [path, camera, time, track, _, position]: [String; 6] = row.unwrap();
        let time = time.parse::<reidd::Timestamp>().unwrap().as_millis();
        let time = time + *shift.get_or_insert(now_millis() - 120_000 - time);
        let query = format!("track={track}&time={time}&position={position}");
        let edge = &edges[usize::from(camera == cameras[1])];
        edge.upload(&camera, &query, &std::fs::read(folder.join(path)).unwrap())
            .ok();
    }
    let hub = hub.start();
    wait_until("the floor map", || {
        hub.get("/v1/links").ok()["overlaps"][0]["cameras"] == json!(cameras)
    });
}
