use super::apply::HELD_TRACKS;
use super::*;

fn all_day() -> Settings {
    let day = Duration::from_secs(24 * 3600);
    Settings {
        retention: day,
        max_age: day,
        ..Settings::default()
    }
}

/// A track of one bad crop, and after a pause four good ones. That may also be taken for an id that has
/// passed to someone else, and be cut, so this gives the track that ends up with the good crops.
fn bad_start(site: &mut Site, shows: u64, person: u64) -> TrackKey {
    let mut first = crop("b", &person.to_string(), person, 20.0);
    blend(&mut first, shows, 0.8);
    site.show(first);
    site.pass("b", person, 23.0);
    match &site.events.last().unwrap().kind {
        EventKind::TrackEnded(ended) => ended.track_key,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_track_that_began_with_a_bad_crop_is_merged_with_the_probability_that_admitted_it() {
    let settings = Settings {
        min_probability: 0.8.try_into().unwrap(),
        ..Settings::default()
    };
    let mut site = Site::seasoned(settings);
    let (first, second) = (site.pass("a", 1, 0.0), bad_start(&mut site, 77, 1));
    assert_eq!(site.story()[2..4], ["created", "merged"]);
    assert!(site.same(first, second));
    assert!(
        matches!(&site.events[3].kind, EventKind::Merged(merge) if merge.probability.get() >= 0.8)
    );
}

#[test]
fn a_track_that_turns_out_to_be_someone_else_is_reassigned() {
    let mut site = Site::seasoned(Settings::default());
    let (_, other) = (site.pass("a", 1, 0.0), site.pass("a", 2, 5.0));
    let track = bad_start(&mut site, 1, 2);
    assert_eq!(site.story()[4..6], ["matched", "reassigned"]);
    assert!(site.same(track, other));
}

#[test]
fn an_identity_that_holds_two_people_is_split_and_stays_so() {
    // Whatever the rule would have done, the two begin as one.
    let mut site = Site::seasoned(Settings {
        min_probability: 0.0.try_into().unwrap(),
        ..Settings::default()
    });
    let pass = |site: &mut Site, visit: u64| {
        site.pass(
            ["a", "b"][visit as usize / 2 % 2],
            1 + visit % 2,
            100.0 * visit as f64,
        )
    };
    let mut tracks = Vec::from_iter((0..8).map(|visit| pass(&mut site, visit)));
    assert_eq!(site.matcher.len(), 1);

    site.act(|matcher| matcher.reconfigure(Settings::default()));
    site.events.clear();
    site.tick(799.0);
    let sorted = |site: &Site, tracks: &[TrackKey]| {
        let same = |(place, &track): (usize, &TrackKey)| site.same(track, tracks[place % 2]);
        tracks.iter().enumerate().all(same) && !site.same(tracks[0], tracks[1])
    };
    assert!(sorted(&site, &tracks));
    assert_eq!(site.story(), ["reassigned"; 4]);

    site.restart();
    site.events.clear();
    tracks.extend((8..16).map(|visit| pass(&mut site, visit)));
    site.act(Matcher::end_all_tracks);
    assert!(sorted(&site, &tracks));
    assert_eq!(site.story(), ["matched", "ended"].repeat(8));
}

#[test]
fn no_track_flits_between_answers_however_doubtful() {
    for share in [0.3, 0.4, 0.45, 0.5, 0.55, 0.6] {
        let mut site = Site::new(all_day());
        let mut changes = BTreeMap::<TrackKey, u32>::new();
        for visit in 0..120 {
            let before = site.identities.clone();
            let (on, person) = (["a", "b", "c"][visit as usize % 3], 1 + visit % 4);
            site.pass_with(on, person, 300.0 * visit as f64, |crop| {
                blend(crop, 77, share);
                blend(crop, 1000 + visit, 0.35);
            });
            for (key, id) in before {
                *changes.entry(key).or_default() += u32::from(site.identities[&key] != id);
            }
        }
        assert!(
            changes.values().all(|&count| count <= 3),
            "{share}: {changes:?}"
        );
    }
}

#[test]
fn a_regular_who_passes_200_times_stays_one_identity_in_bounded_room() {
    for visitors in [false, true] {
        let mut site = Site::new(all_day());
        let mut tracks = Vec::new();
        for visit in 0..200 {
            let (on, start) = (["a", "b", "a"][visit as usize % 3], 300.0 * visit as f64);
            tracks.push(site.pass_with(on, 1, start, |crop| blend(crop, 1000 + visit, 0.25)));
            if visitors && visit % 10 == 5 {
                site.pass("a", 100 + visit, start + 100.0);
            }
        }
        site.act(Matcher::end_all_tracks);
        assert!(tracks.iter().all(|&track| site.same(track, tracks[0])));
        let others = 20 * usize::from(visitors);
        assert_eq!(site.matcher.len(), 1 + others);
        assert_eq!(site.matcher.gallery().tracks.len(), HELD_TRACKS + others);
    }
}
