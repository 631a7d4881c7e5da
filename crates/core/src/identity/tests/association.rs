//! What the association solver learns of a site, and what is kept of that.

use super::*;
use crate::identity::gallery::{Association, BinPosition, Counts};

const ACROSS: usize = 0;
const WITHIN: usize = 1;

impl Site {
    fn counts(&self) -> &Counts {
        &self.matcher.gallery().zones[0].association.all
    }

    fn association(&self, key: TrackKey) -> &Association {
        let gallery = self.matcher.gallery();
        gallery[gallery.track_by_key[&key]]
            .association
            .as_ref()
            .unwrap()
    }
}

#[test]
fn it_learns_that_people_pass_once_and_how_long_they_take() {
    let site = Site::seasoned(Settings::default());
    let counts = site.counts();
    assert!(
        (0.4..0.6).contains(&counts.followed_ever(ACROSS)),
        "{counts:?}"
    );
    assert!(counts.followed_ever(WITHIN) < 0.02);
    let [a, b] = ["a", "b"].map(|id| site.matcher.gallery().camera_by_id[&camera(id)]);
    assert!(
        counts.followed_from(b, BinPosition::of(1000.0)) < 0.2,
        "no one is seen a third time"
    );
    assert!(counts.link(a, b).share() > 5.0 * counts.link(b, a).share());
    let density = |seconds| counts.link(a, b).density(BinPosition::of(seconds));
    assert!(density(20.0) > 20.0 * density(200.0));
}

#[test]
fn it_learns_that_people_return_to_one_camera() {
    let mut site = Site::default();
    for number in 0..60 {
        site.pass("a", number * 7 % 12, 40.0 * number as f64);
    }
    site.tick(2600.0);
    assert!(
        site.counts().followed_ever(WITHIN) > 0.5,
        "{:?}",
        site.counts()
    );
}

#[test]
fn two_tracks_that_look_the_same_compete_for_one_predecessor() {
    let mut site = Site::seasoned(Settings::default());
    let first = site.pass("a", 1, 0.0);
    let mut twins = Vec::new();
    for seconds in [23.0, 24.0, 25.0, 26.0] {
        twins = ["left", "right"]
            .map(|id| site.show(crop("b", id, 1, seconds)).track_key)
            .to_vec();
    }
    site.act(Matcher::end_all_tracks);
    let claims = twins
        .iter()
        .map(|&twin| site.association(twin).after(first));
    let sum: f32 = claims.sum();
    assert!((0.8..1.1).contains(&sum), "{sum}");
}

#[test]
fn a_restart_keeps_what_was_solved_and_an_erasure_leaves_no_link_to_the_person() {
    let mut site = Site::seasoned(Settings::default());
    let first = site.pass("a", 1, 0.0);
    let second = site.pass("b", 1, 23.0);
    site.tick(200.0);
    let (counts, association) = (site.counts().clone(), site.association(second).clone());
    assert!(association.after(first) > 0.9);
    site.restart();
    assert_eq!(
        (site.counts(), site.association(second)),
        (&counts, &association)
    );

    let apart = Correction::Move {
        track: first,
        to: None,
    };
    site.act(|matcher| matcher.correct(apart)).unwrap();
    let erased = site.identities[&first];
    site.act(|matcher| matcher.erase(erased));
    site.restart();
    assert_eq!(site.association(second).after(first), 0.0);
}

#[test]
fn people_who_come_back_later_are_linked_though_no_one_had_before() {
    let mut site = Site::seasoned(Settings::default());
    let mut ends = Vec::new();
    for (start, route) in [(0.0, ["a", "b"]), (1200.0, ["b", "a"])] {
        for person in 0..20 {
            let seconds = start + 50.0 * person as f64;
            site.pass(route[0], person, seconds);
            ends.push(site.pass(route[1], person, seconds + 23.0));
        }
    }
    site.act(Matcher::end_all_tracks);
    let linked = (0..20).filter(|&person| site.same(ends[person], ends[person + 20]));
    assert!(linked.count() >= 18);
}
