//! Who looks like a picture.
//!
//! Unlike a decision, a search reads the whole gallery. So it goes in steps of bounded cost, and the
//! gallery may change between them. It finds those who were there at its start and still are. It can
//! then be shown the tracks that a store has kept, and ranks them in the same way.

use std::collections::HashMap;

use super::evidence::Corrected;
use super::gallery::vector::Direction;
use super::gallery::{Gallery, Identity, PastTrack, View};
use super::reports::rounded;
use crate::domain::{CameraId, Embedding, IdentityId, Timestamp, TrackKey};

/// A step ends once it has read this many tracks, which costs about as much as a batch of crops.
pub const TRACKS_A_STEP: usize = 256;

/// An identity that resembles a picture.
#[derive(Debug, Clone, PartialEq)]
pub struct Likeness {
    pub identity: IdentityId,
    /// From -1 to 1, by appearance alone. It ranks identities, and is not a probability.
    pub similarity: f64,
    /// Its most similar track.
    pub track_key: TrackKey,
}

pub struct Query {
    pub embedding: Embedding,
    pub colourless: bool,
    /// The camera that took the picture.
    pub camera: Option<CameraId>,
    pub among: Among,
    pub limit: usize,
}

impl Query {
    /// A search for whoever looks like a track.
    pub(super) fn like(gallery: &Gallery, track: PastTrack, among: Among, limit: usize) -> Self {
        Self {
            embedding: unit(gallery, &track).into(),
            colourless: track.colourless,
            camera: Some(track.camera),
            among,
            limit,
        }
    }
}

/// The tracks that a search looks at. The default is all.
#[derive(Debug, Clone, Default)]
pub struct Among {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub cameras: Vec<CameraId>,
}

impl Among {
    pub fn has(&self, camera: &CameraId, first: Timestamp, last: Timestamp) -> bool {
        self.since.is_none_or(|since| last >= since)
            && self.until.is_none_or(|until| first <= until)
            && (self.cameras.is_empty() || self.cameras.contains(camera))
    }
}

/// How alike some tracks of one identity are to the probe.
#[derive(Clone, Copy)]
struct Score {
    sum: f32,
    tracks: u32,
    most: (f32, TrackKey),
}

impl Score {
    fn of(cosine: f32, track: TrackKey) -> Self {
        Self {
            sum: cosine,
            tracks: 1,
            most: (cosine, track),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            sum: self.sum + other.sum,
            tracks: self.tracks + other.tracks,
            most: if other.most.0 >= self.most.0 {
                other.most
            } else {
                self.most
            },
        }
    }

    fn similarity(self) -> f32 {
        (self.sum / self.tracks as f32 + self.most.0) / 2.0
    }

    fn likeness(self, identity: IdentityId) -> Likeness {
        Likeness {
            identity,
            similarity: rounded(self.similarity(), 3),
            track_key: self.most.1,
        }
    }
}

pub struct Search {
    query: Query,
    unread: Vec<IdentityId>,
    /// The most alike so far. There are spares, since some may leave before the end.
    best: Vec<(f32, IdentityId)>,
    past: HashMap<IdentityId, Score>,
}

impl Search {
    pub(super) fn new(gallery: &Gallery, query: Query) -> Self {
        let latest_first = gallery.by_seen.values().rev();
        Self {
            query,
            unread: latest_first.map(|&slot| gallery[slot].id).collect(),
            best: Vec::new(),
            past: HashMap::new(),
        }
    }

    pub(super) fn step(&mut self, gallery: &Gallery) -> Option<Vec<Likeness>> {
        let Some(probe) = self.probe(gallery) else {
            return Some(Vec::new());
        };
        let mut tracks = 0;
        while tracks < TRACKS_A_STEP
            && let Some(id) = self.unread.pop()
        {
            if let Some(&slot) = gallery.identity_by_id.get(&id) {
                tracks += gallery[slot].tracks.len();
                let score = self.compare(gallery, &probe, &gallery[slot]);
                self.best
                    .extend(score.map(|score| (score.similarity(), id)));
            }
        }
        self.best.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.best.truncate(self.query.limit.saturating_mul(2));
        self.unread.is_empty().then(|| self.report(gallery, &probe))
    }

