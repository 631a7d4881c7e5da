//! A camera that sees people from the waist up.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use image::DynamicImage;
use image::imageops::FilterType;
use reidd::{Crop, Flag, Model};
use serde_json::Value;

use crate::harness::{Site, json_of, reidd, simulate};

fn upper_half(picture: &DynamicImage) -> DynamicImage {
    picture.crop_imm(0, 0, picture.width(), picture.height() / 2)
}

/// A replay's summary, and how many of a camera's identities were also seen elsewhere.
fn replay(site: &Site, camera: &str) -> (Value, usize) {
    let mut command = reidd();
    command.args(["replay", "site/manifest.csv", "--out", "out", "--json"]);
    let summary = json_of(command.current_dir(site.path("")).output().unwrap());
    let mut cameras = BTreeMap::<_, BTreeSet<_>>::new();
    let assignments = csv::Reader::from_path(site.path("out/assignments.csv")).unwrap();
    for line in assignments.into_records().map(Result::unwrap) {
        let seen_on = cameras.entry(line[3].to_owned()).or_default();
        seen_on.insert(line[1].to_owned());
    }
    let is_linked = |seen_on: &&BTreeSet<String>| seen_on.contains(camera) && seen_on.len() > 1;
    (summary, cameras.values().filter(is_linked).count())
}

#[test]
fn its_people_are_still_linked_and_a_replay_names_the_cause() {
    let site = Site::new("");
    let crops = simulate(&site.path("site"), &["--scenario", "entrance"]);
    let (_, intact) = replay(&site, "doors");
    for crop in crops.iter().filter(|crop| crop.camera == "doors") {
        let half = upper_half(&image::load_from_memory(&crop.jpeg).unwrap());
        half.save(site.path("site").join(&crop.path)).unwrap();
    }
    let (summary, cut) = replay(&site, "doors");
    assert!(intact > 0 && 2 * cut >= intact, "{cut} of {intact}");
    for camera in summary["quality"]["cameras"].as_array().unwrap() {
        let is_named = camera["notice"]["cause"] == "partial_bodies";
        assert_eq!(is_named, camera["id"] == "doors", "{camera}");
    }
}

/// PRID 2011's 200 people, as one of its two cameras saw them.
fn prid(camera: &str) -> Vec<DynamicImage> {
    let data = std::env::var_os("REIDD_DATA").expect("REIDD_DATA is not set");
    let file = |person| Path::new(&data).join(format!("prid/{person:04}_{camera}.png"));
    Vec::from_iter((1..=200).map(|person| image::open(file(person)).unwrap()))
}

fn crop_of(picture: &DynamicImage) -> Crop {
    Crop::from_rgb(
        picture.width(),
        picture.height(),
        picture.to_rgb8().into_raw(),
    )
}

fn resized(picture: &DynamicImage, width: u32) -> DynamicImage {
    picture.resize_exact(width, 128, FilterType::Triangle)
}

/// At this width no crop is flagged for its shape alone.
fn is_taken_for_upper_body(picture: &DynamicImage) -> bool {
    crop_of(&resized(picture, 100)).quality().has(Flag::CutOff)
}

#[test]
#[ignore = "needs PRID 2011 in REIDD_DATA"]
fn real_upper_bodies_are_recognised() {
    let people = [prid("a"), prid("b")].concat();
    let halves = people.iter().map(upper_half);
    let recognised = halves.filter(is_taken_for_upper_body).count();
    assert!(recognised >= 360, "{recognised} of 400");
}

#[test]
#[ignore = "needs PRID 2011 in REIDD_DATA"]
fn whole_people_in_wide_crops_are_mostly_left_alone() {
    let people = [prid("a"), prid("b")].concat();
    let mistaken = people
        .iter()
        .filter(|person| is_taken_for_upper_body(person))
        .count();
    assert!(mistaken <= 80, "{mistaken} of 400");
}

/// Embeddings less their mean, which takes off their camera's light, at unit length.
fn centred(pictures: impl Iterator<Item = DynamicImage>) -> Vec<Vec<f32>> {
    let embed = |picture| {
        Model::bundled()
            .embed(&crop_of(&picture))
            .as_slice()
            .to_vec()
    };
    let mut rows = Vec::from_iter(pictures.map(embed));
    for column in 0..rows[0].len() {
        let mean = rows.iter().map(|row| row[column]).sum::<f32>() / rows.len() as f32;
        rows.iter_mut().for_each(|row| row[column] -= mean);
    }
    for row in &mut rows {
        let length = dot(row, row).sqrt();
        row.iter_mut().for_each(|value| *value /= length);
    }
    rows
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
#[ignore = "needs PRID 2011 in REIDD_DATA"]
fn real_upper_bodies_find_their_person_half_as_often_as_whole_people_do() {
    let (gallery, people) = (centred(prid("a").into_iter()), prid("b"));
    let in_top_ten = |probes: Vec<Vec<f32>>| {
        let is_found = |(probe, own): &(&Vec<f32>, &Vec<f32>)| {
            let nearer = gallery
                .iter()
                .filter(|other| dot(probe, other) > dot(probe, own));
            nearer.count() < 10
        };
        probes.iter().zip(&gallery).filter(is_found).count()
    };
    let whole = in_top_ten(centred(people.iter().cloned()));
    let halves = in_top_ten(centred(people.iter().map(upper_half)));
    let stretch = |person| resized(&upper_half(person), 64);
    let stretched = in_top_ten(centred(people.iter().map(stretch)));
    assert!(
        2 * halves >= whole && halves > stretched,
        "{whole}, {halves}, {stretched}"
    );
}
