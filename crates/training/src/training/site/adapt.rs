//! A site model from tracks with no labels: one attempt of the daemon's own learning, with the
//! transits that the tracks show.

use std::collections::HashSet;

use serde::Serialize;

use super::recording::Pass;
use super::transits::transits;
use crate::identity::Settings;
use crate::learning::{self, KeptTrack, LearnError, MAX_TRACKS, Verdict};
use crate::model::{Calibration, Model};
use crate::training::TrainingError;

#[derive(Debug, thiserror::Error)]
pub enum AdaptError {
    #[error("{0}. Record for longer; until then the present model serves as well")]
    Learn(LearnError),
    #[error(
        "the kept descriptors are not those of {descriptor}; leave out --model, so that the daemon's is used"
    )]
    OtherDescriptor { descriptor: String },
    #[error(transparent)]
    Training(#[from] TrainingError),
}

/// What `adapt` found in the stream.
#[derive(Debug, Serialize)]
pub struct Findings {
    pub crops: usize,
    pub cameras: usize,
    pub tracks: usize,
    /// The identities seen on two cameras or more, which stood in for people.
    pub people: usize,
    /// The crops of those, which the model was fitted to.
    pub crops_used: usize,
    pub verdict: Verdict,
    /// The busiest first.
    pub links: Vec<FoundLink>,
}

#[derive(Debug, Serialize)]
pub struct FoundLink {
    pub from: String,
    pub to: String,
    pub transits: u32,
    pub median_seconds: f32,
}

/// Takes tracks that `base` embedded, the oldest first. Unless what is fitted proves better, the
/// result is `base` with the site's transits.
pub fn adapt(
    tracks: &[KeptTrack],
    base: &Model,
    settings: &Settings,
    name: &str,
) -> Result<(Model, Findings), AdaptError> {
    let latest = &tracks[tracks.len().saturating_sub(MAX_TRACKS)..];
    let candidate = learning::attempt(latest, None, settings, name).map_err(AdaptError::Learn)?;
    let passes = Vec::from_iter(tracks.iter().map(|track| Pass {
        last: track.last,
        ..Pass::new(track.key, track.camera.clone(), track.first)
    }));
    let identities = tracks.iter().map(|track| track.identity);
    let calibration = Calibration {
        transits: transits(passes.iter().zip(identities), settings.retention),
        ..Calibration::default()
    };
    let findings = Findings {
        crops: tracks.iter().map(|track| track.means.crops as usize).sum(),
        cameras: HashSet::<_>::from_iter(tracks.iter().map(|track| &track.camera)).len(),
        tracks: tracks.len(),
        people: candidate.addition.provenance().people,
        crops_used: candidate.addition.provenance().crops,
        verdict: candidate.verdict,
        links: found_links(&calibration),
    };
    let mut model = base.with_calibration(calibration);
    if candidate.verdict.better {
        model = model.extended(&candidate.addition);
    }
    Ok((model, findings))
}

fn found_links(calibration: &Calibration) -> Vec<FoundLink> {
    let links = calibration.transits.iter().flat_map(|departures| {
        departures.links.iter().map(|link| FoundLink {
            from: departures.camera.to_string(),
            to: link.to.to_string(),
            transits: link.count,
            median_seconds: link.seconds[link.seconds.len() / 2],
        })
    });
    let mut links: Vec<_> = links.collect();
    links.sort_by_key(|link| std::cmp::Reverse(link.transits));
    links
}
