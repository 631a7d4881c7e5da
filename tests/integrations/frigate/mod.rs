//! Frigate's messages through mosquitto, and its pictures from a stand-in.

mod choices;
mod labels;
mod server;
mod stays;

use serde_json::{Value, json};

use self::server::{FRAME, Frigate, Object, PASSWORD, SIZE};
use crate::brokers::{Broker, Peer};
use crate::harness::{Daemon, Signal, Site, wait_for, wait_until};
use crate::*;

struct Porch {
    frigate: Frigate,
    broker: Broker,
    peer: Peer,
    site: Site,
}

impl Porch {
    /// `keys` are added to the server's.
    fn new(minor: u32, keys: &str) -> Self {
        let (frigate, broker) = (
            Frigate::new(minor),
            Broker::mosquitto("log_type subscribe").started(),
        );
        let peer = Peer::connect(&broker, "frigate", &[]);
        let porch = Self {
            frigate,
            broker,
            peer,
            site: Site::new(""),
        };
        porch.configure(keys, "", "");
        porch
    }

    /// With keys for the server, for the camera's feed, and for the whole file.
    fn configure(&self, server: &str, feed: &str, rest: &str) {
        self.site.configure(&format!(
            "{}frigate: [{{ id: nvr, url: '{}', {server} }}]\n\
             cameras: [{{ id: porch, frigate: {{ camera: front_porch, {feed} }} }}, {{ id: yard }}]\n\
             {rest}",
            self.broker.yaml("mqtt", ""),
            self.frigate.http.url
        ));
    }

    fn start(&self) -> Daemon {
        let daemon = start_talkative(&self.site);
        self.broker.wait_for_subscription("frigate/events");
        daemon
    }

    fn publish(&self, message: &Value) {
        self.peer.publish("frigate/events", message.to_string());
    }

    fn announce(&self, object: &Object, kind: &str) {
        self.frigate.put(object);
        self.publish(&object.message(kind));
    }

    /// Waits for an object's track to end, checks that its decision rests on the person's own
    /// pixels, and gives the end's data.
    #[track_caller]
    fn outcome(&self, object: &Object) -> Value {
        let of_object = || {
            let mut events = self.site.events();
            events.retain(|event| event["data"]["track"] == object.id);
            Some(events).filter(|events| {
                events
                    .iter()
                    .any(|event| event["type"] == "reidd.track.ended")
            })
        };
        let events = wait_for(&format!("the end of {}", object.id), of_object);
        let decision = &events[0]["data"];
        assert_eq!(
            decision["crop"],
            json!({ "ref": object.id, "box": object.region() })
        );
        assert!(
            !decision["flags"].to_string().contains("colourless"),
            "{decision}"
        );
        harness::of_type(&events, "track.ended")[0]["data"].clone()
    }
}

/// The first and last time of a track that has ended.
fn span(track: &Value) -> [f64; 2] {
    [&track["first"], &track["last"]].map(seconds)
}

fn seconds(time: &Value) -> f64 {
    let time: jiff::Timestamp = time.as_str().unwrap().parse().unwrap();
    time.as_millisecond() as f64 / 1000.0
}

#[test]
#[ignore = "needs mosquitto"]
fn a_track_is_cut_from_the_clean_snapshot_of_each_release() {
    for minor in [16, 17, 18] {
        let porch = Porch::new(minor, "");
        let daemon = porch.start();
        let object = Object::new("a/../?#b");
        let mut unready = object.message("new");
        unready["after"]["snapshot"] = Value::Null;
        porch.publish(&unready);
        porch.announce(
            &Object {
                absences: 3,
                ..object.clone().ended()
            },
            "end",
        );
        let track = porch.outcome(&object);
        assert_eq!(span(&track), [object.start, object.last]);

        porch.publish(&object.message("end"));
        let corner = (FRAME.0 - SIZE.0, FRAME.1 - SIZE.1);
        let at_the_edge = Object {
            corner,
            ..Object::new("edge").ended()
        };
        porch.announce(&at_the_edge, "end");
        porch.outcome(&at_the_edge);
        let camera = daemon.camera("porch");
        assert_eq!(
            (&camera["accepted"], &camera["refused"]),
            (&json!(2), &json!({}))
        );
    }
}

#[test]
#[ignore = "needs mosquitto"]
fn a_frame_is_taken_during_a_track_only_if_the_server_says_that_it_is_the_one() {
    let porch = Porch::new(18, "");
    let daemon = porch.start();
    let first = Object::new("walker");
    let later = |seconds: f64| Object {
        frame_time: first.frame_time + seconds,
        ..first.clone()
    };
    porch.announce(&first, "new");
    wait_for_count(&daemon, "porch", "/accepted", 1);
    porch.frigate.put(&later(2.0));
    porch.publish(&later(1.0).message("update"));
    wait_until("the overtaken request", || {
        porch.frigate.requests("snapshot.jpg") == 2
    });
    porch.publish(&later(2.0).message("update"));
    wait_for_count(&daemon, "porch", "/accepted", 2);
    porch.announce(&later(2.0).ended(), "end");
    let track = porch.outcome(&first);
    assert_eq!(
        (&track["crops"], seconds(&track["last"])),
        (&json!(2), first.last)
    );

    let porch = Porch::new(17, "");
    let daemon = porch.start();
    porch.announce(&first, "new");
    wait_until("a first request", || {
        porch.frigate.requests("snapshot.jpg") == 1
    });
    porch.announce(&later(1.0), "update");
    porch.announce(&later(2.0).ended(), "end");
    assert_eq!(porch.outcome(&first)["crops"], 1);
    assert_eq!(porch.frigate.requests("snapshot.jpg"), 1);
    assert_eq!(daemon.camera("porch")["refused"], json!({}));
}

