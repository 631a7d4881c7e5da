//! Crops in and events out, through mosquitto.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, Sender, channel};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::BytesMut;
use rumqttc::{ConnAck, ConnectReturnCode, Packet, PubAck, SubAck, SubscribeReasonCode};
use serde_json::{Value, json};

use crate::brokers::{Broker, Peer};
use crate::harness::{Signal, Site, now_millis, picture, wait_for, wait_until};
use crate::*;

const GATE: &str = "cameras: [{ id: gate, mqtt: { topic: 'crops/{track}' } }]\n";

fn mosquitto() -> Broker {
    Broker::mosquitto("log_type subscribe").started()
}

fn events_at(peer: &Peer, topic: &str) -> Vec<Value> {
    let lines = peer.on(topic).into_iter();
    lines
        .map(|line| serde_json::from_str(&line).unwrap())
        .collect()
}

#[test]
#[ignore = "needs mosquitto"]
fn crops_come_as_images_or_json_and_bad_messages_are_counted_and_skipped() {
    let broker = mosquitto();
    let peer = Peer::connect(&broker, "tracker", &[]);
    peer.retain("crops/stale", picture(2, 0));
    let site = Site::new(&(broker.yaml("mqtt", "") + GATE));
    let daemon = site.start();
    wait_for_count(&daemon, "gate", "/refused/retained", 1);

    peer.publish("crops/1", "{ not JSON");
    peer.publish("crops/1", "not an image");
    peer.publish("crops/1", vec![0; 24 << 20]);
    peer.publish("crops/1", picture(0, 0));
    peer.publish("crops/1", picture(0, 0));
    peer.publish("crops/1", "");
    let image = BASE64_STANDARD.encode(picture(1, 0));
    let dated =
        json!({ "image": image, "track": "<b>/2", "time": now_millis(), "end": true, "ref": "f9" });
    peer.publish("crops/any", dated.to_string());
    peer.publish("crops/any", dated.to_string());

    wait_for_count(&daemon, "gate", "/repeated", 1);
    let ended = site.wait_for_events("track.ended", 2);
    let tracks = ended
        .iter()
        .map(|event| json!([event["data"]["track"], event["data"]["crops"]]));
    assert_eq!(
        Vec::from_iter(tracks),
        [json!(["1", 2]), json!(["<b>/2", 1])]
    );
    assert!(
        site.events()
            .iter()
            .any(|event| event["data"]["crop"]["ref"] == "f9")
    );
    let camera = daemon.camera("gate");
    assert_eq!(camera["refused"].as_object().unwrap().len(), 4, "{camera}");
    assert_eq!(camera["refused"]["malformed"], 1);
    assert_eq!(camera["feed"], "mqtt");
}

#[test]
#[ignore = "needs mosquitto"]
fn no_crop_is_lost_or_doubled_when_the_daemon_is_killed_or_the_broker_restarts() {
    let mut broker = mosquitto();
    let site = Site::new(&(broker.yaml("mqtt", "") + "matching: { track_gap: 10m }\n" + GATE));
    let daemon = site.start();
    broker.wait_for_subscription("crops/+");
    daemon.stop();
    let (tracks, crops) = (10, 30);
    let peer = Peer::connect(&broker, "tracker", &[]);
    for track in 0..tracks {
        (0..crops).for_each(|crop| peer.publish(&format!("crops/{track}"), picture(track, crop)));
        peer.publish(&format!("crops/{track}"), "");
    }
    for _ in 0..3 {
        let _killed = site.start();
    }
    let _daemon = site.start();
    broker.end(Signal::TERM);
    broker.start();
    Peer::connect(&broker, "tracker", &[]).publish("crops/last", picture(0, 0));
    Peer::connect(&broker, "tracker-2", &[]).publish("crops/last", "");
    let ended = site.wait_for_events("track.ended", tracks + 1);
    let counts = ended
        .iter()
        .map(|event| event["data"]["crops"].as_u64().unwrap() as usize);
    assert_eq!(
        Vec::from_iter(counts),
        [vec![crops; tracks], vec![1]].concat()
    );
}

