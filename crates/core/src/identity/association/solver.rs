//! Solving a zone's whole window, and placing one new track between two such solutions.

use super::edges::Edge;
use super::propagation::{Beliefs, Prior};
use super::window::Window;
use crate::domain::{Timestamp, TrackKey};
use crate::identity::evidence::Vectors;
use crate::identity::gallery::{
    Association, BinPosition, CameraIndex, Counts, Gallery, Histogram, PREDECESSORS, Track,
    TrackSlot, TransitCounts, ZoneAssociation,
};

/// A window is solved again once it has this share of new tracks, so the cost for each track is fixed.
const NEW_SHARE: f32 = 1.0 / 6.0;
/// Each solution goes on from the last with this many steps of EM, each of this many passes of messages.
const STEPS: usize = 4;
const PASSES: usize = 2;
/// The counts of tracks that have left the window fade over this many tracks.
const MEMORY_TRACKS: f32 = 1000.0;
/// A long transit is visible only from the window's earlier tracks, so each one observed is given a
/// higher weight. This is the largest weight.
const MOST_EXTRAPOLATED: f32 = 3.0;
/// A predecessor less likely than this is not kept.
const NEGLIGIBLE: f32 = 0.01;

pub struct Solution {
    pub zone: ZoneAssociation,
    pub tracks: Vec<(TrackSlot, Association)>,
}

/// Whether a camera's zone has enough new tracks to be solved again.
pub fn is_due(gallery: &Gallery, camera: CameraIndex) -> bool {
    let enough = (NEW_SHARE * gallery.zone(camera).association.window_tracks as f32).max(2.0);
    gallery.unsolved(camera).nth(enough as usize - 1).is_some()
}

/// Solves the window of a camera's zone, unless it is empty.
pub fn solve(gallery: &Gallery, vectors: &mut Vectors, camera: CameraIndex) -> Option<Solution> {
    let (window, before) = (
        Window::of(gallery, vectors, camera, None),
        &gallery.zone(camera).association,
    );
    let span = Span::of(&window)?;
    let rows = Vec::from_iter((0..window.tracks.len()).map(|place| window.row(place)));
    let spreads = relative(rows.iter().map(|row| row.spread).collect());
    let mut edges = Vec::new();
    for (later, row) in rows.iter().enumerate() {
        edges.extend(Edge::all_into(gallery, &window, later, row, &spreads));
    }
    edges.sort_by_key(|edge| edge.link);

    let mut beliefs = Beliefs::new(window.tracks.len(), edges.len());
    let (mut all, mut latest) = (before.all.clone(), None);
    for _ in 0..STEPS {
        let estimate = Estimate::of(&window, &span, &edges, &all, &mut beliefs);
        let counts = estimate.counts(&window, &span, &edges, &all);
        all.clone_from(&before.past);
        all.add(&counts, 1.0);
        latest = Some((estimate, counts));
    }
    let (estimate, counts) = latest?;

    let mut candidates = vec![Vec::new(); window.tracks.len()];
    for (edge, &probability) in edges.iter().zip(&estimate.edges) {
        candidates[edge.later].push((window.tracks[edge.earlier].key, probability));
    }
    let association = |(place, candidates): (usize, Vec<_>)| {
        let [newcomer, preceded]: [[f32; 2]; 2] = estimate.tracks[place];
        let association = Association {
            predecessors: likeliest(candidates),
            preceded: preceded[0] + preceded[1],
            followed: newcomer[1] + preceded[1],
            spread: rows[place].spread,
        };
        (window.slots[place], association)
    };
    Some(Solution {
        tracks: candidates
            .into_iter()
            .enumerate()
            .map(association)
            .collect(),
        zone: ZoneAssociation {
            past: past_after(before, &window, &counts),
            all,
            solved_through: *gallery.zone(camera).tracks.last_key_value()?.0,
            window_tracks: window.tracks.len() as u32,
            window_seconds: span.last.seconds_since(span.first) as f32,
        },
    })
}

