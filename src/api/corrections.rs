//! An operator's routes: moving a track, merging two identities, undoing either, and tags.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{Method, StatusCode};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::App;
use super::extract::{Parameters, Segment};
use super::guard::Caller;
use super::identities::{self, named};
use super::paging::Limit;
use super::problem::Problem;
use crate::domain::{EventId, IdentityId, TrackKey};
use crate::identity::{Correction, Unmovable};
use crate::pipeline::{Corrected, Declined};
use crate::store::query::{CorrectionPage, Identity};

/// Where a track is to go.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("required" = ["identity"]))]
pub struct Destination {
    /// Null is someone new.
    // It may not be left out, so that an empty body moves no one.
    #[serde(deserialize_with = "Option::deserialize")]
    pub identity: Option<IdentityId>,
}

/// Who is the same person.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Duplicate {
    /// The identity that ceases to be.
    pub from: IdentityId,
    /// The last event when the two were looked at. The merge is refused if either has been merged
    /// with another since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_of: Option<EventId>,
}

/// A correction is committed.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Amendment {
    /// The identity that now has the tracks.
    pub identity: Identity,
    /// The one that they left. Null if things already stood as asked.
    pub from: Option<IdentityId>,
    /// Whether that one has ceased to be.
    pub merged: bool,
    /// The tracks that moved, oldest first.
    pub moved: Vec<TrackKey>,
    /// The id to undo it by. Null if nothing moved, or this was itself an undo.
    pub correction: Option<EventId>,
}

impl From<Declined> for Problem {
    fn from(declined: Declined) -> Self {
        let (status, reason) = match declined {
            Declined::Rejected(rejection) => return rejection.into(),
            Declined::UnknownIdentity { .. } => (StatusCode::NOT_FOUND, "unknown_identity"),
            Declined::UnknownTrack { .. } | Declined::NoEmbedding { .. } => {
                (StatusCode::NOT_FOUND, "unknown_track")
            }
            Declined::UnknownTag(_) => (StatusCode::NOT_FOUND, "unknown_tag"),
            Declined::UnknownCorrection { .. } => (StatusCode::NOT_FOUND, "unknown_correction"),
            Declined::Superseded { .. } => (StatusCode::CONFLICT, "corrected_since"),
            Declined::MergedSince { .. } => (StatusCode::CONFLICT, "merged_since"),
            Declined::Unmovable(Unmovable::Expired { .. }) => {
                (StatusCode::CONFLICT, "identity_expired")
            }
            Declined::Unmovable(Unmovable::TooOld { .. }) => {
                (StatusCode::CONFLICT, "track_too_old")
            }
            Declined::Unmovable(Unmovable::OtherZone) => (StatusCode::CONFLICT, "other_zone"),
        };
        Self::new(status, reason, declined)
    }
}

/// Reads JSON, whatever the Content-Type says.
async fn read<T: DeserializeOwned>(app: &App, body: Body, example: &str) -> Result<T, Problem> {
    let (bytes, _share) = app.budget.read(body).await?;
    serde_json::from_slice(&bytes).map_err(|cause| {
        let cause = cause.to_string();
        Problem::bad_request(format!(
            "the body must be JSON such as {example}: {cause:.256}"
        ))
    })
}

async fn reply(app: &App, corrected: Corrected) -> Result<Json<Amendment>, Problem> {
    Ok(Json(Amendment {
        identity: identities::find(app, corrected.identity).await?,
        from: corrected.from,
        merged: corrected.merged,
        moved: corrected.moved,
        correction: corrected.correction,
    }))
}

pub async fn move_track(
    State(app): State<Arc<App>>,
    Segment(track): Segment<TrackKey>,
    caller: Caller,
    body: Body,
) -> Result<Json<Amendment>, Problem> {
    let Destination { identity: to } = read(&app, body, r#"{"identity":null}"#).await?;
    let (correction, actor) = (Correction::Move { track, to }, caller.name().to_owned());
    reply(&app, app.pipeline.correct(correction, None, actor).await?).await
}

pub async fn merge(
    State(app): State<Arc<App>>,
    Segment(id): Segment<String>,
    caller: Caller,
    body: Body,
) -> Result<Json<Amendment>, Problem> {
    let into = named(&id)?;
    let Duplicate { from, as_of } = read(&app, body, r#"{"from":"k7q2m9xw4c1d"}"#).await?;
    let (correction, actor) = (Correction::Merge { into, from }, caller.name().to_owned());
    reply(&app, app.pipeline.correct(correction, as_of, actor).await?).await
}

pub async fn undo(
    State(app): State<Arc<App>>,
    Segment(correction): Segment<EventId>,
    caller: Caller,
) -> Result<Json<Amendment>, Problem> {
    let actor = caller.name().to_owned();
    reply(&app, app.pipeline.undo(correction, actor).await?).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Corrections {
    /// Only those that gave tracks to this identity, or took some from it.
    identity: Option<IdentityId>,
    /// The `next` of the page before.
    cursor: Option<EventId>,
    #[serde(default)]
    limit: Limit,
}

pub async fn list(
    State(app): State<Arc<App>>,
    Parameters(asked): Parameters<Corrections>,
) -> Result<Json<CorrectionPage>, Problem> {
    app.read(move |store| store.correction_page(asked.identity, asked.cursor, asked.limit.0))
        .await
        .map(Json)
}

/// PUT sets the tag, and DELETE removes it.
pub async fn tag(
    State(app): State<Arc<App>>,
    method: Method,
    path: Result<Path<(String, String)>, PathRejection>,
    caller: Caller,
) -> Result<Json<Identity>, Problem> {
    let Path((id, tag)) = path.map_err(Problem::bad_request)?;
    let (set, actor) = (method == Method::PUT, caller.name().to_owned());
    let id = app.pipeline.tag(named(&id)?, tag, set, actor).await?;
    identities::find(&app, id).await.map(Json)
}
