//! A track lasts as long as Frigate has its person in view.

use super::*;

#[test]
#[ignore = "needs mosquitto"]
fn two_who_look_alike_and_walk_together_are_two_people() {
    for (minor, announced) in [(16, true), (18, true), (14, false), (18, false)] {
        let porch = Porch::new(minor, "rescan: 200ms");
        let _daemon = porch.start();
        // Each is at its best in the same place, the second as it follows the first.
        let first = Object::new("first");
        let second = Object {
            id: format!("{}-second", first.start),
            frame_time: first.frame_time + 3.0,
            ..first.clone()
        };
        for (object, y) in [(&first, 0), (&second, 200)] {
            let object = Object {
                listed: !announced,
                ..object.clone().ended()
            };
            porch.frigate.put(&object);
            if announced {
                let mut end = object.message("end");
                end["after"]["box"] = json!([200, y, 248, y + 120]);
                porch.publish(&end);
            }
            assert_eq!(span(&porch.outcome(&object)), [object.start, object.last]);
        }
        let ended = porch.site.wait_for_events("track.ended", 2);
        assert_ne!(ended[0]["subject"], ended[1]["subject"]);
    }
}

#[test]
#[ignore = "needs mosquitto"]
fn a_transit_leaves_out_the_time_in_view() {
    let porch = Porch::new(17, "");
    let daemon = porch.start();
    let object = Object::new("leaver").ended();
    porch.announce(&object, "end");
    porch.outcome(&object);
    // With nothing learnt of the site yet, only the very same picture is sure to match.
    let query = format!(
        "track=1&end=true&box=100,30,48,120&time={}",
        object.last + 4.0
    );
    daemon
        .upload("yard", &query, &object.frame(image::ImageFormat::WebP))
        .ok();
    let matched = &porch.site.wait_for_events("identity.matched", 1)[0];
    assert_eq!(matched["data"]["previous"]["transit_seconds"], 4.0);
}

#[test]
#[ignore = "needs mosquitto"]
fn someone_who_stood_still_for_longer_than_retention_is_taken() {
    let porch = Porch::new(17, "");
    let daemon = porch.start();
    let object = Object::since("sitter", 2400);
    porch.announce(&object, "new");
    let object = Object {
        last: object.start + 2390.0,
        ..object.ended()
    };
    porch.announce(&object, "end");
    assert_eq!(span(&porch.outcome(&object)), [object.start, object.last]);
    assert_eq!(daemon.camera("porch")["refused"], json!({}));
}

#[test]
#[ignore = "needs mosquitto"]
fn a_track_outlasts_the_gap_with_no_better_frame_and_no_message() {
    let porch = Porch::new(18, "");
    porch.configure("", "", "matching: { track_gap: 3s }");
    let daemon = porch.start();
    let object = Object::since("waiter", 200);
    porch.announce(&object, "new");
    wait_for_count(&daemon, "porch", "/accepted", 1);
    // A later track that gets no sign of life shows that the gap has passed.
    daemon
        .upload("yard", "track=1", harness::picture(1, 0))
        .ok();
    let ended = porch.site.wait_for_events("track.ended", 1);
    assert_eq!(ended[0]["data"]["camera"], "yard");

    let later = |seconds: f64| Object {
        last: object.start + seconds,
        ..object.clone()
    };
    porch.announce(&later(70.0), "update");
    porch.announce(&later(130.0).ended(), "end");
    let track = porch.outcome(&object);
    assert_eq!(span(&track), [object.start, object.start + 130.0]);
    assert_eq!(track["crops"], 1);
}

#[test]
#[ignore = "needs mosquitto"]
fn people_with_one_best_frame_share_its_fetch_and_its_decoding() {
    let porch = Porch::new(17, "");
    let daemon = porch.start();
    // The first answers are 404s, by when every message has been heard.
    let first = Object {
        absences: 6,
        ..Object::new("a").ended()
    };
    let objects = ["a", "b", "c"].map(|name| Object {
        id: format!("{}-{name}", first.start),
        ..first.clone()
    });
    objects
        .iter()
        .for_each(|object| porch.announce(object, "end"));
    objects
        .iter()
        .for_each(|object| drop(porch.outcome(object)));
    assert_eq!(porch.frigate.requests("snapshot-clean.webp"), 4);
    assert_eq!(daemon.status()["stages"]["decode"]["count"], 1);
}
