//! Cameras that look at one floor.

use super::*;
use crate::domain::{BoundingBox, EndReason};
use crate::identity::gallery::MAX_PARTNERS;

const STEP: f64 = 0.25;
/// Each camera's bearing from the middle of the floor, in radians.
const BEARINGS: [f64; 2] = [0.3, 2.1];

/// Where someone is, in metres from the middle of the floor. Everyone wanders differently.
fn wander(person: u64, seconds: f64) -> [f64; 2] {
    let mut rng = ChaCha8Rng::seed_from_u64(person);
    [0.33, 0.23].map(|rate| {
        let (rate, phase) = (
            rate * rng.random_range(0.7..1.3),
            rng.random_range(0.0..6.3),
        );
        3.0 * f64::sin(rate * seconds + phase)
    })
}

/// Their box, from a level camera 3 metres up and 8 metres from the middle.
fn boxed(bearing: f64, [x, y]: [f64; 2]) -> BoundingBox {
    let (sin, cos) = bearing.sin_cos();
    let scale = 800.0 / (8.0 + x * cos + y * sin);
    let (middle, feet) = (640.0 + scale * (x * sin - y * cos), 100.0 + scale * 3.0);
    BoundingBox::from_sides([
        middle - 0.3 * scale,
        feet - 1.7 * scale,
        0.6 * scale,
        1.7 * scale,
    ])
    .unwrap()
}

/// One person's crop on camera `a` (side 0) or `b`, under a track id that is their number.
fn sighting(side: usize, person: u64, seconds: f64) -> Observation {
    let mut crop = crop(["a", "b"][side], &person.to_string(), person, seconds);
    crop.position = Some(boxed(BEARINGS[side], wander(person, seconds)));
    // Appearance says nothing across the cameras.
    blend(&mut crop, 100 + person, side as f32);
    crop
}

/// Each person's latest track on each camera.
type Keys = BTreeMap<(usize, u64), TrackKey>;

/// Four people wander before both cameras. `change` may alter a crop, or leave it out.
fn film(
    site: &mut Site,
    seconds: std::ops::Range<u32>,
    change: impl Fn(usize, u64, f64, Observation) -> Option<Observation>,
) -> Keys {
    let mut keys = Keys::new();
    for frame in 4 * seconds.start..4 * seconds.end {
        let now = STEP * f64::from(frame);
        site.tick(now);
        for (side, person) in [0, 1]
            .into_iter()
            .flat_map(|side| (0..4).map(move |person| (side, person)))
        {
            if let Some(crop) = change(side, person, now, sighting(side, person, now)) {
                let receipt = site.act(|matcher| matcher.observe(crop).unwrap());
                keys.insert((side, person), receipt.track_key);
            }
        }
    }
    keys
}

fn plain(_: usize, _: u64, _: f64, crop: Observation) -> Option<Observation> {
    Some(crop)
}

#[track_caller]
fn assert_each_is_one(site: &Site, keys: &Keys) {
    for (&(_, a), &first) in keys {
        for (&(_, b), &second) in keys {
            assert_eq!(site.same(first, second), a == b, "{a} and {b}");
        }
    }
}

fn mapped_site() -> (Site, Keys) {
    let mut site = Site::default();
    let keys = film(&mut site, 0..30, plain);
    assert_eq!(site.matcher.overlaps().len(), 1);
    (site, keys)
}

#[test]
fn a_map_is_learnt_within_half_a_minute_and_corrects_earlier_decisions() {
    let mut site = Site::default();
    let early = film(&mut site, 0..4, plain);
    assert!(!site.same(early[&(0, 1)], early[&(1, 1)]));
    film(&mut site, 4..30, plain);
    let [overlap] = &site.matcher.overlaps()[..] else {
        panic!("no map")
    };
    assert_eq!(overlap.cameras, [camera("a"), camera("b")]);
    assert_eq!((overlap.error, overlap.clock_offset_seconds), (0.02, 0.0));
    assert_each_is_one(&site, &early);
}

#[test]
fn links_by_geometry_are_sure_enough_to_learn_from() {
    let (mut site, _) = mapped_site();
    site.tick(200.0);
    let reviews = site.matcher.take_reviews();
    assert_eq!(reviews.len(), 8);
    assert!(
        reviews
            .iter()
            .all(|review| review.crosses_cameras && review.link > Some(0.9)),
        "{reviews:?}"
    );
}

