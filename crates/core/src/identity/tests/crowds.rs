//! No one is left unweighed, and no kind of embedding is favoured.

use super::*;

#[test]
fn a_busy_zone_changes_nothing_in_a_quiet_one() {
    let quiet_decisions = |strangers: u64| {
        let cameras = vec![zoned("a", "quiet"), zoned("b", "quiet"), zoned("c", "busy")];
        let mut site = Site::new(Settings {
            cameras,
            ..Settings::default()
        });
        let firsts =
            Vec::from_iter((0..20).map(|person| site.pass("a", person, 5.0 * person as f64)));
        for number in 0..strangers {
            let crop = crop("c", "1", 100 + number, 100.0 + 0.05 * number as f64);
            site.show(Observation { end: true, ..crop });
        }
        let seconds = Vec::from_iter(
            (0..20).map(|person| site.pass("b", person, 160.0 + 5.0 * person as f64)),
        );
        site.act(Matcher::end_all_tracks);
        assert!(firsts.iter().zip(&seconds).all(|(&a, &b)| site.same(a, b)));
        let decisions = site.events.iter().filter_map(|event| event.kind.decision());
        Vec::from_iter(
            decisions
                .filter(|decision| decision.camera != camera("c"))
                .map(|decision| decision.probability),
        )
    };
    assert_eq!(quiet_decisions(0), quiet_decisions(1100));
}

#[test]
fn sixty_regulars_do_not_hide_a_visitor_who_returns() {
    let mut site = Site::default();
    let first = site.pass("a", 100, 0.0);
    for number in 0..1200 {
        let crop = crop(
            ["a", "b"][number as usize / 60 % 2],
            "1",
            number % 60,
            5.0 + number as f64,
        );
        site.show(Observation { end: true, ..crop });
    }
    let second = site.pass("b", 100, 1300.0);
    assert!(site.same(first, second));
}

#[test]
fn a_strong_likeness_is_found_anywhere_in_a_gallery_of_a_thousand() {
    let mut site = Site::default();
    let firsts = Vec::from_iter((0..1000).map(|person| {
        let times = [0.0, 0.3, 0.6].map(|later| person as f64 + later);
        let crops = times.map(|time| Observation {
            end: time == times[2],
            ..crop("a", "1", person, time)
        });
        crops.map(|crop| site.show(crop).track_key)[0]
    }));
    assert!(
        site.matcher.len() > 990,
        "a few strangers look alike by chance"
    );
    let is_alone = |&person: &u64| {
        let own = firsts[person as usize];
        firsts
            .iter()
            .filter(|&&other| site.same(other, own))
            .count()
            == 1
    };
    let people = [0, 1, 300, 600, 990].map(|from| (from..).find(is_alone).unwrap());
    for (number, person) in people.into_iter().enumerate() {
        let second = site.pass("b", person, 1100.0 + 10.0 * number as f64);
        assert!(site.same(firsts[person as usize], second), "{person}");
    }
}

/// For each pair of 90 tracks of 15 people, whether it is one identity.
fn pairs(change: impl Fn(&mut Vec<f32>, u64)) -> Vec<bool> {
    let mut site = Site::default();
    let tracks = Vec::from_iter((0..90).map(|number| {
        let (on, person) = (["a", "b", "c"][number as usize % 3], (number / 2 * 7) % 15);
        site.pass_with(on, person, 40.0 * number as f64, |crop| {
            blend(crop, 1000 + number, 0.35);
            let mut values = crop.embedding.as_slice().to_vec();
            change(&mut values, number);
            crop.embedding = values.into();
        })
    }));
    site.act(Matcher::end_all_tracks);
    let pairs = (0..90).flat_map(|a| (0..a).map(move |b| (a, b)));
    pairs
        .map(|(a, b)| site.same(tracks[a], tracks[b]))
        .collect()
}

#[test]
fn an_embeddings_scale_length_axes_and_mean_hardly_change_the_decisions() {
    let plain = pairs(|_, _| {});
    let linked = plain.iter().filter(|&&same| same).count();
    assert!((200..250).contains(&linked), "of 225 true pairs: {linked}");
    let differing = |changed: Vec<bool>| plain.iter().zip(changed).filter(|(a, b)| *a != b).count();
    let mirror = direction(5000);
    for (name, changed) in [
        (
            "scaled",
            pairs(|values, number| vector::scale(values, 10_f32.powi(number as i32 % 7 - 3))),
        ),
        ("padded", pairs(|values, _| values.resize(512, 0.0))),
        (
            "reflected",
            pairs(|values, _| {
                let along = crate::simd::dot(values, &mirror);
                add_scaled(values, -2.0 * along, &mirror);
            }),
        ),
    ] {
        let differing = differing(changed);
        assert!(differing <= linked / 20, "{name}: {differing}");
    }
    // A shift changes every cosine until the cameras' means are learnt. One decision moves ten
    // pairs, so the bound is on the mean over some directions.
    let shifted = Vec::from_iter(
        (5000..5008)
            .map(|seed| differing(pairs(|values, _| add_scaled(values, 1.2, &direction(seed))))),
    );
    assert!(
        shifted.iter().sum::<usize>() / shifted.len() <= linked / 8,
        "{shifted:?}"
    );
}
