//! The slow part of a change of model, done while the matcher goes on with the old one.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::KeptTrack;
use crate::domain::TrackKey;
use crate::identity::Looks;
use crate::model::Addition;

pub struct Preparation {
    pub looks: Looks,
    /// What the addition gives for each kept track.
    pub added: HashMap<TrackKey, Vec<f32>>,
}

impl Preparation {
    /// With no addition, it is for going back to the configured model.
    pub fn new(tracks: &[KeptTrack], addition: Option<&Addition>) -> Self {
        let (mut added, mut embeddings) = (HashMap::new(), Vec::new());
        for track in tracks {
            let values = track.means.embedding_with(addition);
            added.insert(
                track.key,
                values[track.means.embedding.bytes().len()..].to_vec(),
            );
            embeddings.push(values);
        }
        Self {
            looks: looks(tracks.iter().zip(embeddings), |track| track.identity),
            added,
        }
    }
}

/// Each camera's mean appearance. Each `person` counts once, however often they visit.
pub(super) fn looks<'a, P: Hash + Eq>(
    tracks: impl Iterator<Item = (&'a KeptTrack, Vec<f32>)>,
    person: fn(&KeptTrack) -> P,
) -> Looks {
    let mut seen = HashSet::new();
    let firsts = tracks.filter(|(track, _)| seen.insert((track.view(), person(track))));
    Looks::learn(firsts.map(|(track, values)| (track.view(), values)))
}
