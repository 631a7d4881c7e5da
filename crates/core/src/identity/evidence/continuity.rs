//! The evidence that later crops show the same person as the track before them.
//!
//! It is asked of a track's latest samples, to find a switch of person, and of a crop that has no
//! track, to find it one.

use super::vectors::Corrected;
use super::{Range, Site, UNKNOWN, Vectors, log_distance, log_seconds, stretched};
use crate::domain::{Flag, Timestamp};
use crate::identity::gallery::vector::{add_scaled, cosine, length};
use crate::identity::gallery::{
    CameraIndex, Gallery, Origin, Sample, Spot, Sum, Track, TrackSlot, View,
};

/// This many of a camera's latest tracks are asked whether the later crops are theirs.
const NEIGHBOURS: usize = 16;
/// The number of samples that count as just before a place.
const LATELY: usize = 4;
/// A crop with no track is weighed against this many open tracks.
const TRACKS: usize = 3;
/// Another track is taken to be where it last was for this long.
const PRESENT_SECONDS: f64 = 0.6;

numbers! {
    /// Likenesses are cosines, after the camera's mean is taken off.
    Continuity {
        /// Of the later crops to all before them; with the camera's axes shrunk too; to those just
        /// before; and to the most alike one.
        likeness,
        whitened,
        lately,
        best_sample,
        /// The similarity of the last crop to all earlier ones. It recovers if the person was only
        /// hidden.
        latest,
        /// With nothing taken off: between the two means, and between the two crops that meet.
        distance,
        step_distance,
        /// Each side by itself.
        noise_before,
        noise_after,
        length_before,
        length_after,
        samples_before,
        samples_after,
        seconds_after,
        quality_after,
        /// The seconds between the two sides.
        gap,
        /// Of the other track on the camera that is most like the later crops: to them, and to
        /// those before. A tracker switches to someone who was there.
        neighbour_after,
        neighbour_before,
        /// Whether there are positions. The rest are of those.
        placed,
        /// How far the later side starts from where the track's pace led, and how much the box has
        /// changed size since.
        missed,
        resized,
        /// How far the later side has moved: something that hides a person stays where it is.
        moved,
        /// How far that neighbour was, where the two sides meet.
        neighbour_distance,
        /// How far other boxes overlapped: where the two sides meet, and on the last crop.
        overlap,
        overlap_now,
    }
}

/// A place in a track, and the evidence that what follows it is the same person.
pub struct Continuation {
    pub track: TrackSlot,
    /// Counted in its recent samples.
    pub place: usize,
    pub continuity: Continuity,
    pub site: Site,
}

impl Continuation {
    pub fn names() -> Vec<String> {
        super::names(&[("continuity", Continuity::NAMES), ("site", Site::NAMES)])
    }

    pub fn values(&self) -> Vec<f32> {
        [&self.continuity.values()[..], &self.site.values()].concat()
    }

    /// The place where an open track's look changes most, if that change has lasted this many seconds.
    pub fn at_change(
        gallery: &Gallery,
        vectors: &mut Vectors,
        slot: TrackSlot,
        seconds: f64,
    ) -> Option<Self> {
        let place = greatest_change(&gallery[slot])?;
        let after = &gallery[slot].samples.recent[place..];
        let lasted = after[after.len() - 1].until.seconds_since(after[0].time);
        (lasted >= seconds).then(|| Self::of(gallery, vectors, slot, place, after))
    }

    /// One place among an open track's recent samples.
    pub fn at_place(
        gallery: &Gallery,
        vectors: &mut Vectors,
        slot: TrackSlot,
        place: usize,
    ) -> Self {
        Self::of(
            gallery,
            vectors,
            slot,
            place,
            &gallery[slot].samples.recent[place..],
        )
    }

    /// The place of a time, if that lies between two of a track's recent samples.
    pub fn at_time(
        gallery: &Gallery,
        vectors: &mut Vectors,
        slot: TrackSlot,
        time: Timestamp,
    ) -> Option<Self> {
        let recent = &gallery[slot].samples.recent;
        let place = recent.partition_point(|sample| sample.time < time);
        (1..recent.len())
            .contains(&place)
            .then(|| Self::at_place(gallery, vectors, slot, place))
    }

