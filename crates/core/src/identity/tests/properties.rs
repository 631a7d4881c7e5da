//! What holds after every step of any stream: late crops, reused ids, twins and erasures included.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::eval::cuts::Cuts;

const CAMERAS: [&str; 4] = ["a", "b", "c", "far"];
/// From, to, and the least and most seconds.
const LINKS: [(&str, &str, u64, u64); 3] =
    [("a", "b", 5, 40), ("b", "c", 2, 100), ("c", "a", 20, 60)];

#[derive(Debug, Clone)]
enum Step {
    Crop {
        on: &'static str,
        track: &'static str,
        person: u64,
        late: f64,
        flag: Option<Flag>,
        end: bool,
    },
    Erase(usize),
    Restart,
    Wait,
}

/// Each step comes this many seconds after the last.
fn steps() -> impl Strategy<Value = Vec<(f64, Step)>> {
    let pick = |from: &'static [&'static str]| prop::sample::select(from);
    let flag = prop::sample::select(&[Flag::Tiny, Flag::Colourless][..]);
    let crop = (
        pick(&CAMERAS),
        pick(&["", "1", "1", "2", "-1", "auto-3"]),
        0..3_u64,
        prop_oneof![5 => Just(0.0), 1 => 0.0..40.0],
        prop::option::weighted(0.1, flag),
        prop::bool::weighted(0.4),
    );
    let crop = crop.prop_map(|(on, track, person, late, flag, end)| Step::Crop {
        on,
        track,
        person,
        late,
        flag,
        end,
    });
    let step = prop_oneof![200 => crop, 1 => (0..100_usize).prop_map(Step::Erase), 20 => Just(Step::Restart)];
    let wait = prop_oneof![10 => Just(0.0), 40 => 0.0..8.0, 2 => 0.0..100.0];
    prop::collection::vec((wait, step), 1..400)
}

fn settings() -> impl Strategy<Value = Settings> {
    let sizes = prop::sample::select(&[3, 1000][..]);
    (sizes, 60..2000_u64, 0.05..0.7).prop_map(|(max_identities, retention, least)| Settings {
        max_identities,
        retention: Duration::from_secs(retention),
        max_age: Duration::from_secs(2 * retention),
        min_probability: f64::try_into(least).unwrap(),
        cameras: Vec::from_iter(CAMERAS.map(|id| zoned(id, if id == "far" { id } else { "near" }))),
        links: LINKS
            .map(|(from, to, min, max)| link(from, to, min, max))
            .into(),
        ..Settings::default()
    })
}

/// Each track's camera, and its first and last time.
type Spans = BTreeMap<TrackKey, (&'static str, Timestamp, Timestamp)>;

/// A crop's receipt, camera and time.
type Crop = (TrackKey, &'static str, Timestamp);

fn spans(site: &Site, crops: &[Crop]) -> Spans {
    let (mut cuts, mut spans) = (Cuts::default(), Spans::new());
    site.events.iter().for_each(|event| cuts.apply(event));
    for &(key, on, time) in crops {
        let span = spans
            .entry(cuts.follow(key, time))
            .or_insert((on, time, time));
        *span = (on, span.1.min(time), span.2.max(time));
    }
    spans
}

fn run(settings: &Settings, steps: &[(f64, Step)], check: impl Fn(&Site, &[Crop])) -> Site {
    let (mut site, mut crops, mut now) = (Site::new(settings.clone()), Vec::new(), 0.0);
    for (wait, step) in steps {
        now += wait;
        site.tick(now);
        match *step {
            Step::Crop {
                on,
                track,
                person,
                late,
                flag,
                end,
            } => {
                let mut crop = crop(on, track, person, now - late);
                crop.quality = flag.map_or(crop.quality, |flag| crop.quality.with(flag));
                crop.end = end;
                let time = crop.time;
                crops.push((site.show(crop).track_key, on, time));
            }
            Step::Erase(which) => {
                let id = site.identities.values().rev().nth(which % 5).copied();
                site.act(|matcher| id.inspect(|&id| matcher.erase(id)));
            }
            Step::Restart => {
                site.restart();
                site.tick(now);
            }
            Step::Wait => {}
        }
        check(&site, &crops);
    }
    site.act(Matcher::end_all_tracks);
    check(&site, &crops);
    let spans = spans(&site, &crops);
    assert!(
        site.identities.keys().eq(spans.keys()),
        "a track was never decided"
    );
    let mut counted = 0;
    for event in &site.events {
        if let EventKind::TrackEnded(track) = &event.kind {
            let (_, first, last) = spans[&track.track_key];
            assert_eq!((track.first, track.last), (first, last));
            counted += track.crops as usize;
        }
    }
    assert_eq!(counted, crops.len());
    site
}

fn fold_equals_gallery(site: &Site, _: &[Crop]) {
    let gallery = site.matcher.gallery();
    for track in gallery.tracks.values() {
        let identity = track.identity.map(|slot| gallery[slot].id);
        assert_eq!(identity, site.identities.get(&track.key).copied());
    }
    let mut live = std::collections::BTreeSet::from_iter(site.identities.values().copied());
    for event in &site.events {
        if let EventKind::Expired(_) | EventKind::Erased(_) = event.kind {
            live.remove(&event.subject.unwrap());
        }
    }
    assert_eq!(live.len(), site.matcher.len());
    assert!(live.len() <= gallery.settings.max_identities);
    assert!(live.into_iter().all(|id| site.matcher.contains(id)));
}

fn limits_hold(site: &Site, crops: &[Crop]) {
    let (spans, mut journeys) = (spans(site, crops), BTreeMap::<_, Vec<_>>::new());
    for (key, id) in &site.identities {
        journeys.entry(id).or_default().push(spans[key]);
    }
    for journey in journeys.values_mut() {
        journey.sort_by_key(|span| span.1);
        for (place, &(from, _, left)) in journey.iter().enumerate() {
            for (between, &(to, reached, _)) in journey[place + 1..].iter().enumerate() {
                let transit = reached.seconds_since(left);
                assert_eq!(from == "far", to == "far", "{journey:?}");
                assert!(from != to || transit > 0.0, "{journey:?}");
                if let Some(link) = LINKS.iter().find(|link| (link.0, link.1) == (from, to)) {
                    assert!(transit >= link.2 as f64, "{journey:?}");
                    assert!(between > 0 || transit <= link.3 as f64, "{journey:?}");
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn folding_the_events_gives_the_gallery(settings in settings(), steps in steps()) {
        run(&settings, &steps, fold_equals_gallery);
    }

    #[test]
    fn the_hard_limits_always_hold(settings in settings(), steps in steps()) {
        run(&settings, &steps, limits_hold);
    }

    #[test]
    fn a_restart_at_any_point_changes_no_decision(settings in settings(), steps in steps()) {
        let restarted = run(&settings, &steps, |_, _| {});
        let mut unbroken = steps;
        for (_, step) in &mut unbroken {
            if let Step::Restart = step {
                *step = Step::Wait;
            }
        }
        prop_assert_eq!(restarted.events, run(&settings, &unbroken, |_, _| {}).events);
    }
}