#[test]
fn a_difference_between_the_clocks_is_found_and_allowed_for() {
    for offset in [-2.8_f32, 1.5] {
        let mut site = Site::default();
        let keys = film(&mut site, 0..40, |side, _, _, mut crop| {
            crop.time = crop.time.shifted(side as f32 * offset);
            Some(crop)
        });
        let found = site.matcher.overlaps()[0].clock_offset_seconds;
        assert!((found - f64::from(offset)).abs() <= 0.11, "{found}");
        assert_each_is_one(&site, &keys);
    }
}

#[test]
fn cameras_that_see_different_people_get_no_map() {
    for others in [10, 20, 30] {
        let mut site = Site::default();
        for minute in 0..3 {
            film(
                &mut site,
                60 * minute..60 * (minute + 1),
                |side, person, now, _| Some(sighting(side, person + others * side as u64, now)),
            );
            assert_eq!(site.matcher.overlaps(), []);
        }
    }
}

#[test]
fn a_knocked_camera_loses_its_map_and_learns_another() {
    let (mut site, before) = mapped_site();
    film(&mut site, 30..50, plain);
    let turned = |side: usize, person: u64, now: f64, mut crop: Observation| {
        crop.position = Some(boxed(BEARINGS[side] + side as f64, wander(person, now)));
        crop.track = format!("new-{person}").parse().ok();
        Some(crop)
    };
    let after = film(&mut site, 50..90, turned);
    assert_eq!(site.matcher.overlaps()[0].error, 0.02);
    site.act(Matcher::end_all_tracks);
    assert_each_is_one(&site, &before);
    assert_each_is_one(&site, &after);
}

#[test]
fn a_camera_that_is_turned_away_loses_its_map_but_one_that_is_off_keeps_it() {
    let (mut site, _) = mapped_site();
    film(&mut site, 30..200, |side, _, _, crop| {
        (side == 0).then_some(crop)
    });
    film(&mut site, 200..210, plain);
    assert_eq!(site.matcher.overlaps().len(), 1);
    film(&mut site, 210..270, |side, person, now, _| {
        Some(sighting(side, person + 10 * side as u64, now))
    });
    assert_eq!(site.matcher.overlaps(), []);
}

#[test]
fn twins_in_two_places_at_once_are_two_people() {
    let (mut site, _) = mapped_site();
    let keys = film(&mut site, 30..45, |side, person, now, crop| match person {
        0 => {
            let twin = sighting(side, 7 + side as u64, now);
            let embedding = sighting(0, 7, now).embedding;
            Some(Observation { embedding, ..twin })
        }
        _ => Some(crop),
    });
    site.act(Matcher::end_all_tracks);
    assert!(!site.same(keys[&(0, 0)], keys[&(1, 0)]));
}

#[test]
fn someone_hidden_on_one_camera_keeps_their_identity_by_the_other() {
    let (mut site, before) = mapped_site();
    let after = film(&mut site, 30..50, |side, person, now, mut crop| {
        if (side, person) == (0, 2) {
            crop.track = "again".parse().ok();
            blend(&mut crop, 55, 1.0);
            return (now > 40.0).then_some(crop);
        }
        Some(crop)
    });
    assert_ne!(before[&(0, 2)], after[&(0, 2)]);
    assert!(site.same(before[&(0, 2)], after[&(0, 2)]));
    assert_eq!(site.first_decision(after[&(0, 2)]).from, None);
}

#[test]
fn a_switch_between_people_who_look_alike_is_cut() {
    let alike = |side: usize, person: u64, now: f64, mut crop: Observation| {
        if side == 0 && person < 2 {
            crop.embedding = sighting(0, 0, now + 0.01 * person as f64).embedding;
            crop.track = (person ^ u64::from(now > 40.0)).to_string().parse().ok();
        }
        Some(crop)
    };
    let mut site = Site::default();
    let before = film(&mut site, 0..40, alike);
    let after = film(&mut site, 40..55, alike);
    site.act(Matcher::end_all_tracks);
    let is_cut = |key| {
        let mut events = site.events.iter();
        events.any(|event| matches!(&event.kind, EventKind::TrackEnded(event) if event.track_key == key && event.reason == Some(EndReason::Switched)))
    };
    assert!(is_cut(before[&(0, 0)]) && is_cut(before[&(0, 1)]));
    assert_each_is_one(&site, &after);
    assert!(site.same(before[&(0, 0)], after[&(0, 0)]));
}