#[test]
#[ignore = "needs mosquitto"]
fn every_event_is_published_though_the_broker_restarts() {
    let mut broker = mosquitto();
    let sinks = "site: shop\ncameras: [{ id: gate }]\nsinks: [{ id: home, mqtt: {} }]";
    let site = Site::new(&(broker.yaml("mqtt", "") + sinks));
    let before = Peer::connect(&broker, "consumer", &["reidd/shop/#"]);
    let daemon = site.start();
    show_people(&daemon, 0..10);
    wait_until("a first event", || {
        !before.on("reidd/shop/events").is_empty()
    });
    broker.end(Signal::TERM);
    show_people(&daemon, 10..20);
    wait_for_fault(&daemon, "cannot reach mqtt://");
    broker.start();
    let after = Peer::connect(&broker, "consumer", &[]);
    show_people(&daemon, 20..30);
    let received = || {
        [&before, &after]
            .map(|peer| events_at(peer, "reidd/shop/events"))
            .concat()
    };
    check_delivery(&site, &daemon, received);

    let availability = |state: &str| {
        wait_until(state, || {
            after
                .on("reidd/shop/status")
                .last()
                .is_some_and(|message| message == state)
        });
    };
    availability("online");
    drop(daemon);
    availability("offline");
    let daemon = site.start();
    availability("online");
    daemon.stop();
    availability("offline");
    let late = Peer::connect(&broker, "late", &["reidd/#", "sign"]);
    late.publish("sign", "retained messages come before this");
    wait_until("the sign", || !late.on("sign").is_empty());
    let topics = late.messages().into_iter().map(|message| message.topic);
    assert_eq!(Vec::from_iter(topics), ["reidd/shop/status", "sign"]);
}

