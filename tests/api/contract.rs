//! Holds real replies, events and configurations to the generated schemas, and the manual to both.

use std::collections::BTreeSet;
use std::fs;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Reply, picture};
use crate::{list, office, populate, repository, text};

#[track_caller]
fn hold(schema: &Value, instance: &Value) {
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .build(schema)
        .unwrap();
    let errors = Vec::from_iter(
        validator
            .iter_errors(instance)
            .map(|error| error.to_string()),
    );
    assert!(errors.is_empty(), "{errors:?} in {instance}");
}

#[test]
fn every_operation_answers_as_the_document_says() {
    let (_site, daemon) =
        office("thumbnails: true\nlinks: [{from: lobby, to: lifts, min: 0s, max: 1m}]");
    let joined = daemon.show("lobby", "0", picture(9, 0));
    let duplicate = daemon.show("lobby", "1", picture(8, 0));
    populate(&daemon, 12);
    let document = daemon.get("/v1/openapi.json").ok();
    let manual = fs::read_to_string(repository("docs/reference/http.md")).unwrap();
    // Its export puts an entry in the audit record before that is read.
    daemon
        .get(&format!(
            "/v1/identities/{}/export",
            daemon.show("lobby", "x", picture(0, 0))
        ))
        .ok();
    let made = daemon.request(Method::POST, &format!("/v1/identities/{joined}/merge"));
    let made = Reply::to(made.json(&json!({ "from": duplicate })))
        .unwrap()
        .ok();
    for (template, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let method = method.to_uppercase();
            assert!(
                manual.contains(&format!("`{method} {template}`")),
                "{method} {template}"
            );
            let parameters = operation["parameters"].to_string();
            assert!(!parameters.contains("null"), "{parameters}");
            let track = &daemon.get("/v1/tracks").ok()["tracks"][0];
            let path = (template.replace("cameras/{id}", "cameras/lobby"))
                .replace("{id}", text(&track["identity"]))
                .replace("{track}", "0")
                .replace("{tag}", "staff")
                .replace("{correction}", text(&made["correction"]))
                .replace("{key}", text(&track["track_key"]));
            let call = |origin: &str| {
                let request = daemon
                    .request(method.parse().unwrap(), &path)
                    .header("origin", origin);
                let merge = json!({ "from": track["identity"] }).to_string();
                let body = if template.ends_with("merge") {
                    merge.as_bytes()
                } else if template.ends_with("move") {
                    br#"{"identity": null}"#
                } else if template.ends_with("frames") {
                    br#"{"people": [{"track": 0, "box": [1, 2, 30, 80]}, {}]}"#
                } else if operation["requestBody"].is_object() {
                    picture(0, 0)
                } else {
                    b""
                };
                Reply::to(request.body(body.to_vec())).unwrap()
            };
            for (reply, response) in [(call(&daemon.url), "200"), (call("null"), "default")] {
                // Nothing has been learnt here, so there is no model to go back to or to pin.
                let too_early = path.starts_with("/v1/learning/") && reply.status == 409;
                // Only `reidd open` has footage.
                let is_live = reply.status == 404 && reply.body["reason"] == "no_footage";
                let response = if too_early || is_live {
                    "default"
                } else {
                    response
                };
                assert_eq!(reply.status == 200, response == "200", "{path}: {reply:?}");
                let media = reply.headers["content-type"]
                    .to_str()
                    .unwrap()
                    .split(';')
                    .next()
                    .unwrap();
                let schema = &operation["responses"][response]["content"][media]["schema"];
                assert!(!schema.is_null(), "{path} answers with {media}");
                if media.ends_with("json") {
                    hold(
                        &json!({ "allOf": [schema], "components": document["components"] }),
                        &reply.body,
                    );
                }
            }
        }
    }
}

