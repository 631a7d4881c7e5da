//! Which identities a track is weighed against. The number is fixed, so that a decision costs the
//! same in any gallery; the rest are too far off in time or place for appearance to make up for.

use super::Matcher;
use super::cameras::CameraIndex;
use super::gallery::IdentitySlot;
use super::track::Track;
use crate::domain::Timestamp;

/// At most this many identities are weighed.
const CANDIDATES: usize = 256;
/// Half of them are sought along the busiest links into the camera, up to this many links.
const LINKS: usize = 8;
/// The search of the whole site reads at most this many tracks.
const SITE_TRACKS: usize = 1024;

/// Identities in the order found, each once.
#[derive(Default)]
struct Found {
    order: Vec<IdentitySlot>,
    /// A bit for each slot.
    seen: Vec<u64>,
}

impl Found {
    /// Takes identities until `more` are new or there is no room.
    fn take(&mut self, identities: impl Iterator<Item = IdentitySlot>, more: usize) {
        let full = CANDIDATES.min(self.order.len() + more);
        for slot in identities {
            if self.order.len() >= full {
                break;
            }
            let (word, bit) = (slot.0 / 64, 1 << (slot.0 % 64));
            self.seen.resize(self.seen.len().max(word + 1), 0);
            if self.seen[word] & bit == 0 {
                self.seen[word] |= bit;
                self.order.push(slot);
            }
        }
    }
}

impl Matcher {
    /// The identities worth weighing a track against: its own, those seen where and when its
    /// camera's links lead back to, and those seen nearest in time anywhere in its zone.
    pub(super) fn nearby(&self, track: &Track) -> Vec<IdentitySlot> {
        let mut found = Found::default();
        found.take(
            track
                .identity
                .and_then(|id| self.gallery.find(id))
                .into_iter(),
            1,
        );
        // With few enough identities, the search of the whole site finds them all.
        if self.gallery.len() > CANDIDATES / 2 {
            let each = CANDIDATES / 2 / LINKS;
            for (camera, seconds) in self.likely_origins(track.camera) {
                let left = track.first.as_millis() - (1000.0 * seconds) as i64;
                let (before, after) = self.gallery.around_on(camera, Timestamp::from_millis(left));
                found.take(before.take(each), each / 2);
                found.take(after.take(each), each / 2);
            }
        }
        let in_zone = |(camera, identity)| {
            self.limits
                .same_zone(camera, track.camera)
                .then_some(identity)
        };
        let (before, after) = self.gallery.around(track.first);
        found.take(
            after.take(SITE_TRACKS / 4).filter_map(in_zone),
            CANDIDATES / 8,
        );
        found.take(before.take(SITE_TRACKS).filter_map(in_zone), CANDIDATES);
        found.order
    }

    /// The cameras that people most often reach this one from, each with a typical transit.
    fn likely_origins(&self, to: CameraIndex) -> Vec<(CameraIndex, f32)> {
        let mut learnt: Vec<_> = self.graph.links_into(to).collect();
        learnt.sort_by(|a, b| b.1.times.total().total_cmp(&a.1.times.total()));
        let known = |from| {
            learnt
                .iter()
                .any(|link| link.0 == from && link.1.times.total() > 3.0)
        };
        let stated = self
            .limits
            .stated_into(to)
            .filter(|(from, _)| !known(*from));
        let stated = stated.map(|(from, (min, _))| (from, min.max(0.0)));
        let typical = learnt
            .iter()
            .map(|(from, link)| (*from, link.times.quantile(0.5)));
        std::iter::once((to, 0.0))
            .chain(stated)
            .chain(typical)
            .take(LINKS)
            .collect()
    }
}
