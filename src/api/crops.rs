//! The route that takes one crop, or ends a track.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::App;
use super::extract::{Parameters, Segment, flag, parsed};
use super::guard::Caller;
use super::problem::Problem;
use crate::domain::{BoundingBox, CameraId, CropRef, IdentityId, Timestamp, TrackId, TrackKey};
use crate::pipeline::{IdempotencyKey, Payload, Rejection, Submission, Timing};

const KEY_LASTS: Duration = Duration::from_secs(3600);
const LONGEST_WAIT: Duration = Duration::from_secs(366 * 24 * 3600);
const MAX_REFERENCE_BYTES: usize = 1024;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    /// The tracker's id for this pass before the camera. A placeholder such as -1 means none.
    track: Option<TrackId>,
    /// Capture time: RFC 3339, or Unix seconds or milliseconds. The default is now.
    #[schemars(with = "Option<String>")]
    time: Option<Timestamp>,
    /// `x,y,w,h` in pixels, to cut the crop from a whole frame.
    #[serde(default, rename = "box", deserialize_with = "parsed")]
    #[schemars(with = "String")]
    region: Option<BoundingBox>,
    /// `x,y,w,h` in pixels: where a crop that is already cut stood in its frame. The default is
    /// `box`.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "String")]
    position: Option<BoundingBox>,
    /// When the person came into view, if that was before `time`, which must be given too.
    #[schemars(with = "Option<String>")]
    first_seen: Option<Timestamp>,
    /// When the person was last in view, if that was after `time`, which must be given too.
    #[schemars(with = "Option<String>")]
    last_seen: Option<Timestamp>,
    /// Whether the track ends with this crop. With no body, this only ends the track.
    #[serde(default, deserialize_with = "flag")]
    end: bool,
    /// Up to 1,024 bytes of your own, which a decision that rests on this crop gives back.
    #[serde(rename = "ref")]
    reference: Option<String>,
}

/// What can still be read of an upload whose other parameters are refused.
#[derive(Deserialize)]
pub struct Ending {
    track: TrackId,
    #[serde(deserialize_with = "flag")]
    end: bool,
}

/// The crop is committed.
#[derive(Serialize, JsonSchema)]
pub struct Receipt {
    /// The track that it joined, which is one that reidd made up if the id sent was a placeholder
    /// or someone else's. There is none on an edge, or if its person was since erased.
    track: Option<TrackId>,
    /// Names that track for good. If the track is later cut before this crop, the crop belongs to
    /// the `next` of its `track.ended` event.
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
    ending: Result<Parameters<Ending>, Problem>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Receipt>, Problem> {
    check_camera(&app, &caller, &camera)?;
    let read = async {
        let Parameters(query) = query?;
        check_reference(query.reference.as_deref())?;
        Ok((query, waited(&headers)?, app.budget.read(body).await?))
    };
    let (query, waited, (image, _share)) = match read.await {
        Ok(read) => read,
        Err(problem) => {
            let ending = ending.ok().filter(|ending| ending.0.end);
            let ended = Vec::from_iter(ending.map(|ending| ending.0.track));
            return Err(turn_away(&app, camera, ended, problem).await);
        }
    };

    let payload = match image.is_empty() && query.end && query.track.is_some() {
        true => Payload::Nothing,
        false => Payload::Image(image.into()),
    };
    let idempotency_key = idempotency_key(&headers, &camera, &[]);
    let submission = Submission {
        track: query.track,
        time: query.time,
        first_seen: query.first_seen,
        last_seen: query.last_seen,
        position: query.position,
        crop: CropRef::new(None, query.reference, query.region),
        end: query.end,
        idempotency_key,
        timing: timing(&app, &camera, waited).await,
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

pub fn check_camera(app: &App, caller: &Caller, camera: &CameraId) -> Result<(), Problem> {
    caller.require_camera(camera)?;
    if app.config().camera(camera).is_none() {
        let rejection = Rejection::UnknownCamera {
            camera: camera.clone(),
        };
        app.pipeline.count_refusals(camera, &rejection, 1);
        return Err(rejection.into());
    }
    Ok(())
}

/// The request's `Idempotency-Key`, if it has one. `item` tells the items of one request apart.
pub fn idempotency_key(
    headers: &HeaderMap,
    camera: &CameraId,
    item: &[&[u8]],
) -> Option<IdempotencyKey> {
    let key = headers
        .get("idempotency-key")
        .filter(|key| !key.is_empty())?;
    let request: &[&[u8]] = &[b"http", camera.as_str().as_bytes(), key.as_bytes()];
    Some(IdempotencyKey::new(&[request, item].concat(), KEY_LASTS))
}

/// The request's `Reidd-Waited`, if it has one.
pub fn waited(headers: &HeaderMap) -> Result<Option<Duration>, Problem> {
    let read = |value: &HeaderValue| {
        let seconds = value.to_str().ok()?.parse().ok()?;
        (Duration::try_from_secs_f64(seconds).ok()).filter(|waited| *waited <= LONGEST_WAIT)
    };
    let refusal = || Problem::bad_request("Reidd-Waited must be seconds, from 0 to a year");
    (headers
        .get("reidd-waited")
        .map(|value| read(value).ok_or_else(refusal)))
    .transpose()
}

pub async fn timing(app: &App, camera: &CameraId, waited: Option<Duration>) -> Timing {
    match waited {
        Some(waited) => app.pipeline.timing_after(camera, waited).await,
        None => Timing::Live,
    }
}

/// Counts an upload that never reached the pipeline. Unless it is to be sent again, it still ends
/// the tracks that it says have `ended`.
pub async fn turn_away(
    app: &App,
    camera: CameraId,
    ended: Vec<TrackId>,
    problem: Problem,
) -> Problem {
    let (reason, message) = (problem.reason, problem.detail.clone());
    (app.pipeline).count_refusals(&camera, &Rejection::Other { reason, message }, 1);
    let is_final = reason == "bad_request" || problem.status == StatusCode::PAYLOAD_TOO_LARGE;
    if !is_final {
        return problem;
    }
    let ends = ended.into_iter().map(|track| Submission {
        track: Some(track),
        end: true,
        ..Submission::new(camera.clone(), Payload::Nothing)
    });
    let failure = match app.pipeline.try_submit_group(ends.collect()).await {
        Ok(outcomes) => outcomes.into_iter().find_map(Result::err),
        Err(rejection) => Some(rejection),
    };
    failure.map_or(problem, Problem::from)
}

pub fn check_reference(reference: Option<&str>) -> Result<(), Problem> {
    match reference.map_or(0, str::len) {
        ..=MAX_REFERENCE_BYTES => Ok(()),
        bytes => Err(Problem::bad_request(format!(
            "a ref of {bytes} bytes is past the limit of {MAX_REFERENCE_BYTES} bytes"
        ))),
    }
}