#[test]
#[ignore = "needs mosquitto"]
fn what_cannot_be_used_is_counted_and_what_is_not_wanted_is_ignored() {
    let porch = Porch::new(17, "");
    let daemon = porch.start();
    porch.peer.publish("frigate/events", "{ not JSON");
    porch.publish(&json!({ "type": "end", "after": { "id": 7 } }));
    for (name, key, value) in [
        ("car", "label", json!("car")),
        ("elsewhere", "camera", json!("garage")),
        ("unsaved", "has_snapshot", json!(false)),
        ("frameless", "snapshot", Value::Null),
        (
            "rescaled",
            "snapshot",
            json!({ "frame_time": Object::new("").start, "box": [600, 300, 700, 500] }),
        ),
    ] {
        let object = Object::new(name).ended();
        let mut message = object.message("end");
        message["after"][key] = value;
        porch.frigate.put(&object);
        porch.publish(&message);
    }
    let sound = Object::new("sound").ended();
    porch.announce(&sound, "end");
    porch.outcome(&sound);
    wait_for_count(&daemon, "porch", "/refused/no_snapshot", 2);
    wait_for_count(&daemon, "porch", "/refused/box_misfit", 1);
    assert_eq!(daemon.camera("porch")["accepted"], 1);
    assert_eq!(daemon.status()["dropped"]["frigate nvr"]["malformed"], 2);
}

#[test]
#[ignore = "needs mosquitto"]
fn it_logs_in_and_again_when_the_token_expires() {
    [14, 17].into_iter().for_each(log_in);
}

fn log_in(minor: u32) {
    let porch = Porch::new(minor, "user: viewer, password: { file: password }");
    porch.frigate.state().guarded = true;
    porch.site.write("password", "hush-wrong");
    let daemon = porch.start();
    wait_for_fault(&daemon, "refused the login");
    porch.site.write("password", PASSWORD);
    assert!(daemon.reload());
    for name in ["before", "after"] {
        let object = Object::new(name).ended();
        porch.announce(&object, "end");
        porch.outcome(&object);
        porch.frigate.state().token = None;
    }
    assert!(porch.frigate.state().logins >= 2);
    assert!(!daemon.log().contains("hush"));
}

#[test]
#[ignore = "needs mosquitto"]
fn a_lost_end_is_found_in_the_list() {
    let porch = Porch::new(17, "rescan: 200ms");
    let _daemon = porch.start();
    let object = Object {
        listed: true,
        ..Object::new("quiet")
    };
    porch.announce(&object, "new");
    wait_until("the message to be heard", || {
        porch.frigate.requests("snapshot.jpg") == 1
    });
    porch.frigate.put(&object.clone().ended());
    assert_eq!(span(&porch.outcome(&object)), [object.start, object.last]);
}

#[test]
#[ignore = "needs mosquitto"]
fn a_certificate_that_has_changed_gets_its_own_remedy() {
    // Any server shows its certificate before it hears a request, so a broker can stand in.
    let mut server = Broker::mosquitto("certfile server.pem\nkeyfile server.key");
    server.make_certificates();
    server.start();
    let mut porch = Porch::new(17, "");
    porch.frigate.http.url = format!("https://127.0.0.1:{}", server.port);
    let earlier = rcgen::generate_simple_self_signed(["*".to_owned()]).unwrap();
    porch.site.write("frigate.pem", earlier.cert.pem());
    porch.configure("tls: { ca: frigate.pem }", "", "");
    wait_for_fault(&porch.start(), "/etc/letsencrypt/live/frigate is a volume");
}

#[test]
#[ignore = "needs mosquitto"]
fn everyone_is_caught_up_once_after_an_outage_of_frigate_the_broker_or_reidd() {
    let mut porch = Porch::new(18, "rescan: 1h");
    let stored = |name: &str| Object {
        listed: true,
        ..Object::new(name).ended()
    };
    let daemon = porch.start();

    porch.frigate.http.stop();
    let unfetched = stored("unfetched");
    porch.announce(&unfetched, "end");
    wait_for_fault(&daemon, "cannot reach http://");
    porch.frigate.http.start();
    porch.outcome(&unfetched);

    porch.broker.end(Signal::KILL);
    wait_for_fault(&daemon, "cannot reach mqtt://");
    let unannounced = stored("unannounced");
    porch.frigate.put(&unannounced);
    porch.broker.start();
    porch.outcome(&unannounced);

    drop(daemon);
    // More than a page, with pairs who appear in the same frame.
    let crowd = 110;
    for person in 0..crowd {
        let start = unannounced.start + 1.0 + (person as f64 / 2.0).ceil() / 100.0;
        porch.frigate.put(&Object {
            start,
            ..stored(&format!("crowd{person}"))
        });
    }
    let daemon = porch.start();
    wait_until("the catch-up", || daemon.status()["catching_up"] == false);
    assert_eq!(daemon.camera("porch")["accepted"], crowd);
    let ended = porch.site.wait_for_events("track.ended", crowd + 2);
    let tracks = ended.iter().map(|event| event["data"]["track"].to_string());
    assert_eq!(
        std::collections::HashSet::<_>::from_iter(tracks).len(),
        ended.len()
    );
}
