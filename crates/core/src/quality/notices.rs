//! When a camera stands out, and what is likely to be the cause.
//!
//! Each sign is a share of tracks that is low on a sound camera. It is a fault only if it is high
//! now, and was low before or is low on the other cameras. So a site where everyone wears red, or
//! that has one camera, raises nothing.

use super::Camera;
use super::camera::{Counts, Sign};
use super::report::{Cause, Notice};

/// A clock has drifted once it is this many seconds further off than usual.
const DRIFT_SECONDS: f64 = 10.0;

struct Test {
    cause: Cause,
    sign: fn(&Counts) -> Sign,
    /// The sign must be above `high` now, and usually below `low`.
    high: f32,
    low: f32,
    /// The tracks that it must rest on. They fade, so 50 takes about 80 real ones.
    fewest: f32,
    seen: &'static str,
    remedy: &'static str,
}

/// The most telling first. On real cameras of five data sets, a tenth to a third of heads are bluer
/// than their bodies.
const TESTS: [Test; 4] = [
    Test {
        cause: Cause::SwappedColours,
        sign: |counts| counts.cold_heads,
        high: 0.58,
        low: 0.42,
        fewest: 50.0,
        seen: "people have heads bluer than their bodies",
        remedy: "Red and blue are likely swapped: check for BGR pixels that are encoded as RGB",
    },
    Test {
        cause: Cause::PartialBodies,
        sign: |counts| counts.cut_off,
        high: 0.6,
        low: 0.35,
        fewest: 5.0,
        seen: "tracks show only part of a person",
        remedy: "It likely sees people from the waist up, as behind a counter, and so fewer are \
                 linked to other cameras. If it can see whole people, check the boxes, and that \
                 they are x,y,w,h",
    },
    Test {
        cause: Cause::BrokenTracks,
        sign: |counts| counts.broken,
        high: 0.35,
        low: 0.15,
        fewest: 50.0,
        seen: "tracks take up one that had just broken off",
        remedy: "Its tracker likely keeps losing people: raise its frame rate or its patience",
    },
    Test {
        cause: Cause::FewLinks,
        sign: |counts| counts.alone,
        high: 0.5,
        low: 0.25,
        fewest: 50.0,
        seen: "tracks are linked to no other camera",
        remedy: "Look at its crops: they may show half a body, or be dark or blurred. If it \
                 sees people whom no other camera does, give it a zone of its own",
    },
];

/// The middle value of each sign over all cameras. Of two in the middle it is the lower.
pub struct Peers {
    signs: [Option<f32>; TESTS.len()],
    delay: Option<f64>,
}

fn middle<T: Copy + Into<f64>>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut values = Vec::from_iter(values);
    values.sort_by(|&a, &b| a.into().total_cmp(&b.into()));
    values.get(values.len().checked_sub(1)? / 2).copied()
}

impl Peers {
    pub fn of<'a>(cameras: impl Iterator<Item = &'a Camera> + Clone) -> Self {
        let recent = |test: &Test| {
            middle(
                (cameras.clone())
                    .filter_map(|camera| (test.sign)(&camera.counts).recent(test.fewest)),
            )
        };
        Self {
            signs: TESTS.each_ref().map(recent),
            delay: middle(cameras.filter_map(|camera| camera.clock.latest.map(f64::abs))),
        }
    }
}

/// One fault often shows several signs, so only the most telling is named. Still objects are a
/// separate matter.
pub fn find(camera: &Camera, peers: &Peers) -> Vec<Notice> {
    let mut signs = TESTS.iter().zip(peers.signs);
    let fault = frozen(camera)
        .or_else(|| drift(camera, peers))
        .or_else(|| signs.find_map(|(test, others)| test.apply(&camera.counts, others)));
    let still = camera.still.notice(camera.frame_size);
    fault.into_iter().chain(still).collect()
}

impl Test {
    fn apply(&self, counts: &Counts, others: Option<f32>) -> Option<Notice> {
        let sign = (self.sign)(counts);
        let now = sign.recent(self.fewest).filter(|&now| now > self.high)?;
        let usual = [
            (others, "on the other cameras"),
            (sign.past(self.fewest), "before"),
        ];
        let (usual, when) = (usual.into_iter())
            .find_map(|(usual, when)| Some((usual.filter(|&share| share < self.low)?, when)))?;
        let (now, usual, seen, remedy) = (100.0 * now, 100.0 * usual, self.seen, self.remedy);
        Some(Notice::new(
            self.cause,
            format!("{now:.0}% of its {seen}, against {usual:.0}% {when}. {remedy}"),
        ))
    }
}

fn frozen(camera: &Camera) -> Option<Notice> {
    let repeats = camera.freeze.repeats()?;
    Some(Notice::new(
        Cause::FrozenPicture,
        format!(
            "its last {repeats} crops repeat earlier ones exactly. Its picture is likely frozen: \
             restart the camera, or whatever reads it"
        ),
    ))
}

fn drift(camera: &Camera, peers: &Peers) -> Option<Notice> {
    let now = camera.clock.latest?;
    let usual = camera.clock.best?.min(peers.delay?);
    let way = if now > 0.0 { "behind" } else { "ahead of" };
    (now.abs() > usual + DRIFT_SECONDS).then(|| {
        Notice::new(
            Cause::ClockDrift,
            format!(
                "its crops are dated {:.0} s {way} their arrival, where {usual:.0} s is usual. Its \
             clock is likely drifting: set it by NTP",
                now.abs()
            ),
        )
    })
}