/// Adds the tracks that have left the window to the past counts. Their own counts are no longer
/// known, so the same number of average tracks is added.
fn past_after(before: &ZoneAssociation, window: &Window, counts: &Counts) -> Counts {
    let stayed = window
        .tracks
        .iter()
        .filter(|track| track.key <= before.solved_through);
    let left = (before.window_tracks as f32 - stayed.count() as f32).max(0.0);
    let mut past = Counts::default();
    past.add(&before.past, (-left / MEMORY_TRACKS).exp());
    past.add(counts, (left / counts.tracks).min(1.0));
    past
}

/// Finds one new track's predecessors, without solving the rest of the window again.
pub fn associate(gallery: &Gallery, vectors: &mut Vectors, slot: TrackSlot) -> Association {
    let (track, counts) = (
        &gallery[slot],
        &gallery.zone(gallery[slot].camera).association.all,
    );
    let window = Window::of(gallery, vectors, track.camera, Some(slot));
    let (row, own) = (window.row(0), track.association.clone().unwrap_or_default());
    let spread = |track: &&Track| {
        track
            .association
            .as_ref()
            .map_or(row.spread, |association| association.spread)
    };
    let spreads = relative(window.tracks.iter().map(spread).collect());
    let arrivals = track.traffic * counts.newcomers(track.camera);
    let mut candidates = Vec::new();
    for edge in Edge::all_into(gallery, &window, 0, &row, &spreads) {
        let earlier = window.tracks[edge.earlier];
        let (preceded, followed) = (earlier.association.as_ref())
            .map_or((0.5, 0.0), |association| {
                (association.preceded, association.followed)
            });
        let is_free = (1.0 - followed + own.after(earlier.key)).clamp(NEGLIGIBLE, 1.0);
        let unfollowed = counts.unfollowed(earlier.camera, edge.transit);
        let goes_on = (1.0 - preceded) * counts.persistence(0) / unfollowed[0]
            + preceded * counts.persistence(1) / unfollowed[1];
        let likelihood = edge.likelihood(&counts.link(edge.link.0, edge.link.1));
        candidates.push((earlier.key, is_free * goes_on * likelihood / arrivals));
    }
    let outside = Span::of(&window).map_or(0.0, |span| span.outside(counts, track));
    let total = 1.0 + outside + candidates.iter().map(|candidate| candidate.1).sum::<f32>();
    candidates
        .iter_mut()
        .for_each(|candidate| candidate.1 /= total);
    Association {
        predecessors: likeliest(candidates),
        preceded: 1.0 - total.recip(),
        followed: own.followed,
        spread: row.spread,
    }
}

fn likeliest(mut candidates: Vec<(TrackKey, f32)>) -> Vec<(TrackKey, f32)> {
    candidates.retain(|candidate| candidate.1 >= NEGLIGIBLE);
    candidates.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    candidates.into_iter().take(PREDECESSORS).collect()
}

/// Each number over their mean.
fn relative(mut values: Vec<f32>) -> Vec<f32> {
    let mean = values.iter().sum::<f32>() / values.len() as f32;
    values.iter_mut().for_each(|value| *value /= mean);
    values
}

/// The time that a window covers.
struct Span {
    first: Timestamp,
    last: Timestamp,
}

impl Span {
    fn of(window: &Window) -> Option<Self> {
        Some(Self {
            first: window.tracks.iter().map(|track| track.first).min()?,
            last: window.tracks.iter().map(|track| track.last).max()?,
        })
    }

    /// How long a successor has had to appear.
    fn since(&self, track: &Track) -> BinPosition {
        BinPosition::of(self.last.seconds_since(track.last) as f32)
    }

