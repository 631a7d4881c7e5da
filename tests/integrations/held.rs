//! Observations that a hub cannot use as it is configured.

use async_nats::jetstream::Context;
use serde_json::json;

use crate::brokers::Broker;
use crate::harness::walkers;
use crate::hosts::{NO_ZONE, edge, ended_tracks, host, hub, pass, waiting};
use crate::nats::with_stream;
use crate::*;

fn reconfigure(site: &Site, broker: &Broker, yaml: &str) {
    site.configure(&(broker.yaml("nats", "") + yaml));
}

fn spooled(edge: &Site) -> i64 {
    let store = rusqlite::Connection::open(edge.path("state/reidd.db")).unwrap();
    (store.query_row("SELECT count(*) FROM spool", [], |row| row.get(0))).unwrap()
}

fn numbers(range: std::ops::Range<usize>) -> Vec<String> {
    range.map(|track| track.to_string()).collect()
}

#[test]
#[ignore = "needs nats-server"]
fn an_unlisted_camera_waits_for_the_hub_to_list_it_and_holds_up_no_other() {
    let broker = Broker::nats("").started();
    let (hub, edge) = (
        host(&broker, "hub:\ncameras: [id: gate]"),
        edge(&broker, ""),
    );
    // With no stream yet the edge spools, so that its first message has both cameras.
    let edge = edge.start();
    for track in 0..4 {
        pass(&edge, "yard", 10 + track, "");
        pass(&edge, "gate", track, "");
    }
    let daemon = hub.start();
    for host in [&daemon, &edge] {
        wait_for_fault(host, "the hub has no camera \"yard\"");
    }
    pass(&edge, "gate", 4, "");
    assert_eq!(ended_tracks(&hub, 5), numbers(0..5));

    drop(daemon);
    let daemon = hub.start();
    wait_for_fault(&daemon, "the hub has no camera \"yard\"");
    reconfigure(&hub, &broker, "hub:\ncameras: [id: gate, id: yard]");
    assert!(daemon.reload());
    wait_until("the stream to empty", || waiting(&broker) == Some(0));
    assert_eq!(
        ended_tracks(&hub, 9),
        [numbers(0..5), numbers(10..14)].concat()
    );
    wait_until_ready(&edge);
    let status = daemon.status();
    assert_eq!(
        (&status["ready"], &status["dropped"]),
        (&json!(true), &json!({}))
    );
    assert_eq!(daemon.camera("gate")["accepted"], 0, "none was taken twice");
}

#[test]
#[ignore = "needs nats-server"]
fn a_camera_that_both_hosts_have_dropped_is_given_up_and_counted() {
    let broker = Broker::nats("").started();
    let (hub, edge_site) = (
        host(&broker, "hub:\ncameras: [id: gate]"),
        edge(&broker, ""),
    );
    let (daemon, edge) = (hub.start(), edge_site.start());
    pass(&edge, "yard", 0, "");
    wait_for_fault(&edge, "the hub has no camera \"yard\"");
    reconfigure(&edge_site, &broker, "edge:\ncameras: [id: gate]");
    assert!(edge.reload());
    wait_until("the stream to empty", || waiting(&broker) == Some(0));
    [&daemon, &edge].into_iter().for_each(wait_until_ready);
    assert_eq!(
        daemon.status()["dropped"]["hub"],
        json!({ "unknown_camera": 1 })
    );
}

#[test]
#[ignore = "needs nats-server"]
fn the_last_camera_that_an_edge_had_in_a_zone_is_given_up_too() {
    let broker = Broker::nats("").started();
    let gate = "{ id: gate, zone: north }";
    let hub = host(&broker, &format!("hub:\ncameras: [{gate}, id: porch]"));
    let edge_site = host(&broker, &format!("edge:\ncameras: [{gate}, id: yard]"));
    let (daemon, edge) = (hub.start(), edge_site.start());
    pass(&edge, "yard", 0, "");
    wait_for_fault(&edge, "the hub has no camera \"yard\"");
    reconfigure(&edge_site, &broker, &format!("edge:\ncameras: [{gate}]"));
    assert!(edge.reload());
    wait_until("the stream to empty", || waiting(&broker) == Some(0));
    [&daemon, &edge].into_iter().for_each(wait_until_ready);
}

const BUNDLED: &str = "model: bundled\ncameras: [id: gate]\n";
const VECTORS: &str = "model: vectors\ncameras: [id: gate]\n";

/// A hub of the bundled model, and an edge of another that has taken 20 tracks.
fn mismatched(broker: &Broker) -> ([Site; 2], [Daemon; 2]) {
    let sites = [format!("hub:\n{BUNDLED}"), format!("edge:\n{VECTORS}")];
    let sites = sites.map(|yaml| host(broker, &yaml));
    walkers::import_model(&sites[1]);
    let [hub, edge] = sites.each_ref().map(Site::start);
    let send = |track: usize| {
        let person = json!({ "track": track, "embedding": walkers::vector(track, 0) });
        let frame = json!({ "people": [person], "ended": [track] });
        edge.frame("gate", &frame, &[]).ok();
    };
    (0..10).for_each(send);
    wait_until("the edge to publish", || spooled(&sites[1]) == 0);
    for host in [&hub, &edge] {
        wait_for_fault(host, "give the hub the edge's `model`");
    }
    (10..20).for_each(send);
    edge.stop();
    assert_eq!(spooled(&sites[1]), 10);
    let edge = sites[1].start();
    (sites, [hub, edge])
}

