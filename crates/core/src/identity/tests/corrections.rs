//! An operator's word holds, whatever the evidence says.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::domain::Author;

impl Site {
    fn place(&mut self, track: TrackKey, to: Option<IdentityId>) -> Result<IdentityId, Unmovable> {
        self.act(|matcher| matcher.correct(Correction::Move { track, to }))
    }

    fn join(&mut self, a: TrackKey, b: TrackKey) -> Result<IdentityId, Unmovable> {
        let (into, from) = (self.identities[&a], self.identities[&b]);
        self.act(|matcher| matcher.correct(Correction::Merge { into, from }))
    }

    /// These people go from `a` to `b` four more times, with a restart before each.
    fn carry_on(&mut self, people: &[u64], seconds: f64) -> Vec<TrackKey> {
        let mut tracks = Vec::new();
        for round in 0..4 {
            self.restart();
            for (turn, &person) in people.iter().enumerate() {
                let start = seconds + 200.0 * round as f64 + 50.0 * turn as f64;
                tracks.extend([
                    self.pass("a", person, start),
                    self.pass("b", person, start + 23.0),
                ]);
            }
        }
        self.act(Matcher::end_all_tracks);
        tracks
    }
}

#[test]
fn one_person_whom_an_operator_parted_stays_parted_and_is_still_matched() {
    let mut site = Site::seasoned(Settings::default());
    let (first, second) = (site.pass("a", 1, 0.0), site.pass("b", 1, 23.0));
    assert!(site.same(first, second));
    let new = site.place(second, None).unwrap();
    let decision = site.events.last().unwrap().kind.decision().unwrap();
    assert_eq!(
        (decision.by, decision.probability.get()),
        (Some(Author::Operator), 1.0)
    );

    let later = site.carry_on(&[1], 100.0);
    assert!(!site.same(first, second));
    assert_eq!(site.identities[&second], new);
    assert!(
        later
            .iter()
            .all(|&track| site.same(track, first) || site.same(track, second))
    );
}

#[test]
fn two_people_whom_an_operator_joined_stay_joined_against_every_limit() {
    let mut site = Site::seasoned(Settings {
        links: vec![link("a", "b", 5, 60)],
        ..Settings::default()
    });
    let open = site.show(crop("a", "beside", 2, 0.0)).track_key;
    let (first, late) = (site.pass("a", 1, 0.0), site.pass("b", 3, 200.0));
    let into = site.identities[&late];
    assert_eq!(
        [site.join(late, first), site.join(late, open)],
        [Ok(into), Ok(into)]
    );
    site.carry_on(&[1, 2, 3], 300.0);
    assert!(
        [first, open, late]
            .iter()
            .all(|track| site.identities[track] == into)
    );
}

#[test]
fn a_slip_is_put_right_by_the_next_correction() {
    let mut site = Site::seasoned(Settings::default());
    let (first, second) = (site.pass("a", 1, 0.0), site.pass("b", 1, 23.0));
    let own = site.identities[&first];
    site.place(second, None).unwrap();
    assert_eq!(site.place(second, Some(own)), Ok(own));
    assert_eq!(site.story().last(), Some(&"merged"));
    site.carry_on(&[1], 100.0);
    assert!(site.same(first, second));
}

#[test]
fn an_undo_gives_back_released_tracks_and_lifts_the_pins() {
    let mut site = Site::seasoned(Settings::default());
    let tracks = Vec::from_iter((0..40).map(|pass| site.pass("a", 1, 100.0 * f64::from(pass))));
    let other = site.pass("b", 2, 3950.0);
    site.tick(4100.0);
    let [regular, holder] = [tracks[0], other].map(|key| site.identities[&key]);
    let standing = |site: &Site| {
        let gallery = site.matcher.gallery();
        [regular, holder].map(|id| {
            let identity = &gallery[gallery.identity_by_id[&id]];
            let counts = (identity.tracks.len(), identity.released);
            (
                counts,
                identity.created,
                identity.released_until,
                identity.is_corrected(),
            )
        })
    };
    let before = (standing(&site), site.records.len());
    assert_eq!(before.0[0].0, (32, 8));

    let [home, target] = [regular, holder].map(|id| site.matcher.snapshot(id).unwrap());
    site.join(other, tracks[0]).unwrap();
    site.act(|matcher| matcher.undo(&tracks, (holder, Some(&target)), &home))
        .unwrap();
    site.restart();
    assert_eq!((standing(&site), site.records.len()), before);
}

