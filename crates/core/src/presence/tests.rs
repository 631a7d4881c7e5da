//! People are drawn as boxes 100 pixels high, in a frame of 1000 by 1000. The line is `x = 500`, from
//! the top to `y = 800`, with its inside to the right. The area lies from `x = 700` to the right edge.

use super::*;
use crate::domain::{Direction, Observation};
use crate::identity::{self, Correction};

const START: i64 = 1_700_000_000_000;
const FRAME_MILLIS: i64 = 200;

struct Site {
    matcher: Matcher,
    presence: Presence,
    millis: i64,
    events: Vec<Occurrence>,
    saved: Saved,
}

/// A camera, a tracker's id, and where the feet are.
type Seen<'a> = (&'a str, &'a str, [i32; 2]);

fn settings() -> Settings {
    let line = Shape::Line {
        from: [0.5, 0.0],
        to: [0.5, 0.8],
        inside: [1.0, 0.5],
    };
    let corners = vec![[0.7, 0.0], [1.0, 0.0], [1.0, 1.0], [0.7, 1.0]];
    let shapes = [("door", line), ("till", Shape::Area { corners })];
    let camera = CameraPlaces {
        size: Some((1000, 1000)),
        places: shapes
            .map(|(id, shape)| Place {
                id: id.to_owned(),
                shape,
            })
            .to_vec(),
    };
    Settings {
        cameras: ["a", "b"]
            .map(|id| (id.parse().unwrap(), camera.clone()))
            .into(),
        ..Settings::default()
    }
}

impl Site {
    fn new() -> Self {
        let matcher =
            Matcher::restore(identity::Settings::default(), &Default::default(), []).unwrap();
        Self {
            presence: Presence::restore(settings(), Saved::default(), &matcher, true).unwrap(),
            matcher,
            millis: START,
            events: Vec::new(),
            saved: Saved::default(),
        }
    }

    fn collect(&mut self, sighting: Option<Sighting>) {
        let (events, assessments) = (self.matcher.take_events(), self.matcher.take_assessments());
        self.events.extend(
            self.presence
                .follow(sighting, events, assessments, &self.matcher),
        );
    }

    /// The first letter of a tracker's id says what its person looks like.
    fn frame(&mut self, people: &[Seen]) {
        self.millis += FRAME_MILLIS;
        let time = Timestamp::from_millis(self.millis);
        self.presence.advance(time, &self.matcher, Skew::ZERO);
        self.matcher.tick(time);
        self.collect(None);
        for &(camera, track, [x, y]) in people {
            let mut look = vec![0.0; 32];
            look[usize::from(track.as_bytes()[0]) % 32] = 1.0;
            let mut crop = Observation::new(camera.parse().unwrap(), time, look.into());
            crop.track = track.parse().ok();
            crop.position = Some(BoundingBox {
                x: x - 20,
                y: y - 100,
                w: 40,
                h: 100,
            });
            let (camera, position) = (crop.camera.clone(), crop.position);
            let receipt = self.matcher.observe(crop).unwrap();
            self.collect(Some(Sighting {
                camera,
                receipt,
                time,
                last_seen: None,
                position,
            }));
        }
    }

    fn walk(&mut self, track: &str, xs: impl IntoIterator<Item = i32>) {
        xs.into_iter()
            .for_each(|x| self.frame(&[("a", track, [x, 500])]));
    }

    fn wait(&mut self, seconds: i64) {
        (0..1000 * seconds / FRAME_MILLIS).for_each(|_| self.frame(&[]));
    }

    fn restart(&mut self) {
        let changes = self.presence.take_changes(Skew::ZERO).saved;
        self.saved.visits.extend(changes.visits);
        self.saved.walkers.extend(changes.walkers);
        self.saved.walkers.retain(|_, state| state.is_some());
        self.presence =
            Presence::restore(settings(), self.saved.clone(), &self.matcher, true).unwrap();
    }

    fn finish(&mut self) {
        self.matcher.end_all_tracks();
        self.collect(None);
        self.events.extend(self.presence.end_all(&self.matcher));
    }

    fn crossings(mut self) -> Vec<Direction> {
        self.finish();
        let crossings = self
            .events
            .into_iter()
            .filter_map(|event| match event.kind {
                EventKind::LineCrossed(crossing) => Some(crossing.direction),
                _ => None,
            });
        crossings.collect()
    }

    fn of_type(&self, name: &str) -> Vec<&Occurrence> {
        let events = self.events.iter();
        events
            .filter(|event| event.kind.name().ends_with(name))
            .collect()
    }
}

fn steps(from: i32, to: i32) -> impl Iterator<Item = i32> {
    (0..=from.abs_diff(to) as i32 / 15).map(move |step| from + 15 * step * (to - from).signum())
}

