//! How an identity might be two people.

use super::Vectors;
use super::candidates::{Pair, Probe};
use super::meeting::Meeting;
use crate::identity::gallery::vector::normalise;
use crate::identity::gallery::{Gallery, IdentitySlot, TrackSlot};
use crate::simd::dot;

/// Two tracks whose meeting scores this much are one walk.
const ONE_WALK: f32 = 1.5;

/// An identity's tracks in two groups that are as unlike as could be found.
pub struct Halves {
    /// The larger group stays, or the one that follows on from tracks no longer held.
    pub staying: Vec<TrackSlot>,
    pub leaving: Vec<TrackSlot>,
    /// Whether geometry ties each track of one half to others of that half, and to none of the other.
    pub are_walks: bool,
    pub evidence: Pair,
}

impl Halves {
    /// Each half has two tracks at least, since one track is weighed by itself.
    pub fn of(gallery: &Gallery, vectors: &mut Vectors, identity: IdentitySlot) -> Option<Self> {
        let group = unlike_group(gallery, vectors, &gallery[identity].tracks)?;
        Self::around(gallery, vectors, identity, group)
    }

    /// One half is a track and all that geometry ties to it, directly or through others.
    pub fn by_walk(gallery: &Gallery, vectors: &mut Vectors, track: TrackSlot) -> Option<Self> {
        let identity = gallery[track].identity?;
        let (mut walk, mut rest) = (vec![track], gallery[identity].tracks.clone());
        rest.retain(|&other| other != track);
        let mut followed = 0;
        while let Some(&known) = walk.get(followed) {
            walk.extend(rest.extract_if(.., |other| {
                let meeting = Meeting::of(gallery, &gallery[known], &gallery[*other]);
                meeting.is_some_and(|meeting| meeting.score >= ONE_WALK)
            }));
            followed += 1;
        }
        walk.sort_by_key(|&slot| gallery[slot].order());
        let halves = Self::around(gallery, vectors, identity, walk)?;
        Some(Self {
            are_walks: true,
            ..halves
        })
    }

    /// `leaving` is either half, in order.
    fn around(
        gallery: &Gallery,
        vectors: &mut Vectors,
        identity: IdentitySlot,
        mut leaving: Vec<TrackSlot>,
    ) -> Option<Self> {
        let tracks = &gallery[identity].tracks;
        if 2 * leaving.len() > tracks.len() && gallery[identity].released == 0 {
            leaving = Vec::from_iter(
                tracks
                    .iter()
                    .copied()
                    .filter(|track| !leaving.contains(track)),
            );
        }
        let staying = gallery.without(identity, &leaving)?;
        if leaving.len() < 2 || staying.len() < 2 || gallery.too_late(&leaving).is_some() {
            return None;
        }
        let probe = Probe::new(gallery, vectors, &leaving, &staying);
        Some(Self {
            evidence: probe.beside(vectors, identity, &staying)?,
            staying,
            leaving,
            are_walks: false,
        })
    }
}

/// Divides tracks along their principal axis, and gives the side that the first is not on.
fn unlike_group(
    gallery: &Gallery,
    vectors: &mut Vectors,
    tracks: &[TrackSlot],
) -> Option<Vec<TrackSlot>> {
    if tracks.len() < 4 {
        return None;
    }
    vectors.prepare(gallery, tracks);
    let whitened = |slot| &vectors.track(slot).whitened;
    let row =
        |&a: &TrackSlot| Vec::from_iter(tracks.iter().map(|&b| whitened(a).cosine(whitened(b))));
    let cosines: Vec<_> = tracks.iter().map(row).collect();
    // The power method, on cosines centred by taking the mean off the sides at each step.
    let mut sides = cosines[tracks.len() - 1].clone();
    for step in 0..=8 {
        if step > 0 {
            sides = cosines.iter().map(|row| dot(row, &sides)).collect();
        }
        let mean = sides.iter().sum::<f32>() / sides.len() as f32;
        sides.iter_mut().for_each(|side| *side -= mean);
        normalise(&mut sides);
    }
    let apart = tracks
        .iter()
        .zip(&sides)
        .filter(|(_, side)| **side * sides[0] < 0.0);
    Some(apart.map(|(&slot, _)| slot).collect())
}
