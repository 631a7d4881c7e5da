//! Tracks as real trackers make them.

use super::*;
use crate::domain::{EndReason, TrackSummary};

/// Five crops a second, from one time up to another.
fn frames(from: f64, to: f64) -> impl Iterator<Item = f64> {
    ((5.0 * from) as u32..(5.0 * to) as u32).map(|frame| f64::from(frame) / 5.0)
}

fn placed(mut crop: Observation, x: f64) -> Observation {
    crop.position = format!("{x},100,40,100").parse().ok();
    crop
}

fn cuts(site: &Site) -> Vec<&TrackSummary> {
    let ended = site.events.iter().filter_map(|event| match &event.kind {
        EventKind::TrackEnded(track) => Some(track),
        _ => None,
    });
    ended
        .filter(|track| track.reason == Some(EndReason::Switched))
        .collect()
}

#[test]
fn a_change_of_light_cuts_no_track_but_a_later_switch_does() {
    for colourless in [false, true] {
        let mut site = Site::seasoned(Settings::default());
        let cuts = |site: &Site| {
            let ended = site.events.iter().filter_map(|event| match &event.kind {
                EventKind::TrackEnded(track) => track.next.map(|_| track.track.to_string()),
                _ => None,
            });
            Vec::from_iter(ended)
        };
        // Losing colour needs no witness.
        let people = if colourless { 1 } else { 4 };
        for (frame, person) in
            (0..120).flat_map(|frame| (0..people).map(move |person| (frame, person)))
        {
            let seconds = 0.25 * f64::from(frame);
            let shown = if person == 0 && seconds > 22.0 {
                9
            } else {
                person
            };
            let mut crop = crop("a", &person.to_string(), shown, seconds);
            if seconds > 8.0 {
                blend(&mut crop, 300 + shown, 0.8);
                tinted(0.6)(&mut crop);
                if colourless {
                    crop.quality = crop.quality.with(Flag::Colourless);
                }
            }
            site.show(crop);
            assert!(seconds > 22.0 || cuts(&site).is_empty(), "at {seconds} s");
        }
        assert_eq!(cuts(&site), ["0"]);
    }
}

#[test]
fn a_track_that_switches_person_is_cut_where_it_did_within_seconds() {
    let mut site = Site::seasoned(Settings::default());
    let receipts =
        frames(0.0, 14.0).map(|time| site.show(crop("a", "7", 1 + u64::from(time >= 10.0), time)));
    let keys = Vec::from_iter(receipts.map(|receipt| receipt.track_key));
    let (before, after) = (keys[0], keys[keys.len() - 1]);
    let [cut] = cuts(&site)[..] else {
        panic!("{:?}", site.story())
    };
    assert_eq!(
        (cut.track_key, cut.next, cut.last, cut.crops),
        (before, Some(after), at(9.8), 50)
    );
    assert_eq!(site.first_decision(after).track.as_str(), "7");

    site.restart();
    let (first, second) = (site.pass("b", 1, 30.0), site.pass("b", 2, 35.0));
    site.act(Matcher::end_all_tracks);
    assert!(site.same(before, first) && site.same(after, second) && !site.same(first, second));
}

#[test]
fn an_id_reused_after_a_restart_of_the_tracker_is_cut_on_a_new_site() {
    let mut site = Site::default();
    for time in frames(0.0, 5.0) {
        site.show(placed(crop("a", "1", 1, time), 60.0 * time));
    }
    for time in frames(12.0, 16.0) {
        site.show(placed(crop("a", "1", 2, time), 1500.0 - 60.0 * time));
    }
    assert_eq!(
        Vec::from_iter(cuts(&site).iter().map(|cut| cut.last)),
        [at(4.8)]
    );
}

#[test]
fn someone_who_turns_round_or_passes_behind_a_sign_is_not_cut() {
    let turned = |time: f64| 0.45 * (time as f32 - 8.0).clamp(0.0, 1.0);
    let hidden = |time: f64| 0.9 * f32::from((8.0..9.4).contains(&time));
    for share in [turned, hidden] {
        let mut site = Site::seasoned(Settings::default());
        for time in frames(0.0, 20.0) {
            let mut crop = placed(crop("a", "1", 1, time), 60.0 * time);
            blend(&mut crop, 77, share(time));
            site.show(crop);
        }
        site.act(Matcher::end_all_tracks);
        assert_eq!(site.story(), ["created", "ended"]);
    }
}

#[test]
fn two_who_swap_ids_as_they_cross_keep_their_identities() {
    let mut site = Site::seasoned(Settings::default());
    let mut keys = Vec::new();
    for time in frames(0.0, 16.0) {
        let ids = if time < 8.0 { ["x", "y"] } else { ["y", "x"] };
        let crops = [
            placed(crop("a", ids[0], 1, time), 60.0 * time),
            placed(crop("a", ids[1], 2, time), 960.0 - 60.0 * time),
        ];
        keys.push(crops.map(|crop| site.show(crop).track_key));
    }
    site.act(Matcher::end_all_tracks);
    let (start, end) = (keys[0], keys[keys.len() - 1]);
    assert!(
        site.same(start[0], end[0]) && site.same(start[1], end[1]) && !site.same(end[0], end[1])
    );
}

