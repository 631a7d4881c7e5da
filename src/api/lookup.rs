//! From a tracker's id, or a track's key, to an identity.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;

use super::App;
use super::extract::Segment;
use super::problem::Problem;
use crate::domain::{CameraId, TrackId, TrackKey};
use crate::pipeline::Rejection;
use crate::store::query::Track;

/// The latest track that a producer gave an id.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum LatestTrack {
    Decided(Box<Track>),
    /// It has only just begun, and is decided within 2 seconds.
    Undecided {
        track_key: TrackKey,
        identity: (),
        camera: CameraId,
        track: TrackId,
    },
}

pub async fn latest_track(
    State(app): State<Arc<App>>,
    path: Result<Path<(CameraId, TrackId)>, PathRejection>,
) -> Result<Json<LatestTrack>, Problem> {
    let Path((camera, track)) = path.map_err(Problem::bad_request)?;
    let camera = app.spelt(camera);
    // The store alone would give whoever had this id before, while a new track is undecided.
    let open = (app.pipeline.open_track(camera.clone(), track.clone())).await?;
    let name = (camera.clone(), track.clone());
    let decided = app.read(move |store| match open {
        Some(key) => store.track(key),
        None => store.latest_track(&name.0, &name.1),
    });
    match (decided.await?, open) {
        (Some(found), _) => Ok(Json(LatestTrack::Decided(found.into()))),
        (None, Some(track_key)) => Ok(Json(LatestTrack::Undecided {
            track_key,
            identity: (),
            camera,
            track,
        })),
        _ if app.config().camera(&camera).is_none() => {
            Err(Rejection::UnknownCamera { camera }.into())
        }
        (None, None) => Err(unknown(&camera, &track)),
    }
}

fn unknown(camera: &CameraId, track: &TrackId) -> Problem {
    let detail = format!(
        "camera {:?} has no track with the tracker's id {:?}: it had no crop, was erased, is past retention, or is on \
         the hub of this edge",
        camera.as_str(),
        track.as_str()
    );
    Problem::new(StatusCode::NOT_FOUND, "unknown_track", detail)
}

pub async fn track(
    State(app): State<Arc<App>>,
    Segment(key): Segment<TrackKey>,
) -> Result<Json<Track>, Problem> {
    let found = app.read(move |store| store.track(key)).await?;
    found.map(Json).ok_or_else(|| {
        let detail =
            format!("there is no track key {key}: it is undecided, erased or past retention");
        Problem::new(StatusCode::NOT_FOUND, "unknown_track", detail)
    })
}