    /// A crop as the next of one open track.
    pub fn at_end(
        gallery: &Gallery,
        vectors: &mut Vectors,
        slot: TrackSlot,
        crop: &Sample,
    ) -> Self {
        let place = gallery[slot].samples.recent.len();
        Self::of(gallery, vectors, slot, place, std::slice::from_ref(crop))
    }

    /// A crop as the next of each open track that it might join. Those are the most alike of the
    /// tracks that reidd gathers and that have no crop of its frame.
    pub fn for_stray(
        gallery: &Gallery,
        vectors: &mut Vectors,
        camera: CameraIndex,
        crop: &Sample,
    ) -> Vec<Self> {
        let mut open: Vec<_> = gallery[camera].open.values().copied().collect();
        open.retain(|&slot| {
            let track = &gallery[slot];
            track.origin != Origin::Producer
                && !track.has_crop_at(crop.time)
                && gallery.is_within_gap(track, crop.time)
        });
        open.sort_by_key(|&slot| gallery[slot].key);
        vectors.prepare(gallery, &open);
        let stray = Corrected::of(
            gallery,
            View::new(camera, crop.quality),
            crop.direction.unit(),
        );
        let likeness = |slot: TrackSlot| {
            let spot = gallery[slot].path.at(crop.time).zip(crop.position);
            let overlap = spot.map_or(0.0, |(a, b)| a.overlap(b.into()));
            vectors.track(slot).centred.cosine(&stray.centred) + overlap
        };
        open.sort_by(|&a, &b| likeness(b).total_cmp(&likeness(a)));
        open.truncate(TRACKS);
        open.into_iter()
            .map(|slot| Self::at_end(gallery, vectors, slot, crop))
            .collect()
    }

