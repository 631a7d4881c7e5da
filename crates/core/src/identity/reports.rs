//! What has been learnt of the links, as an operator asks for it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::gallery::Gallery;
use crate::domain::CameraId;

/// A link is reported once it has this many transits.
const REPORTED_TRANSITS: f32 = 2.0;

/// What is known of people going from one camera to another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkReport {
    /// The camera left.
    pub from: CameraId,
    /// The camera reached, which may be the same.
    pub to: CameraId,
    /// The share of tracks on `from` whose person is next seen on `to`.
    pub share: f64,
    /// How many recent transits the times rest on, each counted by its probability.
    pub transits: f64,
    /// A tenth of transits take less. Negative where views overlap or clocks differ. The three
    /// times are absent until the link has been taken.
    pub low_seconds: Option<f64>,
    /// Half of transits take less.
    pub median_seconds: Option<f64>,
    /// A tenth of transits take more.
    pub high_seconds: Option<f64>,
    /// Whether the configuration states this link.
    pub stated: bool,
}

/// Two cameras that see the same floor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OverlapReport {
    /// The two cameras, in the order of their ids.
    pub cameras: [CameraId; 2],
    /// The floor map's median error, in heights of a person.
    pub error: f64,
    /// How far the second camera's clock is ahead of the first's. reidd allows for this when it
    /// compares positions.
    pub clock_offset_seconds: f64,
}

/// The pairs that have a floor map, in the order of their cameras' ids.
pub fn overlaps(gallery: &Gallery) -> Vec<OverlapReport> {
    let mut reports = Vec::new();
    for (pair, overlap) in &gallery.overlaps {
        let Some(map) = &overlap.map else { continue };
        let mut cameras = [pair.0, pair.1].map(|camera| gallery[camera].id.clone());
        let sign = if cameras.is_sorted() { 1.0 } else { -1.0 };
        cameras.sort();
        reports.push(OverlapReport {
            cameras,
            error: rounded(map.error, 3),
            // Adding zero turns a negative zero into zero.
            clock_offset_seconds: rounded(sign * map.alignment.offset, 1) + 0.0,
        });
    }
    reports.sort_by(|a, b| a.cameras.cmp(&b.cameras));
    reports
}

pub(super) fn rounded(value: f32, decimals: i32) -> f64 {
    (f64::from(value) * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals)
}

pub fn links(gallery: &Gallery) -> Vec<LinkReport> {
    let all = gallery.stated.keys().chain(&gallery.learnt);
    let mut reports = Vec::new();
    for (from, to) in BTreeSet::from_iter(all.map(|&(to, from)| (from, to))) {
        let times = gallery[from].routes.links.get(&to).map(|link| &link.times);
        let times = times.filter(|times| times.total >= REPORTED_TRANSITS);
        let stated = gallery.stated(from, to).is_some();
        let quantile = |share| times.map(|times| rounded(times.quantile(share), 1));
        if stated || times.is_some() {
            reports.push(LinkReport {
                from: gallery[from].id.clone(),
                to: gallery[to].id.clone(),
                share: rounded(gallery.transit_model(from).share(to, false), 3),
                transits: rounded(times.map_or(0.0, |times| times.total), 1),
                low_seconds: quantile(0.1),
                median_seconds: quantile(0.5),
                high_seconds: quantile(0.9),
                stated,
            });
        }
    }
    reports
}
