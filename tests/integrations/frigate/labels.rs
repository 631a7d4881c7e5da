//! Identities as sub labels.

use reqwest::Method;

use super::*;
use crate::harness::{Reply, picture};

const ON: &str = "sub_labels: true";

fn identity(daemon: &Daemon, object: &Object) -> String {
    let track = daemon.get(&format!("/v1/cameras/porch/tracks/{}", object.id));
    track.ok()["identity"].as_str().unwrap().to_owned()
}

#[track_caller]
fn wait_for_label(porch: &Porch, object: &Object, identity: &str) {
    let label = Some(format!("reidd-{identity}"));
    wait_until("the label", || porch.frigate.sub_label(object) == label);
}

fn pass(porch: &Porch, object: Object) -> Object {
    let object = object.ended();
    porch.announce(&object, "end");
    porch.outcome(&object);
    object
}

#[test]
#[ignore = "needs mosquitto"]
fn a_label_is_written_only_if_asked_for_and_never_over_anothers() {
    let porch = Porch::new(17, "");
    let daemon = porch.start();
    let names = ["Ann", "reidd-fan"].map(|name| {
        let sub_label = Some(name.to_owned());
        pass(
            &porch,
            Object {
                sub_label,
                ..Object::new(name)
            },
        )
    });
    let stranger = pass(&porch, Object::new("stranger"));
    daemon.show("porch", "search", picture(1, 0));
    assert_eq!(porch.frigate.requests("sub_label"), 0);

    porch.frigate.state().only_a_viewer = true;
    porch.configure(ON, "", "");
    assert!(daemon.reload());
    wait_for_fault(&daemon, "the admin role");
    porch.frigate.state().only_a_viewer = false;
    wait_for_label(&porch, &stranger, &identity(&daemon, &stranger));
    wait_until_ready(&daemon);
    for object in names {
        assert_eq!(porch.frigate.sub_label(&object), object.sub_label);
    }
    assert_eq!(porch.frigate.requests("search"), 0);
}

#[test]
#[ignore = "needs mosquitto"]
fn a_label_follows_a_merge_and_goes_with_an_erasure() {
    let porch = Porch::new(17, "");
    porch.configure(
        ON,
        "",
        "matching: { min_probability: 0.9999, track_gap: 10m }",
    );
    let daemon = porch.start();
    let object = Object::new("caller");
    let show_earlier = |number: usize| {
        let query = format!("track=1&time={}", object.start - 12.0 + number as f64);
        daemon.upload("yard", &query, picture(0, 0)).ok()["identity"].clone()
    };
    let [_, _, earlier] = [0, 1, 2].map(show_earlier);
    let earlier = earlier.as_str().unwrap();
    pass(&porch, object.clone());
    let own = identity(&daemon, &object);
    assert_ne!(own, earlier);
    wait_for_label(&porch, &object, &own);

    porch.configure(
        ON,
        "",
        "matching: { min_probability: 0.05, track_gap: 10m }",
    );
    assert!(daemon.reload());
    (3..8).map(show_earlier).for_each(drop);
    porch.site.wait_for_events("identity.merged", 1);
    wait_for_label(&porch, &object, earlier);

    let forget = daemon.request(Method::DELETE, &format!("/v1/identities/{own}"));
    Reply::to(forget).unwrap().ok();
    wait_until("the label to go", || {
        porch.frigate.sub_label(&object).is_none()
    });
}

#[test]
#[ignore = "needs mosquitto"]
fn a_label_waits_for_frigate_to_end_the_event_even_over_a_restart() {
    let porch = Porch::new(18, ON);
    let daemon = porch.start();
    let object = Object::new("lingerer");
    porch.announce(&object, "new");
    wait_for_count(&daemon, "porch", "/accepted", 1);
    (daemon.upload("porch", &format!("track={}&end=true", object.id), b"")).ok();
    wait_until("a second look at the event", || {
        porch.frigate.requests(&object.id) >= 2
    });
    assert_eq!(porch.frigate.sub_label(&object), None);
    daemon.stop();

    porch.frigate.put(&object.clone().ended());
    let daemon = porch.start();
    wait_for_label(&porch, &object, &identity(&daemon, &object));
}

#[test]
#[ignore = "needs mosquitto"]
fn an_erasure_clears_more_than_a_page_of_labels() {
    let porch = Porch::new(17, ON);
    let daemon = porch.start();
    let id = daemon.show("porch", "regular", picture(0, 0));
    let objects = Vec::from_iter((0..250).map(|number| Object {
        sub_label: Some(format!("reidd-{id}")),
        ..Object::new(&format!("visit{number}")).ended()
    }));
    objects.iter().for_each(|object| porch.frigate.put(object));
    let forget = daemon.request(Method::DELETE, &format!("/v1/identities/{id}"));
    Reply::to(forget).unwrap().ok();
    wait_until("every label to go", || {
        (objects.iter()).all(|object| porch.frigate.sub_label(object).is_none())
    });
}