#[test]
fn an_identity_that_an_undo_leaves_with_no_held_track_expires() {
    let mut site = Site::seasoned(Settings::default());
    let early = site.pass("b", 2, 0.0);
    let tracks = Vec::from_iter((1..40).map(|pass| site.pass("a", 1, 20.0 * f64::from(pass))));
    let [id, holder] = [early, tracks[0]].map(|key| site.identities[&key]);
    let [home, target] = [id, holder].map(|id| site.matcher.snapshot(id).unwrap());
    site.join(tracks[0], early).unwrap();
    site.tick(1000.0);
    assert!(site.matcher.held_track(early).is_none());
    site.act(|matcher| matcher.undo(&[early], (holder, Some(&target)), &home))
        .unwrap();
    assert_eq!(site.events.last().unwrap().subject, Some(id));
    assert_eq!(site.story().last(), Some(&"expired"));
    site.restart();
    assert!(site.matcher.contains(holder) && !site.matcher.contains(id));
}

#[test]
fn zones_and_expired_identities_are_beyond_correction() {
    let mut site = Site::new(Settings {
        cameras: vec![zoned("far", "far")],
        ..Settings::default()
    });
    let old = site.pass("a", 1, 0.0);
    let (near, far) = (site.pass("a", 2, 3600.0), site.pass("far", 2, 3610.0));
    let (events, id) = (site.events.len(), site.identities[&old]);
    assert_eq!(site.join(near, far), Err(Unmovable::OtherZone));
    assert_eq!(site.place(near, Some(id)), Err(Unmovable::Expired { id }));
    assert_eq!(site.events.len(), events);
}

#[derive(Debug, Clone)]
enum Step {
    Crop {
        on: &'static str,
        track: &'static str,
        person: u64,
        end: bool,
    },
    /// Of two recent tracks, the first goes to the second's identity, or else to a new one.
    Move(usize, Option<usize>),
    Merge(usize, usize),
    Restart,
}

fn steps() -> impl Strategy<Value = Vec<(f64, Step)>> {
    let pick = |from: &'static [&'static str]| prop::sample::select(from);
    let crop = (
        pick(&["a", "b", "c"]),
        pick(&["1", "2"]),
        0..3_u64,
        prop::bool::weighted(0.5),
    );
    let step = prop_oneof![
        30 => crop.prop_map(|(on, track, person, end)| Step::Crop { on, track, person, end }),
        2 => (0..6_usize, prop::option::of(0..6_usize)).prop_map(|(a, b)| Step::Move(a, b)),
        1 => (0..6_usize, 0..6_usize).prop_map(|(a, b)| Step::Merge(a, b)),
        2 => Just(Step::Restart),
    ];
    prop::collection::vec((prop_oneof![5 => 0.0..8.0, 1 => 0.0..100.0], step), 1..150)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 128,
        ..ProptestConfig::default()
    })]

    #[test]
    fn only_an_operator_moves_a_track_of_a_corrected_identity(steps in steps()) {
        let links = vec![link("a", "b", 5, 40)];
        let mut site = Site::new(Settings { links, ..Settings::default() });
        let (mut now, mut settled) = (0.0, BTreeMap::new());
        for (wait, step) in steps {
            now += wait;
            site.tick(now);
            let recent = Vec::from_iter(site.identities.clone().into_iter().rev());
            let nth = |place: usize| recent[place % recent.len()];
            let corrected = match step {
                Step::Crop { on, track, person, end } => {
                    site.show(Observation { end, ..crop(on, track, person, now) });
                    None
                }
                Step::Move(a, b) if !recent.is_empty() => {
                    let done = site.place(nth(a).0, b.map(|b| nth(b).1));
                    done.ok().map(|to| [nth(a).1, to])
                }
                Step::Merge(a, b) if !recent.is_empty() => {
                    site.join(nth(a).0, nth(b).0).ok().map(|to| [to, to])
                }
                _ => {
                    site.restart();
                    None
                }
            };
            if let Some(both) = corrected {
                settled.extend(site.identities.clone().into_iter().filter(|(_,identity)| both.contains(identity)));
            }
            prop_assert!(settled.iter().all(|(key, id)| site.identities[key] == *id));
        }
        site.act(Matcher::end_all_tracks);
        prop_assert!(settled.iter().all(|(key, id)| site.identities[key] == *id));
    }
}
