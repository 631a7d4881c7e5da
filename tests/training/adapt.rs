use super::*;

/// A busy site. Its first 500 people are `site/manifest.csv`, and the rest `later/manifest.csv`.
/// Drawn figures leave the bundled model little to gain, so `weak` is a model to improve on.
fn entrance() -> Data {
    let data = Data::new();
    data.json("train set.csv --dimensions 8 --blend no --out weak");
    let options = "--scenario entrance --people 650 --duration 30m";
    let crops = harness::simulate(&data.path("all"), &Vec::from_iter(options.split(' ')));
    let manifest = data.read("all/manifest.csv");
    let (header, rows) = manifest.split_once('\n').unwrap();
    let mut parts = [0; 2].map(|_| format!("{header}\n"));
    for (crop, row) in crops.iter().zip(rows.lines()) {
        let later = crop.person.parse::<u32>().unwrap() > 500;
        let folder = if later { "later" } else { "site" };
        data.write(&format!("{folder}/{}", crop.path), &crop.jpeg);
        parts[usize::from(later)] += &format!("{row}\n");
    }
    data.write("site/manifest.csv", &parts[0]);
    data.write("later/manifest.csv", &parts[1]);
    data
}

/// Other people pass the same cameras later. A model must rank and link them better than `weak`.
#[track_caller]
fn assert_better_than_weak(data: &Data, model: &str) {
    let score = |name: &str| {
        let options = format!("later/manifest.csv --model {name}");
        let ranking = data.json(&format!("eval {options}"));
        let replay = data.json(&format!("replay {options} --out result-{model}"));
        [&ranking["map"], &replay["score"]["final"]["idf1"]].map(number)
    };
    let ([map, idf1], [weak_map, weak_idf1]) = (score(model), score("weak"));
    assert!(map > weak_map + 2.0, "mAP {map} against {weak_map}");
    assert!(idf1 > weak_idf1 + 1.0, "IDF1 {idf1} against {weak_idf1}");
}

fn a_site_model_is_learnt_without_looking_at_the_labels(data: &Data) {
    let found = data.json("adapt site/manifest.csv --model weak --out labelled");
    assert_eq!(found["verdict"]["better"], true, "{found}");
    assert!(found["links"].as_array().unwrap().len() >= 2, "{found}");

    let manifest = data.read("site/manifest.csv").replacen("person", "note", 1);
    data.write(
        "unlabelled/manifest.csv",
        manifest
            .replace('\n', "\n../site/")
            .trim_end_matches("../site/"),
    );
    let unlabelled = data.json("adapt unlabelled/manifest.csv --model weak --out adapted");
    assert_eq!(unlabelled["checksum"], found["checksum"]);
    assert_better_than_weak(data, "adapted");
}

fn a_model_that_is_no_better_is_left_out_of_the_file(data: &Data) {
    let found = data.json("adapt later/manifest.csv --out unchanged");
    assert_eq!(found["verdict"]["better"], false, "{found}");
    assert_eq!(
        data.json("inspect unchanged")["dimensions"],
        data.json("inspect")["dimensions"]
    );
}

fn what_the_daemon_kept_serves_only_if_the_operator_opted_in(data: &Data) {
    let feed = |id| {
        let path = data.path("site").join(id);
        let folder = format!("path: {path:?}, pattern: '{{track}}/{{time}}.jpg', start: backlog");
        format!("  - {{ id: {id}, folder: {{ {folder} }} }}\n")
    };
    let cameras = ["doors", "turnstiles", "concourse"].map(feed).concat();
    let site = harness::Site::new("cameras: [id: doors]\n");
    site.start().stop();
    let out = data.path("kept");
    let adapt = ["adapt", "--out", out.to_str().unwrap(), "--json"];
    assert!(harness::complaint_of(site.run(&adapt), 1).contains("descriptors: { keep: true }"));

    let keep = "descriptors: { keep: true, retention: 36500d }\nevents: { retention: 36500d }";
    let site = harness::Site::new(&format!(
        "{keep}\nmodel: {:?}\ncameras:\n{cameras}",
        data.path("weak")
    ));
    let daemon = site.start();
    let crops = data.read("site/manifest.csv").lines().count() as f64 - 1.0;
    harness::wait_until("every crop is read", || {
        let accepted =
            ["doors", "turnstiles", "concourse"].map(|id| number(&daemon.camera(id)["accepted"]));
        accepted.iter().sum::<f64>() == crops
    });
    daemon.stop();
    let found = harness::json_of(site.run(&adapt));
    assert_eq!(data.json("inspect kept")["checksum"], found["checksum"]);
    assert_better_than_weak(data, "kept");
}

fn a_labelled_stream_also_teaches_the_transits(data: &Data) {
    data.json("train site/manifest.csv --out trained");
    let calibration = &data.json("inspect trained")["calibration"];
    assert_eq!(calibration["transits"].as_array().unwrap().len(), 3);
    assert_better_than_weak(data, "trained");
}

/// They share one site, which is slow to draw.
#[test]
fn models_of_a_site() {
    let data = &entrance();
    a_site_model_is_learnt_without_looking_at_the_labels(data);
    a_model_that_is_no_better_is_left_out_of_the_file(data);
    what_the_daemon_kept_serves_only_if_the_operator_opted_in(data);
    a_labelled_stream_also_teaches_the_transits(data);
}

#[test]
fn too_little_footage_is_said_to_be_so_and_no_model_is_written() {
    let data = Data::new();
    data.assert_refused("adapt stream.csv --out m", 1, "too little to learn from");
    assert!(!data.path("m").exists());
}
