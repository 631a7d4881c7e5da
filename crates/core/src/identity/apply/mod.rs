//! The one place that changes the gallery. It keeps the indexes, journals what changed and emits
//! the events. It decides nothing: each method does as it is told, and leaves the gallery whole.

mod agenda;
mod association;
mod cameras;
mod clocks;
mod corrections;
mod identities;
mod ids;
mod journal;
mod learning;
mod overlaps;
mod revival;
mod rewrite;
mod small_looks;
mod time;
mod tracks;
mod undo;

use super::gallery::{CameraIndex, Gallery, Timeline, Track, TrackSlot, Zone};
use agenda::Agenda;
use clocks::Clocks;
#[cfg(test)]
pub use identities::HELD_TRACKS;
pub use ids::IdSource;
pub use journal::{Journal, Record};
pub use learning::Predecessor;
pub use revival::DepartedTrack;
pub use rewrite::Rewrite;
pub use undo::Snapshot;

pub struct Editor {
    gallery: Gallery,
    pub journal: Journal,
    agenda: Agenda,
    /// After a change to them, call [`Self::advance`].
    pub clocks: Clocks,
    pub ids: IdSource,
    /// The number of tracks ever begun.
    pub tracks: u64,
    /// The number of times that any zone's look has changed.
    generations: u64,
}

impl Editor {
    /// Takes a gallery with no tracks, whose indexes are yet to be made. Configure it next.
    pub fn new(mut gallery: Gallery, ids: IdSource, tracks: u64) -> Self {
        if gallery.zones.first().is_none_or(|zone| zone.name.is_some()) {
            gallery.zones.insert(0, Zone::default());
        }
        for index in gallery.camera_indexes() {
            gallery
                .camera_by_id
                .insert(gallery[index].id.clone(), index);
            let reached = gallery.cameras[index.0 as usize].routes.links.keys();
            gallery.learnt.extend(reached.map(|&to| (to, index)));
        }
        gallery.timeline = Timeline::Present;
        Self {
            clocks: Clocks::new(gallery.now),
            gallery,
            journal: Journal::default(),
            agenda: Agenda::default(),
            ids,
            tracks,
            generations: 0,
        }
    }

    pub fn gallery(&self) -> &Gallery {
        &self.gallery
    }

    fn track_mut(&mut self, slot: TrackSlot) -> &mut Track {
        let track = &mut self.gallery.tracks[slot];
        self.journal.note(Record::Track(track.key));
        track
    }

    fn zone_mut(&mut self, camera: CameraIndex) -> &mut Zone {
        let number = self.gallery[camera].zone;
        let zone = &mut self.gallery.zones[number];
        self.journal.note(Record::Zone(zone.name.clone()));
        zone
    }
}
