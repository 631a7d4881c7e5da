//! `reidd replay --embeddings`.

use ndarray::Array2;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::harness::{Site, complaint_of, json_of};
use crate::run;

const LENGTH: usize = 48;

fn random(seed: usize) -> impl Iterator<Item = f32> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed as u64);
    (0..LENGTH).map(move |_| rng.random_range(-1.0..1.0))
}

/// Twelve people each pass two cameras, with four crops on each. The manifest lists them by person,
/// not by time, and no picture exists.
fn recording() -> (Site, Array2<f32>) {
    let site = Site::new("cameras: [{ id: a }]\nmodel: vectors");
    json_of(run(
        &site,
        &format!("import --vectors {LENGTH} --name tracker --out vectors"),
    ));
    let (mut manifest, mut values) = ("path,camera,time,track,person\n".to_owned(), Vec::new());
    for row in 0..96 {
        let (person, camera) = (row / 8, row / 4 % 2);
        let time = 1_700_000_000 + 10 * person + 45 * camera + row % 4;
        manifest += &format!("{row}.jpg,{camera},{time},{person},{person}\n");
        values.extend(
            random(person)
                .zip(random(100 + row))
                .map(|(own, noise)| own + 0.4 * noise),
        );
    }
    site.write("manifest.csv", manifest);
    (site, Array2::from_shape_vec((96, LENGTH), values).unwrap())
}

fn replay(site: &Site) -> std::process::Output {
    run(
        site,
        "replay manifest.csv --model vectors --embeddings rows.npy --out out",
    )
}

#[test]
fn each_row_of_the_file_stands_for_its_line_at_any_scale_or_precision() {
    let (site, rows) = recording();
    ndarray_npy::write_npy(site.path("rows.npy"), &rows).unwrap();
    let narrow = json_of(replay(&site));
    assert_eq!(
        (&narrow["identities"], &narrow["score"]["final"]["idf1"]),
        (&12.into(), &100.0.into())
    );
    ndarray_npy::write_npy(
        site.path("rows.npy"),
        &rows.mapv(|value| f64::from(value) * 1e30),
    )
    .unwrap();
    assert_eq!(json_of(replay(&site))["score"], narrow["score"]);
}

#[test]
fn a_bad_vector_is_refused_with_its_reason_and_spoils_no_other() {
    let (site, mut rows) = recording();
    rows[(1, 5)] = f32::NAN;
    rows[(10, 0)] = f32::INFINITY;
    rows.row_mut(20).fill(0.0);
    ndarray_npy::write_npy(site.path("rows.npy"), &rows).unwrap();
    let report = json_of(replay(&site));
    assert_eq!(
        report["refused"],
        json!({ "embedding_not_finite": 2, "embedding_zero": 1 })
    );
    assert_eq!(report["identities"], 12);
}

#[test]
fn a_file_that_does_not_fit_says_how() {
    let (site, _) = recording();
    for (shape, cause) in [
        ((95, LENGTH), "95 rows, and the manifest 96"),
        ((96, 32), "32 values, and the model takes 48"),
    ] {
        ndarray_npy::write_npy(site.path("rows.npy"), &Array2::<f32>::ones(shape)).unwrap();
        let complaint = complaint_of(replay(&site), 1);
        assert!(complaint.contains(cause), "{complaint}");
    }
    let bundled = run(&site, "replay manifest.csv --embeddings rows.npy --out out");
    assert!(complaint_of(bundled, 1).contains("reidd import --vectors"));
    site.write("rows.npy", "0.1,0.2\n");
    assert!(complaint_of(replay(&site), 1).contains("NumPy array"));
}

#[test]
fn a_picture_is_refused_by_a_model_of_vectors() {
    let (site, _) = recording();
    let daemon = site.start();
    let reply = daemon.upload("a", "track=1", crate::harness::picture(0, 0));
    assert_eq!(reply.status, 422, "{reply:?}");
    assert_eq!(
        daemon.camera("a")["refused"],
        json!({ "needs_embedding": 1 })
    );
}

#[test]
fn frames_bring_embeddings_and_thumbnails_and_search_takes_a_vector_or_a_track() {
    let (site, _) = recording();
    site.configure("cameras: [{ id: a }]\nmodel: vectors\nthumbnails: true");
    let daemon = site.start();
    let look = |person| Vec::from_iter(random(person));
    let frame = json!({ "ended": [0, 1], "people": [
        { "track": 0, "embedding": look(0), "box": [0, 0, 48, 128] },
        { "track": 1, "embedding": look(1) },
        { "track": 2, "embedding": [1, 2] },
    ]});
    let people = &daemon
        .frame("a", &frame, &[("image", &crate::harness::line_up(1))])
        .ok()["people"];
    assert_eq!(people[2]["refused"], "embedding_length");
    let key = |person: usize| people[person]["track_key"].as_str().unwrap();
    let thumbnail = |person| {
        daemon
            .get(&format!("/v1/tracks/{}/thumbnail", key(person)))
            .status
    };
    assert_eq!([thumbnail(0), thumbnail(1)], [200, 404]);

    let search = |query: &str, body: String| {
        let request = daemon.request(reqwest::Method::POST, &format!("/v1/search?{query}"));
        crate::harness::Reply::to(request.body(body)).unwrap()
    };
    for person in 0..2 {
        let by_vector = search("", json!({ "embedding": look(person) }).to_string());
        let by_track = search(&format!("track_key={}", key(person)), String::new());
        for found in [by_vector.ok(), by_track.ok()] {
            assert_eq!(
                found["matches"][0]["identity"]["id"],
                people[person]["identity"]
            );
        }
    }
    assert_eq!(
        search("track_key=99", String::new()).body["reason"],
        "unknown_track"
    );
    assert_eq!(
        search("", json!({ "embedding": [1] }).to_string()).status,
        422
    );
}