#[test]
fn events_fit_their_schema() {
    let site = crate::harness::Site::new(
        "cameras: [{id: lobby, silent_after: 1s}, {id: lifts}, {id: corridor}, {id: canteen}]\ngallery: {max_identities: 6}",
    );
    let daemon = site.start();
    site.wait_for_events("camera.silent", 1);
    populate(&daemon, 30);
    let path = format!(
        "/v1/identities/{}",
        daemon.show("lobby", "x", picture(0, 0))
    );
    Reply::to(daemon.request(Method::DELETE, &path))
        .unwrap()
        .ok();
    let schema = daemon.get("/v1/schemas/event.json").ok();
    let page = daemon.get("/v1/events?limit=1000").ok();
    let events = list(&page["events"]);
    events.iter().for_each(|event| hold(&schema, event));

    let types = BTreeSet::from_iter(events.iter().map(|event| &text(&event["type"])[6..]));
    for kind in [
        "identity.created",
        "identity.expired",
        "identity.erased",
        "track.ended",
        "camera.resumed",
        "redacted",
    ] {
        assert!(types.contains(kind), "{kind}");
    }
    let mut broken = crate::harness::of_type(events, "identity.created")[0].clone();
    broken["data"]["probability"] = json!(2);
    assert!(!jsonschema::is_valid(&schema, &broken));

    let manual = fs::read_to_string(repository("docs/reference/events.md")).unwrap();
    let examples = manual
        .split("```")
        .filter_map(|block| block.strip_prefix("json"));
    let examples = examples.map(|block| serde_json::from_str::<Value>(block).unwrap());
    let examples = Vec::from_iter(examples.filter(|example| example["type"].is_string()));
    examples.iter().for_each(|example| hold(&schema, example));
    let cut = crate::harness::of_type(&examples, "track.ended")[0];
    for key in ["reason", "next"] {
        let mut broken = cut.clone();
        broken["data"][key] = json!("bored");
        assert!(!jsonschema::is_valid(&schema, &broken), "{key}");
    }
}

#[test]
fn the_shipped_configurations_fit_their_schema() {
    let (_site, daemon) = office("");
    let schema = daemon.get("/v1/schemas/config.json").ok();
    let files = Vec::from_iter(fs::read_dir(repository("config")).unwrap());
    assert!(files.len() >= 2);
    for file in files {
        let yaml = fs::read_to_string(file.unwrap().path()).unwrap();
        let mut yaml: serde_yaml::Value = serde_yaml::from_str(&yaml).unwrap();
        yaml.apply_merge().unwrap();
        hold(&schema, &json!(yaml));
    }
    let misspelt = json!({ "state_dir": "s", "cameras": [{ "id": "a" }], "galery": {} });
    assert!(!jsonschema::is_valid(&schema, &misspelt));
}

fn metric_names(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with("reidd_")).collect()
}

#[test]
fn metrics_count_and_are_those_of_the_manual_and_the_alerts() {
    let (_site, daemon) = office("");
    daemon.show("lobby", "1", picture(0, 0));
    daemon.upload("lifts", "", b"text");
    let page = daemon.metrics();
    let value = |series: &str| {
        let rest = page.lines().find_map(|line| line.strip_prefix(series));
        rest.map(|value| value.trim().parse::<f64>().unwrap())
    };
    for series in [
        r#"reidd_crops_total{camera="lobby",outcome="accepted"}"#,
        r#"reidd_crops_refused_total{camera="lifts",reason="not_an_image"}"#,
        r#"reidd_events_total{type="reidd.identity.created"}"#,
        "reidd_gallery_identities ",
        "reidd_ready ",
    ] {
        assert_eq!(value(series), Some(1.0), "{series} in {page}");
    }
    let read = |path| fs::read_to_string(repository(path)).unwrap();
    assert_eq!(
        metric_names(&page),
        metric_names(&read("docs/how-to/monitoring.md"))
    );
    for example in ["examples/alerts.yaml", "examples/grafana.json"] {
        assert!(
            metric_names(&read(example)).is_subset(&metric_names(&page)),
            "{example}"
        );
    }
}