    /// A picture from no known camera is corrected as if from the one that has seen most people.
    fn probe(&self, gallery: &Gallery) -> Option<Direction> {
        let colourless = self.query.colourless;
        let view = |camera| View { camera, colourless };
        let people = |&camera: &_| gallery.look(view(camera)).people;
        let busiest = || (gallery.camera_indexes()).max_by(|a, b| people(a).total_cmp(&people(b)));
        let named = (self.query.camera.as_ref()).and_then(|id| gallery.camera_by_id.get(id));
        let camera = named.copied().or_else(busiest)?;
        let unit = Direction::of(self.query.embedding.as_slice()).unit();
        Some(Corrected::of(gallery, view(camera), unit).whitened)
    }

    /// The best, as they are now.
    fn report(&self, gallery: &Gallery, probe: &Direction) -> Vec<Likeness> {
        let remaining = (self.best.iter()).filter_map(|&(_, id)| {
            let identity = &gallery[*gallery.identity_by_id.get(&id)?];
            Some(self.compare(gallery, probe, identity)?.likeness(id))
        });
        let mut found = Vec::from_iter(remaining.take(self.query.limit));
        found.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
        found
    }

    /// This goes past the cache of corrected vectors, from which it would drive those that
    /// decisions need.
    fn compare(&self, gallery: &Gallery, probe: &Direction, identity: &Identity) -> Option<Score> {
        let tracks = identity.tracks.iter().map(|&slot| &gallery[slot]);
        let scores = tracks
            .filter(|track| {
                (self.query.among).has(&gallery[track.camera].id, track.first, track.last)
            })
            .map(|track| {
                let unit = track.appearance.direction.unit();
                let corrected = Corrected::of(gallery, track.view(), unit);
                Score::of(probe.cosine(&corrected.whitened), track.key)
            });
        scores.reduce(Score::plus)
    }

    pub(super) fn read_past(&mut self, gallery: &Gallery, tracks: &[(IdentityId, PastTrack)]) {
        let Some(probe) = self.probe(gallery) else {
            return;
        };
        for (identity, track) in tracks {
            let Some(&camera) = gallery.camera_by_id.get(&track.camera) else {
                continue;
            };
            let view = View {
                camera,
                colourless: track.colourless,
            };
            let corrected = Corrected::of(gallery, view, unit(gallery, track));
            let score = Score::of(probe.cosine(&corrected.whitened), track.key);
            let entry = self.past.entry(*identity);
            entry
                .and_modify(|sum| *sum = sum.plus(score))
                .or_insert(score);
        }
    }

    /// The best of those found in the gallery and among the kept tracks, each once.
    pub fn with_past(mut self, mut found: Vec<Likeness>) -> Vec<Likeness> {
        for live in &mut found {
            let earlier = self
                .past
                .remove(&live.identity)
                .map(|past| past.likeness(live.identity));
            if let Some(better) = earlier.filter(|earlier| earlier.similarity > live.similarity) {
                *live = better;
            }
        }
        found.extend(self.past.into_iter().map(|(id, score)| score.likeness(id)));
        let rank = |a: &Likeness, b: &Likeness| {
            (b.similarity.total_cmp(&a.similarity)).then(b.track_key.cmp(&a.track_key))
        };
        if found.len() > self.query.limit {
            found.select_nth_unstable_by(self.query.limit, rank);
            found.truncate(self.query.limit);
        }
        found.sort_by(rank);
        found
    }
}

/// Values that the model has gained since the track was kept count as zeroes.
fn unit(gallery: &Gallery, track: &PastTrack) -> Vec<f32> {
    let mut values = track.direction.clone();
    values.resize(gallery.dimensions.unwrap_or(values.len()), 0);
    Direction::from_bytes(values.into_iter()).unit()
}