#[test]
fn someone_who_lingers_on_a_line_crosses_it_once_each_way_even_through_restarts() {
    let mut site = Site::new();
    let dithering = [492, 508].into_iter().cycle().take(100);
    for x in steps(300, 490)
        .chain(dithering)
        .chain(steps(510, 650))
        .chain(steps(650, 300))
    {
        site.walk("p", [x]);
        site.restart();
    }
    assert_eq!(site.crossings(), [Direction::In, Direction::Out]);
}

#[test]
fn walking_around_the_end_of_a_line_is_no_crossing() {
    let mut site = Site::new();
    steps(300, 650).for_each(|x| site.frame(&[("a", "p", [x, 900])]));
    assert_eq!(site.crossings(), []);
}

#[test]
fn a_track_that_breaks_on_a_line_crosses_it_once() {
    // The break hides the crossing, or comes just after it and the new box starts behind the line.
    for (broke_at, resumed_at) in [(480, 530), (525, 495)] {
        let mut site = Site::new();
        site.walk("p1", steps(300, broke_at));
        site.wait(1);
        site.walk("q2", steps(resumed_at, 650));
        assert_eq!(site.crossings(), [Direction::In], "{broke_at}");
    }
}

#[test]
fn two_people_whom_two_cameras_see_cross_twice() {
    let mut site = Site::new();
    for x in steps(300, 650) {
        let (first, second) = ([x, 300], [x - 10, 600]);
        site.frame(&[
            ("a", "p", first),
            ("a", "q", second),
            ("b", "p", first),
            ("b", "q", second),
        ]);
    }
    assert_eq!(site.crossings(), [Direction::In; 2]);
}

#[test]
fn an_area_is_entered_and_left_when_the_feet_pass_its_edge() {
    let mut site = Site::new();
    site.walk("p", steps(550, 850));
    let occupancy = site.presence.occupancy(&site.matcher);
    assert_eq!((occupancy.people, occupancy.areas["till"]), (1, 1));
    site.walk("p", steps(835, 550));
    site.finish();
    let (entered, left) = (site.of_type("area.entered"), site.of_type("area.left"));
    assert_eq!((entered.len(), left.len()), (1, 1));
    assert_eq!(left[0].time.seconds_since(entered[0].time), 4.0);
    let times = (entered[0].time, left[0].time);
    let passages = site.presence.take_changes(Skew::ZERO).passages;
    let spans = passages
        .iter()
        .map(|(_, passage)| (passage.first, passage.last));
    assert_eq!(Vec::from_iter(spans), [times]);
}

#[test]
fn someone_who_has_gone_is_out_of_view_though_still_in_the_gallery() {
    let mut site = Site::new();
    site.walk("p", steps(100, 400));
    site.wait(3);
    assert_eq!(
        (
            site.matcher.len(),
            site.presence.occupancy(&site.matcher).people
        ),
        (1, 0)
    );
    let history = site.presence.occupancy_history().iter();
    assert_eq!(
        Vec::from_iter(history.map(|run| (run.seconds, run.people))),
        [(5, 1), (2, 0)]
    );
}

#[test]
fn a_visit_starts_once_it_has_settled_and_a_poster_has_none() {
    let mut site = Site::new();
    for x in steps(100, 400).chain([400; 100]) {
        site.frame(&[("a", "p", [x, 500]), ("a", "q", [900, 200])]);
        if site.millis < START + 10_000 {
            assert_eq!(site.of_type("visit.started").len(), 0);
        }
    }
    let started = site.of_type("visit.started");
    assert_eq!(
        Vec::from_iter(started.iter().map(|event| event.time.as_millis())),
        [START + FRAME_MILLIS]
    );
    assert_eq!(site.presence.occupancy(&site.matcher).people, 1);
    site.finish();
    assert_eq!(
        (
            site.of_type("visit.started").len(),
            site.of_type("visit.ended").len()
        ),
        (1, 1)
    );
}

#[test]
fn two_visits_that_turn_out_to_be_one_have_one_end_which_names_both() {
    let mut site = Site::new();
    steps(100, 400).for_each(|x| site.frame(&[("a", "p", [x, 300]), ("a", "q", [x, 700])]));
    site.wait(20);
    let started = Vec::from_iter(
        site.of_type("visit.started")
            .iter()
            .filter_map(|event| event.subject),
    );
    let (into, from) = (started[0], started[1]);
    site.matcher
        .correct(Correction::Merge { into, from })
        .unwrap();
    site.wait(3600);
    let [.., ended, expired] = &site.events[..] else {
        panic!()
    };
    assert!(matches!(&ended.kind, EventKind::VisitEnded(end) if end.started_as == started));
    assert_eq!(
        (site.of_type("visit.ended").len(), expired.kind.name()),
        (1, "reidd.identity.expired")
    );
}
