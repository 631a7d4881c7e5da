//! People who pass three cameras, and a feed that sends each item until it is acknowledged.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use crate::domain::{CameraId, Extras, Quality, Sketch, SteadyTime, TrackId};
use crate::engine::{
    Accepted, Content, DescribedCrop, Header, IdempotencyKey, Item, Mark, Outcome, PositionKey,
    Rejection,
};

pub const DIMENSIONS: usize = 32;
/// Any key will do.
pub const POSITION: PositionKey = PositionKey::HubHasRun;
pub const CAMERAS: [&str; 3] = ["gate", "hall", "yard"];
const PEOPLE: usize = 60;
const IN_VIEW_AT_MOST: usize = 4;
/// Longer than any run.
const KEYS_LAST: Duration = Duration::from_secs(365 * 24 * 3600);

/// One tracker's id, while it is in use.
struct Pass {
    person: usize,
    camera: CameraId,
    track: TrackId,
    items_left: u32,
}

pub struct Feed {
    people: Vec<Vec<f32>>,
    in_view: Vec<Pass>,
    passes: usize,
    /// Every item so far. Its number is its place.
    items: Vec<Item>,
    /// The first answer to each item that has had one. They are answered in order.
    answers: Vec<Outcome>,
    /// The items that the engine has been given, and has not answered.
    in_flight: VecDeque<usize>,
    /// The next item to send.
    next: usize,
}

pub fn random_values(random: &mut ChaCha8Rng) -> Vec<f32> {
    (0..DIMENSIONS)
        .map(|_| random.random_range(-1.0..1.0))
        .collect()
}

impl Feed {
    pub fn new(random: &mut ChaCha8Rng) -> Self {
        Self {
            people: (0..PEOPLE).map(|_| random_values(random)).collect(),
            in_view: Vec::new(),
            passes: 0,
            items: Vec::new(),
            answers: Vec::new(),
            in_flight: VecDeque::new(),
            next: 0,
        }
    }

    /// Makes the next item of someone in view.
    pub fn capture(&mut self, time: SteadyTime, random: &mut ChaCha8Rng) {
        if self.in_view.len() < random.random_range(1..=IN_VIEW_AT_MOST) {
            self.passes += 1;
            self.in_view.push(Pass {
                person: random.random_range(0..PEOPLE),
                camera: CAMERAS[random.random_range(0..CAMERAS.len())]
                    .parse()
                    .unwrap(),
                track: format!("pass-{:06}", self.passes).parse().unwrap(),
                items_left: if random.random_bool(0.1) {
                    30
                } else {
                    random.random_range(1..6)
                },
            });
        }
        let (place, number) = (random.random_range(0..self.in_view.len()), self.items.len());
        let pass = &mut self.in_view[place];
        pass.items_left -= 1;
        // The tracker switches to someone else.
        if pass.items_left == 15 {
            pass.person = random.random_range(0..PEOPLE);
        }
        let mut header = Header::new(pass.camera.clone(), time);
        header.track = Some(pass.track.clone());
        header.end = pass.items_left == 0 && random.random_bool(0.8);
        // People pace to and fro across the line, and in and out of the area.
        let x = 100 * (pass.items_left % 6).abs_diff(3);
        header.position = format!("{x},100,40,100").parse().ok();
        header.crop.reference = Some(format!("crop {number} of {}", pass.track));
        header.key = Some(IdempotencyKey::new(&[&number.to_le_bytes()], KEYS_LAST));
        header.mark = Some(Mark::Position {
            key: POSITION,
            value: number.to_string(),
        });
        let content = match random.random_range(0..20) {
            0 => Content::SignOfLife { thinned: false },
            1 => Content::Nothing,
            2 => Content::Refused(Rejection::Internal {
                cause: "a bad picture".to_owned(),
            }),
            _ => Content::Crop(describe(&self.people[pass.person], &pass.track, random)),
        };
        if pass.items_left == 0 {
            self.in_view.remove(place);
        }
        self.items.push(Item { header, content });
    }

    /// All that has not been sent since the last crash.
    pub fn send(&mut self) -> Vec<Item> {
        let unsent = self.next..self.items.len();
        self.next = self.items.len();
        self.in_flight.extend(unsent.clone());
        self.items[unsent].to_vec()
    }

    /// An accepted item once more, as if its acknowledgement had been lost on the way.
    pub fn send_again(&mut self, random: &mut ChaCha8Rng) -> Option<Item> {
        let number = random.random_range(0..=self.answers.len());
        self.answers.get(number)?.as_ref().ok()?;
        self.in_flight.push_back(number);
        let mut item = self.items[number].clone();
        item.header.mark = None;
        Some(item)
    }

    pub fn answer(&mut self, outcome: Outcome) {
        let number = self
            .in_flight
            .pop_front()
            .expect("only an item is answered");
        let is_refused = matches!(self.items[number].content, Content::Refused(_));
        assert_eq!(outcome.is_err(), is_refused, "item {number}: {outcome:?}");
        if number < self.answers.len() {
            assert!(outcome.unwrap().repeat, "item {number} took effect twice");
        } else {
            assert_eq!(number, self.answers.len());
            self.answers.push(outcome);
        }
    }

    /// What is unanswered will be sent again.
    pub fn lose_connection(&mut self) {
        self.in_flight.clear();
        self.next = self.answers.len();
    }

    pub fn acknowledged(&self) -> usize {
        self.answers.len()
    }

    pub fn is_done(&self) -> bool {
        self.answers.len() == self.items.len()
    }

    fn crops(&self) -> impl Iterator<Item = (&Header, &Accepted)> {
        let answered = self.items.iter().zip(&self.answers);
        let crops = answered.filter(|(item, _)| matches!(item.content, Content::Crop(_)));
        crops.map(|(item, answer)| (&item.header, answer.as_ref().unwrap()))
    }

    /// Of the acknowledged crops, in order.
    pub fn crop_references(&self) -> Vec<String> {
        let references = self
            .crops()
            .map(|(header, _)| header.crop.reference.clone());
        references.map(Option::unwrap).collect()
    }

    /// How many crops were acknowledged under each tracker's id.
    pub fn crops_by_track(&self) -> BTreeMap<TrackId, u32> {
        let mut counts = BTreeMap::new();
        for (_, accepted) in self.crops() {
            // A repeat names no track once that has been erased.
            if let Some((track, _)) = &accepted.track {
                *counts.entry(track.clone()).or_default() += 1;
            }
        }
        counts
    }
}

/// Its pictures spell out its tracker's id, so that they can be found in the store's files.
fn describe(person: &[f32], track: &TrackId, random: &mut ChaCha8Rng) -> DescribedCrop {
    let noisy = person
        .iter()
        .map(|value| value + random.random_range(-0.25..0.25));
    let values = Vec::from_iter(noisy);
    let extras = Extras {
        sketch: Some(Sketch::of(&values)),
        warmth: Some(5),
    };
    DescribedCrop {
        thumbnail: Some(format!("thumbnail of {track}").into_bytes()),
        descriptor: Some(format!("descriptor of {track}").into_bytes()),
        ..DescribedCrop::new(values.into(), Quality::default(), extras)
    }
}