    /// The odds that a track's predecessor came before the window, against it having none.
    fn outside(&self, counts: &Counts, track: &Track) -> f32 {
        let age = BinPosition::of(track.first.seconds_since(self.first) as f32);
        let within = counts.followed_within(0, age) + counts.followed_within(1, age);
        let longer = (1.0 - within / (counts.followed_ever(0) + counts.followed_ever(1))).max(0.0);
        longer * (counts.newcomers(track.camera).recip() - 1.0)
    }
}

/// The probabilities of a window's edges, and of its tracks' states.
struct Estimate {
    edges: Vec<f32>,
    tracks: Vec<[[f32; 2]; 2]>,
}

impl Estimate {
    /// The E step. The edges are in order of their links.
    fn of(
        window: &Window,
        span: &Span,
        edges: &[Edge],
        counts: &Counts,
        beliefs: &mut Beliefs,
    ) -> Self {
        let prior = |track: &&Track| Prior {
            unfollowed: counts.unfollowed(track.camera, span.since(track)),
            persistence: [0, 1].map(|stage| counts.persistence(stage)),
            outside: span.outside(counts, track),
        };
        let priors = Vec::from_iter(window.tracks.iter().map(prior));
        let mut odds = Vec::with_capacity(edges.len());
        for edges in edges.chunk_by(|a, b| a.link == b.link) {
            let (from, to) = edges[0].link;
            let (link, newcomers) = (counts.link(from, to), counts.newcomers(to));
            let arrivals = |edge: &Edge| window.tracks[edge.later].traffic * newcomers;
            odds.extend(
                edges
                    .iter()
                    .map(|edge| f64::from(edge.likelihood(&link) / arrivals(edge))),
            );
        }
        let ends = Vec::from_iter(edges.iter().map(|edge| (edge.earlier, edge.later)));
        for _ in 0..PASSES {
            beliefs.propagate(&priors, &ends, &odds);
        }
        let (edges, tracks) = (odds.iter().enumerate(), priors.iter().enumerate());
        Self {
            edges: edges
                .map(|(number, &odds)| beliefs.edge(number, odds))
                .collect(),
            tracks: tracks
                .map(|(place, prior)| beliefs.track(place, prior))
                .collect(),
        }
    }

    /// The M step. `before` is what the estimate was made with.
    fn counts(&self, window: &Window, span: &Span, edges: &[Edge], before: &Counts) -> Counts {
        let (mut counts, mut waits) = (Counts::default(), Histogram::default());
        for (track, states) in window.tracks.iter().zip(&self.tracks) {
            let followed = before.followed_from(track.camera, span.since(track));
            for (stage, [ended, went_on]) in states.iter().enumerate() {
                counts.followed[stage] += went_on;
                counts.expected[stage] += (ended + went_on) * followed;
            }
            let (camera, newcomer) = (
                counts.cameras.entry(track.camera).or_default(),
                states[0][0] + states[0][1],
            );
            camera.tracks += 1.0;
            camera.newcomers += newcomer;
            counts.tracks += 1.0;
            counts.newcomers += newcomer;
            counts.log_samples += (track.appearance.samples.max(1) as f32).ln();
            waits.add_unsmoothed(span.since(track), 1.0);
        }
        let could_show = waits.shares_above();
        let mut probabilities = self.edges.iter();
        for edges in edges.chunk_by(|a, b| a.link == b.link) {
            let mut link = TransitCounts::default();
            for (edge, probability) in edges.iter().zip(&mut probabilities) {
                let count =
                    probability * could_show.at(edge.transit).recip().min(MOST_EXTRAPOLATED);
                link.times.add_unsmoothed(edge.transit, count);
                link.scores += count * edge.score;
            }
            link.times.smooth();
            let (from, to) = edges[0].link;
            counts.kinds[usize::from(from == to)].add(&link, 1.0);
            counts
                .cameras
                .entry(from)
                .or_default()
                .onward
                .add_scaled(&link.times, 1.0);
            counts.links.insert((from, to), link);
        }
        counts
    }
}
