//! Who in the gallery or the history looks like a picture, an embedding or a track.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::Uri;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::App;
use super::extract::{parsed, with_repeated};
use super::guard::Caller;
use super::paging::Limit;
use super::problem::Problem;
use crate::crop;
use crate::domain::{BoundingBox, CameraId, Timestamp, TrackKey};
use crate::engine::Action;
use crate::identity::Among;
use crate::pipeline::{Probe, Reach};
use crate::store::query::{Identity, Track};

/// A picture this narrow and tall is taken for one person. The console goes by the same.
const WIDEST_CROP: u32 = 480;
const LEAST_TALLNESS: f64 = 1.5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// `x,y,w,h` in pixels, to cut the person from a whole frame.
    #[serde(default, rename = "box", deserialize_with = "parsed")]
    #[schemars(with = "String")]
    region: Option<BoundingBox>,
    /// The camera that took the picture, if it is one of the site's. It corrects for its colours.
    camera: Option<CameraId>,
    /// Search by this track's look. The body is then empty.
    track_key: Option<TrackKey>,
    /// Only sightings from this time on.
    since: Option<Timestamp>,
    /// Only sightings up to this time.
    until: Option<Timestamp>,
    /// Only this camera's sightings. Repeat it for several.
    #[serde(default)]
    seen_by: Vec<CameraId>,
    /// The most matches to give. The default is 10.
    limit: Option<Limit>,
}

/// The body of a search by a producer's embedding.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ByEmbedding {
    embedding: Vec<f32>,
}

/// The identities that look most alike, best first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Matches {
    /// Show these before the matches.
    pub warnings: Vec<Warning>,
    pub matches: Vec<Match>,
    pub reach: Reach,
}

/// A reason to doubt the matches.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    /// `beyond_reach` or `whole_frame`.
    reason: String,
    /// The same, for people.
    pub detail: String,
}

impl Warning {
    fn new(reason: &str, detail: String) -> Self {
        let reason = reason.to_owned();
        Self { reason, detail }
    }

    fn beyond_reach(query: &Search, reach: Reach) -> Option<Self> {
        let is_beyond = |time: Option<Timestamp>| time.is_some_and(|time| time < reach.since);
        let part = match (is_beyond(query.since), is_beyond(query.until)) {
            (_, true) => "The time asked for",
            (true, false) => "Part of the time asked for",
            (false, false) => return None,
        };
        let since = reach.since;
        let detail = format!(
            "{part} is out of reach: search goes back only to {since}. \
             Someone who left before then may have been there, and not be found."
        );
        Some(Self::new("beyond_reach", detail))
    }

    fn whole_frame(probe: &Probe) -> Option<Self> {
        let Probe::Picture(bytes, None) = probe else {
            return None;
        };
        let (width, height) = crop::size(bytes)?;
        if width <= WIDEST_CROP && f64::from(height) >= LEAST_TALLNESS * f64::from(width) {
            return None;
        }
        let detail = format!(
            "The picture is {width}x{height}, which looks like a whole frame and not one person. \
             All of it was compared, background too. Give a box around the person."
        );
        Some(Self::new("whole_frame", detail))
    }
}

/// An identity that resembles what was sought.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Match {
    /// From -1 to 1, by appearance alone. It ranks identities, and is not a probability.
    pub similarity: f64,
    /// The identity's most similar track.
    pub track: Option<Track>,
    pub identity: Identity,
}

fn probe(query: &Search, body: Vec<u8>) -> Result<Probe, Problem> {
    match query.track_key {
        Some(key) if body.is_empty() => Ok(Probe::Track(key)),
        Some(_) => Err(Problem::bad_request("give either a track_key or a body")),
        None if body.trim_ascii_start().starts_with(b"{") => {
            let json: ByEmbedding = serde_json::from_slice(&body).map_err(|cause| {
                Problem::bad_request(format!(
                    "the embedding cannot be read: {:.256}",
                    cause.to_string()
                ))
            })?;
            Ok(Probe::Vector(json.embedding))
        }
        None => Ok(Probe::Picture(body.into(), query.region)),
    }
}

pub async fn search(
    State(app): State<Arc<App>>,
    uri: Uri,
    caller: Caller,
    body: Body,
) -> Result<Json<Matches>, Problem> {
    let (mut query, seen_by): (Search, _) = with_repeated(&uri, "seen_by")?;
    query.seen_by = seen_by;
    if query
        .since
        .zip(query.until)
        .is_some_and(|(since, until)| since > until)
    {
        return Err(Problem::bad_request("`since` is after `until`: swap them"));
    }
    let (body, _share) = app.budget.read(body).await?;
    let probe = probe(&query, body)?;
    let reach = app.pipeline.reach();
    let warnings = [
        Warning::beyond_reach(&query, reach),
        Warning::whole_frame(&probe),
    ];
    let warnings = warnings.into_iter().flatten().collect();
    let limit = query.limit.map_or(10, |limit| limit.0 as usize);
    let among = Among {
        since: query.since,
        until: query.until,
        cameras: query.seen_by,
    };
    let found = app
        .pipeline
        .search(probe, query.camera, among, limit)
        .await?;
    if reach.keep_seconds.is_some() {
        let (key, actor) = (query.track_key, caller.name().to_owned());
        let track = app.read(move |store| key.map(|key| store.track(key)).transpose());
        let sought = track.await?.flatten().map(|track| track.identity);
        app.pipeline.audit(Action::Search, sought, actor).await?;
    }
    let matches = app.read(move |store| {
        let mut matches = Vec::new();
        for likeness in found {
            // It may have been erased since the search.
            if let Some(identity) = store.identity_in_brief(likeness.identity)? {
                matches.push(Match {
                    similarity: likeness.similarity,
                    track: store.track(likeness.track_key)?,
                    identity,
                });
            }
        }
        Ok(Matches {
            warnings,
            matches,
            reach,
        })
    });
    matches.await.map(Json)
}