#[test]
#[ignore = "needs nats-server"]
fn another_models_observations_wait_until_the_hub_has_that_model() {
    let broker = Broker::nats("").started();
    let ([hub, edge_site], [daemon, edge]) = mismatched(&broker);
    daemon.stop();
    std::fs::copy(edge_site.path("vectors"), hub.path("vectors")).unwrap();
    reconfigure(&hub, &broker, &format!("hub:\n{VECTORS}"));
    let daemon = hub.start();
    assert_eq!(ended_tracks(&hub, 20), numbers(0..20));
    [&daemon, &edge].into_iter().for_each(wait_until_ready);
}

#[test]
#[ignore = "needs nats-server"]
fn they_are_given_up_and_counted_once_the_edge_has_the_hubs_model() {
    let broker = Broker::nats("").started();
    let ([hub, edge_site], [daemon, edge]) = mismatched(&broker);
    edge.stop();
    reconfigure(&edge_site, &broker, &format!("edge:\n{BUNDLED}"));
    let edge = edge_site.start();
    pass(&edge, "gate", 20, "");
    assert_eq!(ended_tracks(&hub, 1), ["20"]);
    wait_for_count(&daemon, "gate", "/refused/other_model", 20);
    [&daemon, &edge].into_iter().for_each(wait_until_ready);
}

#[test]
#[ignore = "needs nats-server"]
fn a_later_version_waits_with_all_behind_it_until_it_is_purged() {
    waits_until_it_is_purged("\x09from the future", "upgrade the hub");
}

#[test]
#[ignore = "needs nats-server"]
fn an_earlier_version_waits_with_all_behind_it_until_it_is_purged() {
    waits_until_it_is_purged("\x01from the past", "upgrade the edge");
}

fn waits_until_it_is_purged(message: &'static str, remedy: &str) {
    let broker = Broker::nats("").started();
    let (hub, edge) = (hub(&broker, ""), edge(&broker, ""));
    let (daemon, edge) = (hub.start(), edge.start());
    wait_for("the zone's stream", || waiting(&broker));
    let subject = NO_ZONE.replace("stranger", edge.status()["store"].as_str().unwrap());
    with_stream(&broker, NO_ZONE, async |context: &Context, _| {
        let sent = context.publish(subject.clone(), message.into());
        sent.await.unwrap().await.unwrap();
    });
    for host in [&daemon, &edge] {
        wait_for_fault(host, remedy);
    }
    pass(&edge, "gate", 0, "");
    assert_eq!(waiting(&broker), Some(1));
    with_stream(&broker, NO_ZONE, async |_, stream| {
        stream.purge().await.unwrap()
    });
    assert_eq!(ended_tracks(&hub, 1), ["0"]);
    [&daemon, &edge].into_iter().for_each(wait_until_ready);
}

#[test]
#[ignore = "needs nats-server"]
fn a_hub_that_learns_says_when_an_edge_sends_no_sketches() {
    let broker = Broker::nats("").started();
    let hub = host(
        &broker,
        "hub:\nlearning: { enabled: true }\ncameras: [id: gate]",
    );
    let edge = edge(&broker, "");
    let (daemon, edge) = (hub.start(), edge.start());
    pass(&edge, "gate", 0, "");
    hub.wait_for_events("track.ended", 1);
    let (notice, store) = (
        daemon.status()["notices"][0].take(),
        edge.status()["store"].take(),
    );
    assert_eq!(
        notice["component"],
        format!("edge {}", store.as_str().unwrap())
    );
    assert!(notice["message"].to_string().contains("sends no sketches"));
}

#[test]
#[ignore = "needs nats-server"]
fn the_permissions_in_the_manual_are_enough() {
    let observations = "'reidd.default.observations.>'";
    let broker = Broker::nats(&format!(
        "authorization {{ users = [\n\
         {{ user: edge, password: hush, permissions: {{ publish: [{observations}], subscribe: ['_INBOX.>'] }} }}\n\
         {{ user: hub, password: hush, permissions: {{ publish: ['$JS.API.>', '$JS.ACK.>', '_INBOX.>'], \
         subscribe: ['_INBOX.>', {observations}] }} }}\n] }}"
    ))
    .started();
    let sites = [("hub", "id: gate"), ("edge", "id: gate, id: yard")].map(|(role, cameras)| {
        let login = broker.yaml(
            "nats",
            &format!(", user: {role}, password: {{ file: secret }}"),
        );
        let site = Site::new(&format!("{login}{role}:\ncameras: [{cameras}]"));
        site.write("secret", "hush");
        site
    });
    let [_hub, edge] = sites.each_ref().map(Site::start);
    pass(&edge, "yard", 0, "");
    wait_for_fault(&edge, "the hub has no camera");
}
