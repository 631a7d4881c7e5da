use super::*;

/// A small busy site, as `site/manifest.csv`.
fn entrance() -> Data {
    let data = Data(TempDir::new().unwrap());
    let options = ["--scenario", "entrance", "--people", "50"];
    harness::simulate(&data.path("site"), &options);
    data
}

#[test]
fn a_site_model_is_learnt_without_looking_at_the_labels() {
    let data = entrance();
    let found = data.json("adapt site/manifest.csv --out labelled");
    assert!((40.0..60.0).contains(&number(&found["people"])), "{found}");
    assert!(found["links"].as_array().unwrap().len() >= 2, "{found}");

    let manifest = data.read("site/manifest.csv").replacen("person", "note", 1);
    data.write("site/manifest.csv", manifest);
    assert_eq!(
        data.json("adapt site/manifest.csv --out m")["checksum"],
        found["checksum"]
    );

    data.json("simulate --scenario entrance --people 40 --duration 20m --seed 6 --out later");
    let score = &data.json("replay later/manifest.csv --model m --out result")["score"];
    assert!(number(&score["final"]["idf1"]) > 85.0, "{score}");
}

#[test]
fn too_little_footage_is_said_to_be_so_and_no_model_is_written() {
    let data = Data::new();
    data.assert_refused("adapt stream.csv --out m", 1, "too little to learn from");
    assert!(!data.path("m").exists());
}

#[test]
fn what_the_daemon_kept_serves_only_if_the_operator_opted_in() {
    let data = entrance();
    let feed = |id| {
        let path = data.path("site").join(id);
        let folder = format!("path: {path:?}, pattern: '{{track}}/{{time}}.jpg', start: backlog");
        format!("  - {{ id: {id}, folder: {{ {folder} }} }}\n")
    };
    let cameras = ["doors", "turnstiles", "concourse"].map(feed).concat();
    let site = harness::Site::new("cameras: [id: doors]\n");
    site.start().stop();
    let out = data.path("m");
    let adapt = ["adapt", "--out", out.to_str().unwrap(), "--json"];
    assert!(harness::complaint_of(site.run(&adapt), 1).contains("descriptors: { keep: true }"));

    let keep = "descriptors: { keep: true, retention: 36500d }\nevents: { retention: 36500d }";
    let site = harness::Site::new(&format!("{keep}\ncameras:\n{cameras}"));
    let daemon = site.start();
    site.wait_for_events("identity.expired", 40);
    daemon.stop();
    let found = harness::json_of(site.run(&adapt));
    assert!((40.0..60.0).contains(&number(&found["people"])), "{found}");
    assert_eq!(data.json("inspect m")["checksum"], found["checksum"]);
}

#[test]
fn a_labelled_stream_also_teaches_the_rule_and_the_transits() {
    let data = entrance();
    data.json("train site/manifest.csv --out m");
    let calibration = &data.json("inspect m")["calibration"];
    assert!(
        number(&calibration["rule"]["join"]["likeness"]) > 0.0,
        "{calibration}"
    );
    assert_eq!(calibration["transits"].as_array().unwrap().len(), 3);
}
