//! Routes that take a picture or end a track.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::App;
use super::extract::{Parameters, Segment, flag, parsed};
use super::guard::Caller;
use super::paging::Limit;
use super::problem::Problem;
use crate::domain::{BoundingBox, CameraId, CropRef, IdentityId, Timestamp, TrackId, TrackKey};
use crate::pipeline::{Once, Payload, Rejection, Submission};
use crate::store::query::{Identity, Track};

const KEY_LASTS: Duration = Duration::from_secs(3600);
const MAX_REFERENCE_BYTES: usize = 1024;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    /// The tracker's id for this pass before the camera.
    track: Option<TrackId>,
    /// Capture time: RFC 3339, or Unix seconds or milliseconds. The default is now.
    #[schemars(with = "Option<String>")]
    time: Option<Timestamp>,
    /// `x,y,w,h` in pixels, to cut the crop from a whole frame.
    #[serde(default, rename = "box", deserialize_with = "parsed")]
    #[schemars(with = "String")]
    region: Option<BoundingBox>,
    /// Whether the track ends with this crop. With no body, this only ends the track.
    #[serde(default, deserialize_with = "flag")]
    end: bool,
    /// Up to 1,024 bytes of your own, which a decision that rests on this crop gives back.
    #[serde(rename = "ref")]
    reference: Option<String>,
}

/// The crop is committed.
#[derive(Serialize, JsonSchema)]
pub struct Receipt {
    /// The track that it joined. There is none on an edge, or if its person was since erased.
    track: Option<TrackId>,
    /// Names that track for good.
    track_key: Option<TrackKey>,
    /// The track's identity, once decided. Later events may change it.
    identity: Option<IdentityId>,
    /// Whether the `Idempotency-Key` was known, so that this request changed nothing.
    repeat: bool,
}

pub async fn upload(
    State(app): State<Arc<App>>,
    Segment(camera): Segment<CameraId>,
    caller: Caller,
    query: Result<Parameters<Upload>, Problem>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Receipt>, Problem> {
    caller.require_camera(&camera)?;
    if app.config().camera(&camera).is_none() {
        let rejection = Rejection::UnknownCamera {
            camera: camera.clone(),
        };
        app.pipeline.count_refusals(&camera, &rejection, 1);
        return Err(rejection.into());
    }
    let counted = |problem: Problem| {
        let (reason, message) = (problem.reason, problem.detail.clone());
        (app.pipeline).count_refusals(&camera, &Rejection::Other { reason, message }, 1);
        problem
    };
    let Parameters(query) = query.map_err(counted)?;
    check_reference(query.reference.as_deref()).map_err(counted)?;
    let (image, _share) = app.budget.read(body).await.map_err(counted)?;

    let payload = match image.is_empty() && query.end && query.track.is_some() {
        true => Payload::Nothing,
        false => Payload::Image(image.into()),
    };
    let key = headers.get("idempotency-key").filter(|key| !key.is_empty());
    let once = key.map(|key| {
        Once::new(
            &[b"http", camera.as_str().as_bytes(), key.as_bytes()],
            KEY_LASTS,
        )
    });
    let submission = Submission {
        track: query.track,
        time: query.time,
        crop: CropRef {
            path: None,
            reference: query.reference,
            region: query.region,
        },
        end: query.end,
        once,
        ..Submission::new(camera, payload)
    };
    let accepted = app.pipeline.try_submit(submission).await?;
    let (track, track_key) = accepted.track.unzip();
    Ok(Json(Receipt {
        track,
        track_key,
        identity: accepted.identity,
        repeat: accepted.repeat,
    }))
}

fn check_reference(reference: Option<&str>) -> Result<(), Problem> {
    match reference.map_or(0, str::len) {
        ..=MAX_REFERENCE_BYTES => Ok(()),
        bytes => Err(Problem::bad_request(format!(
            "a ref of {bytes} bytes is past the limit of {MAX_REFERENCE_BYTES} bytes"
        ))),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// `x,y,w,h` in pixels, to cut the person from a whole frame.
    #[serde(default, rename = "box", deserialize_with = "parsed")]
    #[schemars(with = "String")]
    region: Option<BoundingBox>,
    /// The camera that took the picture, if it is one of the site's. It corrects for its colours.
    camera: Option<CameraId>,
    /// The most matches to give. The default is 10.
    limit: Option<Limit>,
}

/// The identities in the gallery that look most like a picture, best first.
#[derive(Serialize, JsonSchema)]
pub struct Matches {
    matches: Vec<Match>,
}

/// An identity that resembles a picture.
#[derive(Serialize, JsonSchema)]
struct Match {
    /// From -1 to 1, by appearance alone. It ranks identities, and is not a probability.
    similarity: f64,
    /// The identity's most similar track.
    track: Option<Track>,
    identity: Identity,
}

pub async fn search(
    State(app): State<Arc<App>>,
    Parameters(query): Parameters<Search>,
    body: Body,
) -> Result<Json<Matches>, Problem> {
    let (image, _share) = app.budget.read(body).await?;
    let limit = query.limit.map_or(10, |limit| limit.0 as usize);
    let found = (app.pipeline)
        .search(image.into(), query.region, query.camera, limit)
        .await?;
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
        Ok(Matches { matches })
    });
    matches.await.map(Json)
}
