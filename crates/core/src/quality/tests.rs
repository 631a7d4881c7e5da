use super::report::Cause;
use super::*;
use crate::domain::{Flag, Quality};

fn id(name: &str) -> CameraId {
    name.parse().unwrap()
}

fn at(seconds: u64) -> SteadyTime {
    SteadyTime::MIN + std::time::Duration::from_secs(seconds)
}

/// Changes a sound track's review, and its warmth.
type Fault = fn(&mut Review, &mut i8);
const SOUND: Fault = |_, _| {};
const FAULTS: [(Cause, Fault); 4] = [
    (Cause::SwappedColours, |_, warmth| *warmth = -*warmth),
    (Cause::PartialBodies, |review, _| {
        review.quality = review.quality.with(Flag::CutOff)
    }),
    (Cause::BrokenTracks, |review, _| {
        review.mends_break = review.key.get() % 2 == 0
    }),
    (Cause::FewLinks, |review, _| {
        review.crosses_cameras = review.key.get() % 3 == 0
    }),
];

fn show(monitor: &mut Monitor, camera: &str, tracks: u64, fault: Fault) {
    for number in 0..tracks {
        let mut warmth = if number % 4 == 0 { -5 } else { 9 };
        let mut review = Review {
            key: TrackKey::new(number),
            camera: id(camera),
            quality: Quality::default(),
            link: (number % 10 > 0).then_some(0.8),
            elsewhere: 0.05,
            crosses_cameras: number % 10 > 0,
            returns: false,
            mends_break: false,
        };
        fault(&mut review, &mut warmth);
        monitor.see_warmth(review.key, warmth);
        monitor.see_review(&review);
    }
}

fn cause(monitor: &Monitor, camera: &str) -> Option<Cause> {
    let notice = monitor.report([&id(camera)]).cameras.remove(0).notice;
    notice.map(|notice| notice.cause)
}

#[test]
fn a_camera_that_differs_from_the_others_is_named_with_its_cause() {
    for (expected, fault) in FAULTS {
        let mut monitor = Monitor::default();
        show(&mut monitor, "sound", 150, SOUND);
        show(&mut monitor, "odd", 150, fault);
        assert_eq!(
            [cause(&monitor, "sound"), cause(&monitor, "odd")],
            [None, Some(expected)]
        );
    }
}

#[test]
fn upper_bodies_are_named_after_a_few_tracks() {
    let mut monitor = Monitor::default();
    show(&mut monitor, "door", 6, SOUND);
    show(&mut monitor, "counter", 6, FAULTS[1].1);
    assert_eq!(cause(&monitor, "counter"), Some(Cause::PartialBodies));
}

#[test]
fn an_only_camera_is_compared_with_its_past_even_after_a_restart_until_it_is_mended() {
    for (expected, fault) in FAULTS {
        let (mut before, mut monitor) = (Monitor::default(), Monitor::default());
        show(&mut before, "only", 1500, SOUND);
        for (camera, saved) in before.take_changes() {
            monitor.restore(&camera, &saved);
        }
        show(&mut monitor, "only", 200, fault);
        assert_eq!(cause(&monitor, "only"), Some(expected));
        show(&mut monitor, "only", 100, SOUND);
        assert_eq!(cause(&monitor, "only"), None);
    }
}

#[test]
fn what_is_so_of_every_camera_and_always_was_is_no_fault() {
    for (_, fault) in FAULTS {
        let mut monitor = Monitor::default();
        show(&mut monitor, "a", 300, fault);
        show(&mut monitor, "b", 300, fault);
        assert_eq!(cause(&monitor, "a"), None);
    }
}

#[test]
fn the_figures_are_the_means_of_the_reviews() {
    let mut monitor = Monitor::default();
    show(&mut monitor, "a", 5, SOUND);
    assert_eq!(monitor.report([]).site.linked, None);
    show(&mut monitor, "a", 1000, SOUND);
    let figures = monitor.report([]).site;
    assert_eq!(
        (figures.wrong_links, figures.missed_links),
        (Some(0.2), Some(0.05))
    );
    assert!((figures.linked.unwrap() - 0.9).abs() < 0.005);
}

#[test]
fn a_frozen_frame_of_three_people_is_noticed_until_it_moves() {
    let mut monitor = Monitor::default();
    for second in 0..120 {
        monitor.see(Sample::crop(
            id("a"),
            at(second),
            &vec![(second % 3) as f32].into(),
        ));
    }
    assert_eq!(cause(&monitor, "a"), Some(Cause::FrozenPicture));
    monitor.see(Sample::crop(id("a"), at(120), &vec![7.0].into()));
    assert_eq!(cause(&monitor, "a"), None);
}

#[test]
fn a_drifting_clock_is_noticed_and_a_slow_network_is_not() {
    let mut monitor = Monitor::default();
    for second in 0..3600 {
        let held_up = (second % 7 * 10) as f64;
        monitor.see_delay(&id("slow"), at(second), 0.2 + held_up);
        monitor.see_delay(&id("gains"), at(second), -0.005 * second as f64 + held_up);
    }
    let causes = ["slow", "gains"].map(|camera| cause(&monitor, camera));
    assert_eq!(causes, [None, Some(Cause::ClockDrift)]);
}

fn restarted(monitor: &mut Monitor) -> Monitor {
    let mut next = Monitor::default();
    for (camera, saved) in monitor.take_changes() {
        next.restore(&camera, &saved);
    }
    next
}

#[test]
fn a_frozen_picture_and_a_drifting_clock_last_through_a_restart() {
    let mut monitor = Monitor::default();
    for second in 0..3600 {
        monitor.see(Sample::crop(
            id("a"),
            at(second),
            &vec![(second % 3) as f32].into(),
        ));
        monitor.see_delay(&id("b"), at(second), 0.005 * second as f64);
    }
    let mut monitor = restarted(&mut monitor);
    assert_eq!(cause(&monitor, "b"), Some(Cause::ClockDrift));
    monitor.see(Sample::crop(id("a"), at(3700), &vec![1.0].into()));
    assert_eq!(cause(&monitor, "a"), Some(Cause::FrozenPicture));
    monitor.see(Sample::crop(id("a"), at(3701), &vec![7.0].into()));
    assert_eq!(cause(&restarted(&mut monitor), "a"), None);
}