#[test]
#[ignore = "needs mosquitto"]
fn home_assistant_learns_of_each_camera_and_of_its_removal() {
    let broker = mosquitto();
    let configuration = |cameras: &str| {
        let sinks = "sinks: [{ id: home, mqtt: { home_assistant: true } }]";
        format!("{}cameras: [{cameras}]\n{sinks}", broker.yaml("mqtt", ""))
    };
    let site = Site::new(&configuration(
        "{ id: gate }, { id: 'a/#+ b', silent_after: 1s }",
    ));
    let home = Peer::connect(
        &broker,
        "home",
        &["homeassistant/device/+/+/config", "reidd/#"],
    );
    let daemon = site.start();
    let device = |name: &str| {
        wait_for(name, || {
            home.messages().into_iter().find_map(|message| {
                let device: Value = serde_json::from_slice(&message.payload).ok()?;
                (device["device"]["name"] == name).then_some((message.topic, device))
            })
        })
    };
    let state_topic = |device: &Value, entity: &str| {
        device["components"][entity]["state_topic"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let ((gate_topic, gate), (odd_topic, odd)) = (device("gate"), device("a/#+ b"));
    assert_eq!(gate_topic, "homeassistant/device/reidd_default/gate/config");
    assert_eq!(gate["availability_topic"], "reidd/default/status");

    let identity = daemon.show("gate", "1", picture(0, 0));
    let sighting = wait_for("a sighting", || {
        events_at(&home, &state_topic(&gate, "sighting")).pop()
    });
    assert_eq!(sighting["identity"], identity);
    assert_eq!(
        sighting["event_type"],
        gate["components"]["sighting"]["event_types"][0]
    );
    wait_until("the silence", || {
        home.on(&state_topic(&odd, "silent")).contains(&"ON".into())
    });

    home.publish("homeassistant/status", "online");
    wait_until("a second announcement", || home.on(&gate_topic).len() == 2);
    site.configure(&configuration("{ id: gate }"));
    assert!(daemon.reload());
    wait_until("the removal", || {
        home.on(&odd_topic).last().unwrap().is_empty()
    });
}

#[test]
#[ignore = "needs mosquitto"]
fn home_assistant_has_the_sites_counts_each_arrival_and_any_failed_feed() {
    let broker = mosquitto();
    let site = Site::new(&format!(
        "{}visits: {{ settle: 1s }}\n\
         sinks: [{{ id: home, mqtt: {{ home_assistant: true, console_url: 'https://reidd.lan/' }} }}]\n\
         cameras:\n\
         - {{ id: yard, folder: {{ path: crops }} }}\n\
         - {{ id: gate, size: [1000, 400], \
              lines: [{{ id: front door, from: [0.5, 0], to: [0.5, 1], inside: [1, 1] }}] }}",
        broker.yaml("mqtt", "")
    ));
    let topics = ["homeassistant/device/+/+/config", "reidd/#"];
    let (home, daemon) = (Peer::connect(&broker, "home", &topics), site.start());
    let wait_for_state = |topic: &str, state: &str| {
        wait_until(topic, || {
            home.on(topic).last().is_some_and(|last| last == state)
        });
    };
    wait_for_state("reidd/default/cameras/yard/feed_failed", "ON");
    std::fs::create_dir(site.path("crops")).unwrap();

    let device = events_at(&home, "homeassistant/device/reidd_default/__site/config").remove(0);
    let topic_of = |name: &str| {
        let mut entities = device["components"].as_object().unwrap().values();
        entities.find(|entity| entity["name"] == name).unwrap()["state_topic"]
            .as_str()
            .unwrap()
    };
    daemon.show("gate", "0", picture(1, 0));
    let start = now_millis() - 3000;
    for step in 0..6 {
        let query = format!(
            "track=1&time={}&position={},100,40,100",
            start + 500 * step,
            300 + 80 * step
        );
        daemon.upload("gate", &query, picture(0, 0)).ok();
    }
    wait_for_state(topic_of("front door in today"), "1");
    wait_for_state(topic_of("People in view"), "1");
    let arrival = wait_for("an arrival", || events_at(&home, topic_of("Arrival")).pop());
    let link = format!(
        "https://reidd.lan/#/identity/{}",
        arrival["identity"].as_str().unwrap()
    );
    assert_eq!(
        (&arrival["url"], &arrival["event_type"]),
        (&json!(link), &json!("arrived"))
    );
    wait_for_state("reidd/default/cameras/yard/feed_failed", "OFF");
}

#[test]
#[ignore = "needs mosquitto"]
fn a_password_and_certificates_are_used_and_never_logged() {
    let mut broker = Broker::mosquitto(
        "allow_anonymous false\npassword_file passwords\nrequire_certificate true\n\
         cafile ca.pem\ncertfile server.pem\nkeyfile server.key",
    );
    broker.make_certificates();
    let mut add_user = std::process::Command::new("mosquitto_passwd");
    add_user
        .args(["-b", "-c"])
        .arg(broker.path("passwords"))
        .args(["reidd", "hush-right"]);
    assert!(add_user.status().unwrap().success());
    broker.start();
    let keys = format!(
        ", user: reidd, password: {{ file: password }}, {}",
        broker.tls_yaml()
    );
    let sinks = "cameras: [{ id: gate }]\nsinks: [{ id: home, mqtt: {} }]";
    let site = Site::new(&(broker.yaml("mqtts", &keys) + sinks));
    site.write("password", "hush-wrong");
    let daemon = start_talkative(&site);
    wait_for_fault(&daemon, "refused the login");
    site.write("password", "hush-right");
    assert!(daemon.reload());
    show_people(&daemon, 0..1);
    wait_until("delivery", || daemon.status()["followers"][1]["lag"] == 0);
    assert!(!daemon.log().contains("hush"));

    let stranger = format!(", tls: {{ ca: {:?} }}", broker.path("client.pem"));
    let site = Site::new(&(broker.yaml("mqtts", &stranger) + sinks));
    wait_for_fault(&site.start(), "set `tls.ca`");
}

#[cfg(debug_assertions)]
#[test]
#[ignore = "needs mosquitto"]
fn the_connection_is_kept_alive_while_the_pipeline_is_stalled() {
    let broker = Broker::mosquitto("log_type all\nmax_inflight_messages 1000").started();
    let site = Site::new(&(broker.yaml("mqtt", "") + GATE));
    let daemon = Daemon::start(site.command(&["run"]).env("REIDD_TEST_FAULTS", "1"));
    broker.wait_for_subscription("crops/+");
    let peer = Peer::connect(&broker, "tracker", &[]);
    peer.publish("crops/0", "misbehave: hang");
    (0..200).for_each(|number| peer.publish("crops/1", picture(0, number)));
    wait_for_count(&daemon, "gate", "/queued", 128);
    peer.publish_at_most_once("crops/2", vec![0; 20 << 20]);
    peer.publish_at_most_once("crops/2", vec![0; 20 << 20]);
    wait_until("the one past the bound to be dropped", || {
        daemon.status()["dropped"]["mqtt bus"]["busy"] == 1
    });
    let count = |text: &str| {
        let log = std::fs::read_to_string(broker.path("log")).unwrap();
        log.matches(text).count()
    };
    // The second is sent only if the answer to the first was read.
    let before = count("PINGREQ from reidd-");
    wait_until("two keep-alives", || {
        count("PINGREQ from reidd-") >= before + 2
    });
    assert_eq!(count("CONNACK to reidd-"), 1);
}

/// Takes one connection, refuses its subscriptions, and passes on the topics that it publishes to.
/// mosquitto's access lists grant every subscription and then send nothing.
fn refuse_subscriptions(listener: TcpListener, topics: Sender<String>) -> Option<()> {
    let (mut socket, _) = listener.accept().ok()?;
    let mut received = BytesMut::new();
    loop {
        let Ok(packet) = Packet::read(&mut received, 1 << 20) else {
            let mut bytes = [0; 4096];
            let count = socket.read(&mut bytes).ok().filter(|count| *count > 0)?;
            received.extend_from_slice(&bytes[..count]);
            continue;
        };
        let answer = match packet {
            Packet::Connect(_) => Packet::ConnAck(ConnAck::new(ConnectReturnCode::Success, false)),
            Packet::Subscribe(asked) => {
                Packet::SubAck(SubAck::new(asked.pkid, vec![SubscribeReasonCode::Failure]))
            }
            Packet::Publish(message) => {
                topics.send(message.topic).ok()?;
                Packet::PubAck(PubAck::new(message.pkid))
            }
            _ => Packet::PingResp,
        };
        let mut bytes = BytesMut::new();
        answer.write(&mut bytes, 1 << 20).ok()?;
        socket.write_all(&bytes).ok()?;
    }
}

fn site_with_a_strict_broker(yaml: &str) -> (Site, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let (send, topics) = channel();
    std::thread::spawn(move || refuse_subscriptions(listener, send));
    let brokers = format!("brokers: [{{ id: bus, url: 'mqtt://{address}' }}]\n");
    (Site::new(&(brokers + yaml)), topics)
}

#[test]
fn a_refused_subscription_stops_a_feed_but_not_a_sink() {
    let (site, _topics) = site_with_a_strict_broker(GATE);
    site.start().wait_for_log("refused a subscription");

    let sink = "cameras: [{ id: gate }]\nsinks: [{ id: home, mqtt: { home_assistant: true } }]";
    let (site, topics) = site_with_a_strict_broker(sink);
    let daemon = site.start();
    daemon.wait_for_log("cannot hear Home Assistant start");
    show_people(&daemon, 0..1);
    wait_until("an event", || {
        topics.try_iter().any(|topic| topic.ends_with("/events"))
    });
    assert_eq!(daemon.status()["ready"], true);
}

#[test]
#[ignore = "needs mosquitto"]
fn crops_that_waited_at_the_broker_past_retention_are_taken_and_a_slow_clock_is_not() {
    let broker = mosquitto();
    let site = Site::new(&(broker.yaml("mqtt", "") + "gallery: { retention: 10s }\n" + GATE));
    let daemon = site.start();
    broker.wait_for_subscription("crops/+");
    let peer = Peer::connect(&broker, "tracker", &[]);
    let publish = |track: usize, number: usize, time: i64| {
        let image = BASE64_STANDARD.encode(picture(track, number));
        peer.publish(
            &format!("crops/{track}"),
            json!({ "image": image, "time": time }).to_string(),
        );
    };
    (0..3).for_each(|number| publish(0, number, now_millis() - 3_600_000));
    wait_for_fault(&daemon, "`clock_offset: 1h`");
    daemon.stop();

    let start = now_millis() - 60_000;
    (0..40).for_each(|crop| publish(crop / 10, crop, start + 200 * crop as i64));
    let daemon = site.start();
    wait_for_count(&daemon, "gate", "/accepted", 40);
    let ended = site.wait_for_events("track.ended", 4);
    assert!(
        ended.iter().all(|event| event["data"]["crops"] == 10),
        "{ended:?}"
    );
    wait_until("the backlog to end", || {
        daemon.status()["catching_up"] == false
    });
    assert_eq!(daemon.camera("gate")["refused"], json!({}));
}

#[test]
#[ignore = "needs mosquitto"]
fn embeddings_come_by_mqtt() {
    let broker = mosquitto();
    let site = Site::new(&(broker.yaml("mqtt", "") + "model: vectors\n" + GATE));
    let mut import = crate::harness::reidd();
    import.args(["import", "--vectors", "4", "--name", "tracker", "--out"]);
    assert!(
        import
            .arg(site.path("vectors"))
            .output()
            .unwrap()
            .status
            .success()
    );
    let daemon = site.start();
    broker.wait_for_subscription("crops/+");
    let peer = Peer::connect(&broker, "tracker", &[]);
    for embedding in [
        json!([1, 2, 3]),
        json!([1, null, 3, 4]),
        json!([0, 0, 0, 0]),
        json!([1, 2, 3, 4]),
    ] {
        peer.publish(
            "crops/1",
            json!({ "embedding": embedding, "end": true }).to_string(),
        );
    }
    wait_for_count(&daemon, "gate", "/accepted", 1);
    let refused = json!({ "embedding_length": 1, "embedding_not_finite": 1, "embedding_zero": 1 });
    assert_eq!(daemon.camera("gate")["refused"], refused);
}
