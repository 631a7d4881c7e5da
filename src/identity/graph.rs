//! The camera graph: where people go next, how long they take, and how many arrive unannounced.
//!
//! After a track on camera a, the same person's next track starts on camera b after t seconds with
//! density share(a, b) shape(a, b, t). Shares sum to less than 1; the rest leave for good. A
//! link's shape leans on the whole site's until it has transits of its own, and the site's leans
//! on a broad default. Counts fade as more come in, so the graph follows drifting clocks.
//!
//! A camera keeps its [`MAX_LINKS`] busiest links, so memory is linear in the number of cameras.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::cameras::CameraIndex;
use super::histogram::{Histogram, Place};
use super::limits::Bounds;
use super::records::{Dirty, Key};
use crate::domain::CameraId;
use crate::model::Departures;

pub const MAX_LINKS: usize = 24;

/// Before anything is learnt: the share of tracks that are followed by another, on another camera
/// and on the same one.
const FOLLOWED: [f32; 2] = [0.6, 0.1];
/// This much of the default density stays beside the learnt one, so that a route or a time that
/// has not been seen can still be found.
const DEFAULT_SHARE: f32 = 0.35;
/// However long ago a track ended, it may have been its person's last with this chance.
const LEAST_SURVIVAL: f32 = 0.05;

/// What each estimate leans on is worth this many observations of its own.
const PRIOR_TRACKS: f32 = 20.0;
const PRIOR_DEPARTURES: f32 = 10.0;
const PRIOR_SITE_TRANSITS: f32 = 30.0;
const PRIOR_LINK_TRANSITS: f32 = 8.0;
/// A model's transits count as this many tracks a camera at most.
const KNOWN_TRACKS: f32 = 100.0;

/// Counts fade over this many tracks, or for a link's times this many transits.
const SITE_MEMORY: f32 = 2000.0;
const NODE_MEMORY: f32 = 500.0;
const LINK_MEMORY: f32 = 100.0;

/// Before anything is learnt, transits are spread over every time scale. One camera sees no one
/// twice at once, and sees people again at once when its tracker breaks a track.
static DEFAULT_SHAPES: LazyLock<[Histogram; 2]> = LazyLock::new(|| {
    let tail = |seconds: f32| (1.0 + seconds / 60.0).powf(-0.3);
    [
        Histogram::shaped(|s| {
            if s < 0.0 {
                0.5 / (1.0 + (s / 15.0).powi(2))
            } else {
                tail(s)
            }
        }),
        Histogram::shaped(|s| {
            if s < -1.5 {
                0.0
            } else {
                tail(s) * (1.0 + 3.0 / (1.0 + (s / 4.0).powi(2)))
            }
        }),
    ]
});

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// Transits, fading with the camera's `departures`.
    count: f32,
    /// The latest transits' times.
    pub times: Histogram,
}

/// What is known of the tracks on one camera.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Its tracks.
    departures: f32,
    /// Those that were someone new.
    newcomers: f32,
    /// The times to the next track, on any camera.
    onward: Histogram,
    pub links: BTreeMap<CameraIndex, Link>,
}

impl Node {
    pub fn is_blank(&self) -> bool {
        self.departures == 0.0
    }

    /// The node for transits learnt beforehand. They count as few tracks, so the present soon
    /// outweighs them.
    pub fn known(known: &Departures, mut index: impl FnMut(&CameraId) -> CameraIndex) -> Self {
        let departures = (known.tracks as f32).clamp(1.0, KNOWN_TRACKS);
        let worth = |count: u32| departures * (count as f32 / known.tracks as f32).min(1.0);
        let mut node = Self {
            departures,
            newcomers: worth(known.newcomers),
            ..Self::default()
        };
        for transits in known.links.iter().take(MAX_LINKS) {
            let link = node.links.entry(index(&transits.to)).or_default();
            link.count = worth(transits.count);
            let each = link.count / transits.seconds.len() as f32;
            for place in transits.seconds.iter().map(|&seconds| Place::of(seconds)) {
                link.times.add(place, each);
                node.onward.add(place, each);
            }
        }
        node
    }
}

/// The same over the whole site. The two histograms are across cameras, and within one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    tracks: f32,
    transits: [Histogram; 2],
}

/// How many links share the transits of this one's kind, before any is learnt.
fn choices(from: CameraIndex, to: CameraIndex, peers: usize) -> f32 {
    if from == to {
        return 1.0;
    }
    (peers.clamp(2, MAX_LINKS) - 1) as f32
}

#[derive(Default)]
pub struct Graph {
    pub site: Site,
    nodes: Vec<Node>,
    blank: Node,
    /// The links again, by the camera reached.
    inward: BTreeSet<(CameraIndex, CameraIndex)>,
    pub dirty: Dirty,
}

impl Graph {
    pub fn node(&self, camera: CameraIndex) -> &Node {
        self.nodes.get(camera.get()).unwrap_or(&self.blank)
    }

    fn node_mut(&mut self, camera: CameraIndex) -> &mut Node {
        if self.nodes.len() <= camera.get() {
            self.nodes.resize(camera.get() + 1, Node::default());
        }
        self.dirty.insert(Key::Node(camera));
        &mut self.nodes[camera.get()]
    }

    pub fn set_node(&mut self, camera: CameraIndex, node: Node) {
        let links: Vec<_> = node.links.keys().map(|&to| (to, camera)).collect();
        for to in std::mem::replace(self.node_mut(camera), node)
            .links
            .into_keys()
        {
            self.inward.remove(&(to, camera));
        }
        self.inward.extend(links);
    }