#[test]
fn a_head_seen_for_a_moment_joins_its_person_and_is_left_out_of_their_look() {
    let (mut site, before) = mapped_site();
    let after = film(&mut site, 30..40, |side, person, now, mut crop| {
        if (side, person) == (0, 3) {
            let whole = crop.position?;
            crop.position = Some(BoundingBox {
                h: whole.h / 3,
                ..whole
            });
            crop.track = "head".parse().ok();
            blend(&mut crop, 55, 1.0);
            return (33.0..34.5).contains(&now).then_some(crop);
        }
        Some(crop)
    });
    assert!(site.same(before[&(0, 3)], after[&(0, 3)]));
    let gallery = site.matcher.gallery();
    let weight = |key| gallery[gallery.track_by_key[&key]].weight();
    assert!(weight(after[&(0, 3)]) < 0.1 && weight(before[&(0, 3)]) > 0.9);
}

#[test]
fn a_restart_keeps_the_map_and_changes_no_decision() {
    let broken = |side: usize, person: u64, now: f64, mut crop: Observation| {
        let piece = (now as u64 + 3 * person + 5 * side as u64) / 11;
        crop.track = format!("{person}-{piece}").parse().ok();
        crop.position = crop.position.map(|position| BoundingBox {
            x: position.x + 200 * i32::from(side == 1 && now > 50.0),
            ..position
        });
        Some(crop)
    };
    let (mut restarted, mut unbroken) = (Site::default(), Site::default());
    for second in (0..130).step_by(5) {
        film(&mut restarted, second..second + 5, broken);
        restarted.restart();
        film(&mut unbroken, second..second + 5, broken);
        assert_eq!(restarted.matcher.overlaps(), unbroken.matcher.overlaps());
    }
    assert_eq!(restarted.matcher.overlaps().len(), 1);
    assert_eq!(restarted.events, unbroken.events);
}

#[test]
fn a_map_outlives_its_people_but_not_a_move_to_another_zone() {
    let (mut site, _) = mapped_site();
    let with_trails = site.records.len();
    site.tick(4000.0);
    site.restart();
    assert_eq!((site.matcher.len(), site.matcher.overlaps().len()), (0, 1));
    // Four identities, and a track and a trail for each on each camera.
    assert!(site.records.len() <= with_trails - 20 + 2);
    let cameras = vec![zoned("a", "shop"), zoned("b", "yard")];
    site.act(|matcher| {
        matcher.reconfigure(Settings {
            cameras,
            ..Settings::default()
        })
    });
    site.restart();
    assert_eq!(site.matcher.overlaps(), []);
}

#[test]
fn with_no_positions_being_on_two_cameras_at_once_becomes_normal() {
    // Someone passes each camera every `period` seconds, and stays for 20. Each gives one snapshot.
    let is_normal = |period: f64, other_person: u64| {
        let mut site = Site::default();
        for person in 0..60 {
            let start = period * person as f64;
            for (on, shown) in [("a", person), ("b", person + other_person)] {
                let mut snapshot = crop(on, &person.to_string(), shown, start + 20.0);
                (snapshot.first_seen, snapshot.end) = (Some(at(start)), true);
                site.show(snapshot);
            }
        }
        let mut overlaps = site.matcher.gallery().overlaps.values();
        overlaps.any(|overlap| overlap.sees_people_at_once())
    };
    assert!(is_normal(200.0, 0) && is_normal(10.0, 0));
    assert!(!is_normal(10.0, 1000));
}

#[test]
fn in_a_large_zone_each_camera_has_few_partners_and_the_true_one_is_found() {
    let mut site = Site::default();
    for frame in 0..120 {
        let now = 0.5 * f64::from(frame);
        site.matcher.tick(at(now));
        for (number, person) in
            (0..40).flat_map(|number| (0..3).map(move |person| (number, person)))
        {
            // The first two cameras see the same people, and each of the others its own.
            let person = person + 3 * number.max(1);
            let track = format!("{person}-{}", (frame as u64 + 7 * person) / 20);
            let mut crop = crop(&format!("c{number}"), &track, person, now);
            crop.position = Some(boxed(number as f64, wander(person, now)));
            site.matcher.observe(crop).unwrap();
        }
    }
    let found = Vec::from_iter(
        site.matcher
            .overlaps()
            .into_iter()
            .map(|overlap| overlap.cameras),
    );
    assert_eq!(found, [[camera("c0"), camera("c1")]]);
    let cameras = site.matcher.gallery().cameras.iter();
    assert_eq!(
        cameras.map(|camera| camera.partners.len()).max(),
        Some(MAX_PARTNERS)
    );
}