    fn of(
        gallery: &Gallery,
        vectors: &mut Vectors,
        slot: TrackSlot,
        place: usize,
        later: &[Sample],
    ) -> Self {
        let (track, view) = (&gallery[slot], gallery[slot].view());
        let earlier = &track.samples.recent[..place];
        let lately = &earlier[place.saturating_sub(LATELY)..];
        let (end, start, last) = (&earlier[place - 1], &later[0], &later[later.len() - 1]);
        let (sum_before, sum_after) = (track.samples.sum_before(place), Sum::default().with(later));
        let before = Corrected::of(gallery, view, sum_before.mean());
        let after = Corrected::of(gallery, view, sum_after.mean());
        let likeness = |samples: &[Sample], other: &Corrected| {
            let mut mean = Sum::default().with(samples).mean();
            gallery.centre(view, &mut mean);
            stretched(cosine(&mean, &other.centred.unit()))
        };
        let each = earlier.chunks(2).map(|samples| likeness(samples, &after));

        let mut others: Vec<_> = gallery
            .before(track.camera, Timestamp::MAX)
            .take(NEIGHBOURS)
            .collect();
        // An earlier part of this very track is no neighbour.
        others.retain(|&other| gallery[other].id != track.id);
        vectors.prepare(gallery, &others);
        let cosine_with =
            |other, side: &Corrected| vectors.track(other).centred.cosine(&side.centred);
        let others = others
            .into_iter()
            .map(|other| (other, cosine_with(other, &after)));
        let neighbour = others.max_by(|a, b| a.1.total_cmp(&b.1));

        // Where times are in whole seconds, two crops of one instant may be a second apart.
        let least_gap = if start.time.as_millis() % 1000 == 0 {
            1.0
        } else {
            0.1
        };
        let gap = start.time.seconds_since(end.time).abs() as f32;
        let gap = if gap == 0.0 { least_gap } else { gap };
        let [from, to] = [start, last].map(|sample| sample.position.map(Spot::from));
        let heights = |a: Option<Spot>, b: Option<Spot>| {
            a.zip(b)
                .map_or(UNKNOWN, |(a, b)| (a.distance(b) + 0.1).ln())
        };
        let sizes = end.position.map(Spot::from).zip(to);
        let overlaps = Range::of(
            lately
                .iter()
                .chain(later.iter().take(2))
                .map(|sample| sample.overlap),
        );
        let continuity = Continuity {
            likeness: stretched(before.centred.cosine(&after.centred)),
            whitened: stretched(before.whitened.cosine(&after.whitened)),
            lately: likeness(lately, &after),
            best_sample: Range::of(each).most,
            latest: likeness(std::slice::from_ref(last), &before),
            distance: log_distance(1.0 - cosine(&sum_before.values, &sum_after.values)),
            step_distance: log_distance(1.0 - end.direction.cosine(&start.direction)),
            noise_before: sum_before.noise().map_or(UNKNOWN, log_distance),
            noise_after: sum_after.noise().map_or(UNKNOWN, log_distance),
            length_before: log_distance(before.centred_length),
            length_after: log_distance(after.centred_length),
            samples_before: (sum_before.count.min(64) as f32).ln(),
            samples_after: (later.len() as f32).ln(),
            seconds_after: log_seconds(last.time.seconds_since(start.time) as f32),
            quality_after: sum_after.weight / later.len() as f32,
            gap: gap.ln(),
            neighbour_after: neighbour.map_or(UNKNOWN, |(_, cosine)| stretched(cosine)),
            neighbour_before: neighbour
                .map_or(UNKNOWN, |(other, _)| stretched(cosine_with(other, &before))),
            placed: f32::from(sizes.is_some()),
            missed: heights(track.path.onward(end.time, gap.min(2.0)), from),
            resized: sizes.map_or(UNKNOWN, |(a, b)| a.resize(b)),
            moved: heights(from, to),
            neighbour_distance: heights(
                neighbour.and_then(|(other, _)| gallery[other].path.at(start.time)),
                from,
            ),
            overlap: overlaps.most,
            overlap_now: last.overlap,
        };
        Self {
            track: slot,
            place,
            continuity,
            site: Site::of(gallery, view),
        }
    }
}

/// The place among a track's recent samples that best parts it in two, by Ward's criterion. A camera
/// that turns to infrared has not switched person, and neither can one instant be parted.
fn greatest_change(track: &Track) -> Option<usize> {
    let recent = &track.samples.recent;
    let colourless = |sample: &Sample| sample.quality.has(Flag::Colourless);
    if recent
        .iter()
        .any(|sample| colourless(sample) != colourless(&recent[0]))
    {
        return None;
    }
    let mut before = track.samples.sum_before(recent.len());
    let (mut after, mut best) = (Sum::default(), None);
    for place in (1..recent.len()).rev() {
        let sample = &recent[place];
        after = after.with(std::slice::from_ref(sample));
        sample
            .direction
            .add_to(&mut before.values, -sample.weight());
        before.weight -= sample.weight();
        let mut difference = before.mean();
        add_scaled(&mut difference, -1.0 / after.weight, &after.values);
        let change = length(&difference).powi(2) / (before.weight.recip() + after.weight.recip());
        if recent[place - 1].until < sample.time && best.is_none_or(|(_, most)| change > most) {
            best = Some((place, change));
        }
    }
    best.map(|(place, _)| place)
}

/// How far the boxes of a camera's other open tracks overlap a crop's.
pub fn overlap(
    gallery: &Gallery,
    camera: CameraIndex,
    own: Option<TrackSlot>,
    crop: &Sample,
) -> f32 {
    let Some(spot) = crop.position.map(Spot::from) else {
        return 0.0;
    };
    let others = gallery[camera]
        .open
        .values()
        .filter(|&&slot| Some(slot) != own);
    let latest = others.filter_map(|&slot| gallery[slot].path.0.last());
    let present = latest.filter(|point| crop.time.seconds_since(point.0).abs() < PRESENT_SECONDS);
    present
        .map(|point| point.1.overlap(spot))
        .fold(0.0, f32::max)
}
