use std::collections::{BTreeMap, BTreeSet};

use clap::ValueEnum;

use super::*;

fn run(scenario: Scenario) -> Vec<SimulatedCrop> {
    scenario.plan(1).sightings().collect()
}

#[test]
fn every_scenario_is_in_capture_order_and_shows_all_its_people() {
    for &scenario in Scenario::value_variants() {
        let sightings = run(scenario);
        assert!(sightings.is_sorted_by_key(|sighting| sighting.time));
        let people: BTreeSet<_> = sightings.iter().map(|sighting| sighting.person).collect();
        assert_eq!(people.len() as u64, scenario.plan(1).people, "{scenario:?}");
    }
}

#[test]
fn a_track_is_one_person_and_ends_once() {
    for scenario in [Scenario::Entrance, Scenario::Broken, Scenario::Overlap] {
        let mut tracks = BTreeMap::<_, Vec<_>>::new();
        for sighting in run(scenario) {
            let key = (sighting.camera.clone(), sighting.track.clone().unwrap());
            tracks.entry(key).or_default().push(sighting);
        }
        for crops in tracks.values() {
            assert!(crops.iter().all(|crop| crop.person == crops[0].person));
            let first_end = crops.iter().position(|crop| crop.end);
            assert_eq!(first_end, Some(crops.len() - 1));
        }
    }
}

#[test]
fn the_seed_decides_the_pixels() {
    let first = |seed| Scenario::Office.plan(seed).sightings().next().unwrap();
    assert_eq!(first(1).jpeg(), first(1).jpeg());
    assert_ne!(first(1).jpeg(), first(2).jpeg());
}

#[test]
fn the_infrared_camera_loses_its_colour_half_way() {
    let grey = |sighting: &SimulatedCrop| sighting.picture().pixels().all(|p| p[0] == p[2]);
    let mut lifts = run(Scenario::Infrared);
    lifts.retain(|sighting| sighting.camera.as_str() == "lifts");
    assert!(!grey(&lifts[0]));
    assert!(grey(lifts.last().unwrap()));
}

#[test]
fn only_the_skewed_camera_differs_from_the_office() {
    let times = |scenario, camera: &str| -> Vec<i64> {
        let seen = run(scenario).into_iter();
        seen.filter(|sighting| sighting.camera.as_str() == camera)
            .map(|sighting| sighting.time.as_millis())
            .collect()
    };
    for (camera, skew) in [("lobby", 0), ("lifts", 20_000)] {
        let (office, skewed) = (
            times(Scenario::Office, camera),
            times(Scenario::Skewed, camera),
        );
        assert_eq!(office.len(), skewed.len());
        assert!((office.iter().zip(skewed)).all(|(a, b)| (b - a - skew).abs() <= 1));
    }
}

#[test]
fn both_cameras_of_the_shared_floor_see_people_at_once_and_all_over_it() {
    let crops = run(Scenario::Overlap);
    let on = |camera: &'static str| {
        crops
            .iter()
            .filter(move |crop| crop.camera.as_str() == camera)
    };
    assert!(on("lifts").all(|crop| crop.position.is_none()));
    for (camera, other) in [("lobby-east", "lobby-west"), ("lobby-west", "lobby-east")] {
        let is_on_both = |crop: &&SimulatedCrop| {
            let at_once = |seen: &SimulatedCrop| seen.time.seconds_since(crop.time).abs() < 0.4;
            on(other).any(|seen| seen.person == crop.person && at_once(seen))
        };
        let shared = Vec::from_iter(on(camera).filter(is_on_both));
        let share = shared.len() as f64 / on(camera).count() as f64;
        assert!((0.6..0.95).contains(&share), "{camera}: {share}");

        // Feet on one line would fix no homography, so one column of the frame has near and far ones.
        let boxes = shared.iter().map(|crop| crop.position.unwrap());
        let middle = boxes.filter(|position| (400..500).contains(&position.x));
        let feet = BTreeSet::from_iter(middle.map(|position| position.y + position.h as i32));
        assert!(
            feet.last().unwrap() - feet.first().unwrap() > 80,
            "{feet:?}"
        );
    }
}
