//! An edge and a hub, through a cluster of three NATS servers.

use crate::brokers::Broker;
use crate::harness::{Signal, Site, picture, wait_until};
use crate::nats::with_stream;
use crate::*;

const OBSERVATIONS: &str = "reidd.default.observations.__none.any";

fn host(servers: &[Broker; 3], role: &str) -> Site {
    let [url, second, third] =
        (servers.each_ref()).map(|server| format!("'nats://127.0.0.1:{}'", server.port));
    Site::new(&format!(
        "brokers: [{{ id: bus, url: {url}, peers: [{second}, {third}] }}]
cameras: [{{ id: gate }}]\n{role}"
    ))
}

fn has_three_current_copies(server: &Broker) -> bool {
    let followers = with_stream(server, OBSERVATIONS, async |_, stream| {
        let replicas = &stream.cached_info().cluster.as_ref()?.replicas;
        Some(replicas.iter().filter(|peer| peer.current).count())
    });
    followers.flatten() == Some(2)
}

#[test]
#[ignore = "needs nats-server"]
fn nothing_is_lost_or_doubled_as_each_server_is_killed_in_turn() {
    let mut servers = Broker::nats_cluster().map(Broker::started);
    let hub = host(&servers, "hub: { replicas: 3, wait: 100ms }");
    let edge = host(&servers, "edge: {}");
    let (_hub, sender) = (hub.start(), edge.start());
    let mut sent = 0;
    let mut send = || {
        for track in sent..sent + 5 {
            let query = format!("track={track}&end=true");
            sender.upload("gate", &query, picture(track, 0)).ok();
        }
        sent += 5;
        sent
    };
    for victim in &mut servers {
        wait_until("three copies", || has_three_current_copies(victim));
        send();
        victim.end(Signal::KILL);
        hub.wait_for_events("track.ended", send());
        victim.start();
    }
    let count = send();
    let ended = hub.wait_for_events("track.ended", count);
    let tracks = ended
        .iter()
        .map(|event| event["data"]["track"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(tracks),
        Vec::from_iter((0..count).map(|number| number.to_string()))
    );
}

#[test]
#[ignore = "needs nats-server"]
fn the_fault_gives_the_error_of_each_server_and_any_one_will_do() {
    let locked = Broker::nats("authorization { token: hush }").started();
    let mut servers = [Broker::nats(""), locked, Broker::nats("")];
    let site = host(&servers, "sinks: [{ id: bus, nats: {} }]");
    let daemon = site.start();
    wait_for_fault(&daemon, &format!("{} refused the login", servers[1].port));
    for place in [0, 2] {
        wait_for_fault(
            &daemon,
            &format!("{}: Connection refused", servers[place].port),
        );
    }
    servers[2].start();
    wait_until_ready(&daemon);
}
