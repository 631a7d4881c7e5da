//! The association solver's state, to and from its records.

use super::{v2, v3};
use crate::identity::gallery::{
    Association, BINS, CameraCounts, CameraIndex, Counts, Histogram, TransitCounts, ZoneAssociation,
};

pub fn save_histogram(histogram: &Histogram) -> v2::Histogram {
    (histogram.bins.clone(), histogram.total)
}

pub fn load_histogram((bins, total): v2::Histogram) -> Option<Histogram> {
    (bins.len() == BINS).then_some(Histogram { bins, total })
}

pub fn save_association(association: &Association) -> v3::Association {
    v3::Association {
        predecessors: association.predecessors.clone(),
        preceded: association.preceded,
        followed: association.followed,
        spread: association.spread,
    }
}

pub fn load_association(record: v3::Association) -> Association {
    Association {
        predecessors: record.predecessors,
        preceded: record.preceded,
        followed: record.followed,
        spread: record.spread,
    }
}

pub fn save_zone_association(zone: &ZoneAssociation) -> v3::ZoneAssociation {
    v3::ZoneAssociation {
        past: save_counts(&zone.past),
        all: save_counts(&zone.all),
        solved_through: zone.solved_through,
        window_tracks: zone.window_tracks,
        window_seconds: zone.window_seconds,
    }
}

pub fn load_zone_association(record: v3::ZoneAssociation) -> Option<ZoneAssociation> {
    Some(ZoneAssociation {
        past: load_counts(record.past)?,
        all: load_counts(record.all)?,
        solved_through: record.solved_through,
        window_tracks: record.window_tracks,
        window_seconds: record.window_seconds,
    })
}

fn save_counts(counts: &Counts) -> v3::Counts {
    let transits = |counts: &TransitCounts| (save_histogram(&counts.times), counts.scores);
    let cameras = counts.cameras.iter().map(|(camera, counts)| {
        (
            camera.0,
            counts.tracks,
            counts.newcomers,
            save_histogram(&counts.onward),
        )
    });
    let links = counts
        .links
        .iter()
        .map(|((from, to), counts)| ([from.0, to.0], transits(counts)));
    v3::Counts {
        tracks: counts.tracks,
        newcomers: counts.newcomers,
        log_samples: counts.log_samples,
        cameras: cameras.collect(),
        links: links.collect(),
        kinds: counts.kinds.each_ref().map(transits),
        followed: counts.followed,
        expected: counts.expected,
    }
}

fn load_counts(record: v3::Counts) -> Option<Counts> {
    let transits = |(times, scores): v3::TransitCounts| {
        Some(TransitCounts {
            times: load_histogram(times)?,
            scores,
        })
    };
    let cameras = record
        .cameras
        .into_iter()
        .map(|(camera, tracks, newcomers, onward)| {
            let onward = load_histogram(onward)?;
            Some((
                CameraIndex(camera),
                CameraCounts {
                    tracks,
                    newcomers,
                    onward,
                },
            ))
        });
    let links = record.links.into_iter().map(|([from, to], counts)| {
        Some(((CameraIndex(from), CameraIndex(to)), transits(counts)?))
    });
    let [across, within] = record.kinds.map(transits);
    Some(Counts {
        tracks: record.tracks,
        newcomers: record.newcomers,
        log_samples: record.log_samples,
        cameras: cameras.collect::<Option<_>>()?,
        links: links.collect::<Option<_>>()?,
        kinds: [across?, within?],
        followed: record.followed,
        expected: record.expected,
    })
}
