//! A store of version 5, taken over by this release. The README of the fixture `state-5` says what is
//! in it.

use std::fs;

use reqwest::Method;
use serde_json::Value;

use crate::fixtures::{CONFIG, fixture};
use crate::harness::{Reply, Site, picture, read_log, wait_until};
use crate::probes::{assert_no_gap, files_in};

fn released() -> Value {
    serde_json::from_slice(&fs::read(fixture("state-5/released.json")).unwrap()).unwrap()
}

/// A site with the old store and log, and the store's model put back.
fn old_site() -> Site {
    let kept = "history: { keep: 36500d }\nreports: { retention: 36500d }\ntimezone: UTC";
    let site = Site::new(&format!("{CONFIG}{kept}"));
    site.write(
        "state/reidd.db",
        fs::read(fixture("state-5/reidd.db")).unwrap(),
    );
    for (path, bytes) in files_in(&fixture("state-5/events")) {
        let name = path.file_name().unwrap().display();
        site.write(&format!("state/events/{name}"), bytes);
    }
    let db = rusqlite::Connection::open(site.path("state/reidd.db")).unwrap();
    let model = fs::read(fixture("model/bundled-1.safetensors")).unwrap();
    db.execute("UPDATE model SET bytes = ?", [&model[..]])
        .unwrap();
    site
}

const ESTIMATES: [&str; 6] = [
    "people",
    "low",
    "high",
    "median_seconds",
    "mean_seconds",
    "p90_seconds",
];

/// Checks that a reply has all that the release gave. It may have more fields.
#[track_caller]
fn assert_has(now: &Value, old: &Value) {
    match old {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, old)| assert_has(&now[key], old)),
        Value::Array(items) => {
            assert_eq!(
                now.as_array().unwrap().len(),
                items.len(),
                "{now} was {old}"
            );
            (items.iter().enumerate()).for_each(|(place, old)| assert_has(&now[place], old));
        }
        _ => assert_eq!(now, old),
    }
}

#[test]
fn it_opens_with_its_identities_tags_history_totals_audit_and_events() {
    let (site, released) = (old_site(), released());
    assert_eq!(site.query::<u32>("PRAGMA user_version"), [5]);
    let lines = || site.query::<String>("SELECT line FROM events ORDER BY id");
    let (old_lines, identities) = (lines(), released["identities"].as_array().unwrap());

    for _ in 0..2 {
        let daemon = site.start();
        assert_eq!(daemon.status()["store"], released["store"]);
        for old in identities {
            let path = format!("/v1/identities/{}", old["id"].as_str().unwrap());
            assert_has(&daemon.get(&path).ok(), old);
        }
        for name in ["visitors", "dwell", "routes"] {
            let mut old = released[name].clone();
            let now = daemon.get(&format!("/v1/reports/{name}")).ok();
            // Five identities were still live, and today's weights estimate those.
            for key in ESTIMATES {
                if let Some(before) = old["total"].as_object_mut().unwrap().remove(key) {
                    let [before, after] =
                        [&before, &now["total"][key]].map(|figure| figure.as_f64().unwrap());
                    assert!(
                        (after - before).abs() <= f64::max(2.0, 0.15 * before),
                        "{now}"
                    );
                }
            }
            assert_has(&now, &old);
        }
        assert_has(&daemon.get("/v1/audit").ok()["entries"], &released["audit"]);
        assert_eq!(lines(), old_lines);
        daemon.stop();
    }

    let daemon = site.start();
    let search = daemon.request(Method::POST, "/v1/search?limit=100");
    let found: Value = search.body(picture(0, 0)).send().unwrap().json().unwrap();
    assert_eq!(found["matches"].as_array().unwrap().len(), identities.len());
    daemon.show("lobby", "new", picture(0, 0));
    daemon.stop();
    assert_no_gap(&site.events());
    assert!(site.events().len() > read_log(&fixture("state-5/events")).len());
}

#[test]
fn what_the_release_left_of_people_goes_and_a_new_erasure_reaches_its_totals() {
    let (site, released) = (old_site(), released());
    let names = |id: &Value| {
        site.events()
            .iter()
            .filter(|event| event["subject"] == *id)
            .count()
    };
    let looks = "SELECT sum(length(value)) FROM records WHERE hex(key) LIKE '04%'";
    let old_looks = site.query::<i64>(looks)[0];
    assert!(names(&released["erased"]) > 1);
    let daemon = site.start();
    assert_eq!(names(&released["erased"]), 1);
    wait_until("the looks to lose those who had expired", || {
        site.query::<i64>(looks)[0] < old_looks
    });

    for old in released["identities"].as_array().unwrap() {
        let path = format!("/v1/identities/{}", old["id"].as_str().unwrap());
        Reply::to(daemon.request(Method::DELETE, &path))
            .unwrap()
            .ok();
    }
    let rows = "SELECT count(*) FROM stays UNION ALL SELECT count(*) FROM moves";
    assert_eq!(site.query::<i64>(rows), [0, 0]);
    daemon.stop();
    let tracker_id = regex::bytes::Regex::new("tracker-").unwrap();
    for (path, bytes) in files_in(&site.path("state")) {
        assert!(!tracker_id.is_match(&bytes), "{}", path.display());
    }
}
