//! Everyone in one frame. They reach the pipeline as one group, so the picture is decoded once and
//! there is one commit.

mod parts;
mod request;

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::parts::Parts;
pub use self::request::Frame;
use self::request::{Ending, Scalar, read, read_person};
use super::App;
use super::crops::{check_camera, check_reference, idempotency_key, timing, turn_away, waited};
use super::extract::{Parameters, Segment};
use super::guard::Caller;
use super::problem::Problem;
use crate::domain::{CameraId, IdentityId, TrackId, TrackKey};
use crate::pipeline::{Accepted, Outcome, Payload, Submission};
use crate::store::{Reader, StoreError};

/// Everything is in the body, so a parameter would be a mistake.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParameters {}

/// The frame is committed.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FrameReceipt")]
pub struct Reply {
    /// In the order sent.
    people: Vec<Answer>,
    /// Whether the `Idempotency-Key` was known, so that no one was taken twice.
    repeat: bool,
}

/// What became of one person.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PersonReceipt")]
#[serde(untagged)]
enum Answer {
    Taken {
        /// The track that they joined, which may be one that reidd made up, or else the id sent.
        track: Option<TrackId>,
        /// Names that track for good. There is none on an edge, or for a box alone whose track is
        /// not open.
        track_key: Option<TrackKey>,
        /// The track's identity, once decided. Later events may change it.
        identity: Option<IdentityId>,
        /// The probability that the track's latest decision is right.
        probability: Option<f64>,
    },
    Refused {
        /// For programs: a stable word, such as `too_small`.
        refused: &'static str,
        /// For people: what was wrong, and what to do.
        detail: String,
    },
}

pub async fn upload(
    State(app): State<Arc<App>>,
    Segment(camera): Segment<CameraId>,
    caller: Caller,
    query: Result<Parameters<NoParameters>, Problem>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Reply>, Problem> {
    check_camera(&app, &caller, &camera)?;
    let receive = async {
        let (body, share) = app.budget.read(body).await?;
        Ok((Parts::of(&headers, body.into()).await?, share))
    };
    let (parts, _share) = match receive.await {
        Ok(received) => received,
        Err(problem) => return Err(turn_away(&app, camera, Vec::new(), problem).await),
    };
    let (frame, waited) =
        match query.and_then(|_| Ok((read_frame(&parts.json)?, waited(&headers)?))) {
            Ok(read) => read,
            Err(problem) => {
                let ended = read(&parts.json).map_or(Vec::new(), |ending: Ending| ending.ended.0);
                let ended = ended.into_iter().map(|track| track.0).collect();
                return Err(turn_away(&app, camera, ended, problem).await);
            }
        };

    let people = frame.people.0.len();
    let mut items = items(&camera, frame, &parts);
    if let Err(problem) = parts.check_some_are_used(&items[..people]) {
        let ended = items.into_iter().filter(|item| item.end);
        let ended = ended.filter_map(|item| item.track).collect();
        return Err(turn_away(&app, camera, ended, problem).await);
    }
    let timing = timing(&app, &camera, waited).await;
    for (place, item) in (0_u64..).zip(&mut items) {
        item.timing = timing.clone();
        item.idempotency_key = idempotency_key(&headers, &camera, &[&place.to_le_bytes()]);
    }
    let sent = Vec::from_iter(items[..people].iter().map(|item| item.track.clone()));
    let outcomes = app.pipeline.try_submit_group(items).await?;
    let mut rejections = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    if let Some(rejection) = rejections.find(|rejection| rejection.is_temporary()) {
        return Err(rejection.clone().into());
    }
    let repeat = outcomes.iter().flatten().any(|accepted| accepted.repeat);
    let answers = app.read(move |store| {
        let people = sent.into_iter().zip(outcomes);
        (people.map(|(sent, outcome)| answer(store, sent, outcome))).collect()
    });
    let people = answers.await?;
    Ok(Json(Reply { people, repeat }))
}

fn read_frame(json: &[u8]) -> Result<Frame, Problem> {
    let frame: Frame = read(json).map_err(|cause| {
        let hint = match json.trim_ascii_start().starts_with(b"{") {
            true => "",
            false => "; send a JSON object, or multipart/form-data with one as the part `frame`",
        };
        Problem::bad_request(format!("the frame cannot be read: {cause}{hint}"))
    })?;
    check_reference(frame.reference.as_ref().map(|text| text.0.as_str()))?;
    Ok(frame)
}

/// An item for each person, in order, and then one for each other track that has ended.
fn items(camera: &CameraId, frame: Frame, parts: &Parts) -> Vec<Submission> {
    let mut blank = Submission::new(camera.clone(), Payload::Nothing);
    blank.time = frame.time.map(|time| time.0);
    blank.crop.reference = frame.reference.map(|text| text.0);
    let mut items = Vec::new();
    for person in &frame.people.0 {
        let mut item = blank.clone();
        if let Err(rejection) = read_person(person, &parts.pictures, &mut item) {
            item.payload = Payload::Refused(rejection);
        }
        items.push(item);
    }
    for Scalar(track) in frame.ended.0 {
        let track = Some(track);
        // An end goes with its last crop, so that it waits if that is to be sent again.
        match items.iter_mut().rfind(|item| item.track == track) {
            Some(last) => last.end = true,
            None => items.push(Submission {
                track,
                end: true,
                ..blank.clone()
            }),
        }
    }
    items
}

/// The identity is read once the whole frame is committed, since a later person can change it.
fn answer(store: &Reader, sent: Option<TrackId>, outcome: Outcome) -> Result<Answer, StoreError> {
    let (joined, track_key) = match outcome {
        Ok(Accepted { track, .. }) => track.unzip(),
        Err(rejection) => {
            return Ok(Answer::Refused {
                refused: rejection.reason(),
                detail: rejection.to_string(),
            });
        }
    };
    let decided = track_key.map_or(Ok(None), |key| store.track(key))?;
    Ok(Answer::Taken {
        track: joined.or(sent),
        track_key,
        identity: decided.as_ref().map(|track| track.identity),
        probability: decided.map(|track| track.probability),
    })
}