    /// The site's share of tracks that are followed by another, elsewhere or on the same camera.
    fn site_share(&self, same: bool) -> f32 {
        let (kind, prior) = (usize::from(same), PRIOR_TRACKS);
        (self.site.transits[kind].total() + prior * FOLLOWED[kind]) / (self.site.tracks + prior)
    }

    /// The share of the site's such transits that `measure` picks from a histogram.
    fn site_shape(&self, same: bool, measure: impl Fn(&Histogram) -> f32) -> f32 {
        let (kind, prior) = (usize::from(same), PRIOR_SITE_TRANSITS);
        let learnt = &self.site.transits[kind];
        (measure(learnt) + prior * measure(&DEFAULT_SHAPES[kind])) / (learnt.total() + prior)
    }

    /// The share of tracks on `from` whose person is next seen on `to`, out of `peers` cameras.
    pub fn share(&self, from: CameraIndex, to: CameraIndex, peers: usize) -> f32 {
        let (node, prior) = (self.node(from), PRIOR_DEPARTURES);
        let expected = self.site_share(from == to) / choices(from, to, peers);
        let count = node.links.get(&to).map_or(0.0, |link| link.count);
        (count + prior * expected) / (node.departures + prior)
    }

    /// The chance a second that a track on `from` is next followed on `to`, `seconds` after it.
    pub fn density(
        &self,
        (from, to): (CameraIndex, CameraIndex),
        seconds: f32,
        peers: usize,
        stated: Option<Bounds>,
    ) -> f32 {
        let (place, prior) = (Place::of(seconds), PRIOR_LINK_TRANSITS);
        let mut expected = self.site_shape(from == to, |shape| shape.at(place));
        let mut peers = peers;
        if let Some((min, max)) = stated {
            // A stated link is one that people take, and all who do arrive within its bounds.
            let ends = [min, max].map(|end| Place::of(end.clamp(-1e6, 1e6)));
            let within = |shape: &Histogram| shape.below(ends[1]) - shape.below(ends[0]);
            expected /= self.site_shape(from == to, within).max(0.05);
            peers = peers.min(3);
        }
        let shape = match self.node(from).links.get(&to) {
            Some(link) => (link.times.at(place) + prior * expected) / (link.times.total() + prior),
            None => expected,
        };
        let kind = usize::from(from == to);
        let floor = DEFAULT_SHARE * FOLLOWED[kind] / choices(from, to, peers)
            * DEFAULT_SHAPES[kind].at(place);
        (self.share(from, to, peers) * shape + floor) * place.slope
    }

    /// The chance that no track has followed one on `camera` within `seconds`.
    pub fn survival(&self, camera: CameraIndex, seconds: f32) -> f32 {
        let (node, place, prior) = (self.node(camera), Place::of(seconds), PRIOR_DEPARTURES);
        let expected =
            |same| self.site_share(same) * self.site_shape(same, |shape| shape.below(place));
        let followed = node.onward.below(place) + prior * (expected(false) + expected(true));
        (1.0 - followed / (node.departures + prior)).max(LEAST_SURVIVAL)
    }

    /// The share of a camera's tracks that are someone new.
    pub fn newcomers(&self, camera: CameraIndex) -> f32 {
        let (node, prior) = (self.node(camera), PRIOR_TRACKS);
        let expected = 1.0 - self.site_share(false) - self.site_share(true);
        ((node.newcomers + prior * expected) / (node.departures + prior)).max(0.02)
    }

    /// The learnt links into a camera, with the cameras they come from.
    pub fn links_into(&self, to: CameraIndex) -> impl Iterator<Item = (CameraIndex, &Link)> {
        let sources = self
            .inward
            .range((to, CameraIndex::FIRST)..=(to, CameraIndex::LAST));
        sources.map(move |&(_, from)| (from, &self.node(from).links[&to]))
    }

    /// Learns from a track on `to`. Each origin is a camera that its person may have been seen on
    /// last, the seconds since, and the probability of that.
    pub fn learn(&mut self, to: CameraIndex, origins: &[(CameraIndex, f32, f32)]) {
        let fade = 1.0 - 1.0 / SITE_MEMORY;
        self.site.tracks = self.site.tracks * fade + 1.0;
        self.site
            .transits
            .iter_mut()
            .for_each(|times| times.scale(fade));
        self.dirty.insert(Key::Site);

        let fade = 1.0 - 1.0 / NODE_MEMORY;
        let known: f32 = origins.iter().map(|origin| origin.2).sum();
        let node = self.node_mut(to);
        node.departures = node.departures * fade + 1.0;
        node.newcomers = node.newcomers * fade + (1.0 - known).max(0.0);
        node.onward.scale(fade);
        node.links.values_mut().for_each(|link| link.count *= fade);

        for &(from, seconds, probability) in origins {
            self.add_transit(from, to, Place::of(seconds), probability);
        }
    }

    fn add_transit(&mut self, from: CameraIndex, to: CameraIndex, place: Place, count: f32) {
        self.site.transits[usize::from(from == to)].add(place, count);
        let node = self.node_mut(from);
        node.onward.add(place, count);
        let full = node.links.len() == MAX_LINKS && !node.links.contains_key(&to);
        let weakest = node
            .links
            .iter()
            .min_by(|a, b| a.1.count.total_cmp(&b.1.count));
        let dropped = weakest.map(|(&weakest, _)| weakest).filter(|_| full);
        dropped.and_then(|dropped| node.links.remove(&dropped));

        let link = node.links.entry(to).or_default();
        link.count += count;
        link.times.scale(1.0 - count / LINK_MEMORY);
        link.times.add(place, count);
        dropped.map(|dropped| self.inward.remove(&(dropped, from)));
        self.inward.insert((to, from));
    }
}