#[test]
fn a_broken_track_is_rejoined_with_the_twin_who_was_where_it_goes_on() {
    for (start, twin) in [(0.0, 0), (600.0, 1)] {
        let mut site = Site::seasoned(Settings::default());
        let mut keys = [TrackKey::default(); 2];
        for time in frames(0.0, 4.0) {
            let twins = [("x", 0.0), ("y", 600.0)];
            keys = twins.map(|(id, x)| {
                site.show(placed(crop("a", id, 1, time), x + 60.0 * time))
                    .track_key
            });
        }
        let later =
            frames(5.0, 8.0).map(|time| placed(crop("a", "z", 1, time), start + 60.0 * time));
        let key = Vec::from_iter(later.map(|crop| site.show(crop)))[0].track_key;
        site.act(Matcher::end_all_tracks);
        assert!(site.same(key, keys[twin]), "{twin}");
    }
}

#[test]
fn two_boxes_in_one_place_are_one_person_and_in_two_places_two() {
    let same = |apart: f64| {
        let mut site = Site::seasoned(Settings::default());
        let mut keys = Vec::new();
        for time in frames(0.0, 6.0) {
            keys.push(
                site.show(placed(crop("a", "x", 1, time), 60.0 * time))
                    .track_key,
            );
            if time >= 4.0 {
                keys.push(
                    site.show(placed(crop("a", "y", 1, time), 60.0 * time + apart))
                        .track_key,
                );
            }
        }
        site.act(Matcher::end_all_tracks);
        site.same(keys[0], keys[keys.len() - 1])
    };
    assert!(same(4.0) && !same(60.0));
}

#[test]
fn crops_with_no_track_or_a_placeholder_are_gathered_by_their_look() {
    for id in [
        "",
        "-1",
        "-1.00",
        "None",
        "null",
        "NaN",
        "n/a",
        "18446744073709551615",
    ] {
        let mut site = Site::default();
        let frames =
            [0.0, 0.5, 1.0].map(|time| [1, 2].map(|person| site.show(crop("a", id, person, time))));
        assert_eq!(frames[2][1].track.as_str(), "auto-2");
        let keys = frames.map(|frame| frame.map(|receipt| receipt.track_key.get()));
        assert_eq!(keys, [[1, 2]; 3], "{id}");
    }
}

#[test]
fn eight_people_under_one_id_at_one_instant_are_eight() {
    let mut site = Site::default();
    for (frame, time) in [0.0, 0.5, 1.0].into_iter().enumerate() {
        for place in 0..8 {
            let person = (place + 3 * frame as u64) % 8;
            assert_eq!(
                site.show(crop("a", "0", person, time)).track_key.get(),
                person + 1
            );
        }
    }
    site.act(Matcher::end_all_tracks);
    assert_eq!(site.matcher.len(), 8);
}

#[test]
fn one_person_dated_in_whole_seconds_stays_one_track() {
    let mut site = Site::default();
    for time in frames(0.0, 6.0) {
        let mut crop = placed(crop("a", "1", 1, time), 60.0 * time);
        crop.time = at(time.floor());
        assert_eq!(site.show(crop).track_key.get(), 1);
    }
}

#[test]
fn a_span_longer_than_its_crops_governs_limits_and_transits() {
    let snapshot = |on, id, [first, time, last]: [f64; 3]| Observation {
        first_seen: Some(at(first)),
        last_seen: Some(at(last)),
        end: true,
        ..crop(on, id, 1, time)
    };
    let second = |next: Observation| {
        let mut site = Site::seasoned(Settings::default());
        let first = site.show(snapshot("a", "x", [0.0, 2.0, 10.0])).track_key;
        let second = site.show(next).track_key;
        site.act(Matcher::end_all_tracks);
        let transit = site
            .first_decision(second)
            .previous
            .as_ref()
            .map(|previous| previous.transit_seconds);
        (site.same(first, second), transit)
    };
    assert_eq!(
        second(snapshot("b", "y", [30.0, 36.0, 40.0])),
        (true, Some(20.0))
    );
    assert_eq!(second(snapshot("a", "y", [9.0, 15.0, 16.0])), (false, None));
}

#[test]
fn a_producers_span_does_not_reach_back_over_a_cut() {
    let mut site = Site::seasoned(Settings::default());
    for time in frames(0.0, 16.0) {
        let crop = crop("a", "7", 1 + u64::from(time >= 10.0), time);
        site.show(Observation {
            first_seen: Some(at(0.0)),
            ..crop
        });
    }
    let gallery = site.matcher.gallery();
    let starts = Vec::from_iter(gallery.by_camera.keys().map(|key| key.1));
    assert!(starts.len() == 2 && starts[1] > at(9.8), "{starts:?}");
}
