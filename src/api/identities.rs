//! Routes about people: identities, their tracks and thumbnails, export, erasure and the audit
//! record.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::App;
use super::extract::{Parameters, Segment, parsed};
use super::guard::Caller;
use super::paging::Limit;
use super::problem::Problem;
use crate::domain::{CameraId, IdentityId, Timestamp, TrackKey};
use crate::engine::Action;
use crate::pipeline::Declined;
use crate::store::query::{
    self, AuditPage, Export, Filter, Identity, IdentityCursor, IdentityPage, IdentityQuery, Order,
    TrackCursor, TrackOrder, TrackPage,
};

const ERASED: &str = "Its embeddings, thumbnails, kept descriptors, sketches and history are gone from the \
    store and the reports, and identity.erased tells consumers to do likewise.";
const LOG_REDACTED: &str = "Its events are redacted in the event log.";
const LOG_BEHIND: &str = "The event log is behind, and still has its events: they are redacted as soon as \
    it catches up. `reidd status` shows any fault.";
const BEYOND_REACH: &str =
    "reidd cannot reach sinks, kept feed folders, backups or models already trained or learnt.";
/// How long an erasure waits for the event log, and how often it looks.
const LOG_PATIENCE: Duration = Duration::from_secs(10);
const LOG_POLL: Duration = Duration::from_millis(10);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Identities {
    /// `live`, the default, is the gallery.
    state: Option<query::State>,
    /// The default is `recent`.
    order: Option<Order>,
    /// Only those seen by this camera.
    camera: Option<CameraId>,
    /// Only those with this tag.
    tag: Option<String>,
    /// Only those seen from this time on.
    since: Option<Timestamp>,
    /// Only those seen up to this time.
    until: Option<Timestamp>,
    /// The `next` of the page before.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "String")]
    cursor: Option<IdentityCursor>,
    #[serde(default)]
    limit: Limit,
}

pub async fn list(
    State(app): State<Arc<App>>,
    Parameters(asked): Parameters<Identities>,
) -> Result<Json<IdentityPage>, Problem> {
    let Identities {
        camera,
        since,
        until,
        ..
    } = asked;
    let query = IdentityQuery {
        state: asked.state.unwrap_or_default(),
        order: asked.order.unwrap_or_default(),
        filter: Filter {
            camera: camera.map(|id| app.spelt(id)),
            identity: None,
            since,
            until,
            types: None,
        },
        tag: asked.tag,
        after: asked.cursor,
        limit: asked.limit.0,
    };
    app.read(move |store| store.identity_page(&query))
        .await
        .map(Json)
}

fn unknown(id: IdentityId) -> Problem {
    Declined::UnknownIdentity { id }.into()
}

/// Text that is no identity's id names nothing, like any other unknown id.
pub(super) fn named(text: &str) -> Result<IdentityId, Problem> {
    (text.parse::<IdentityId>())
        .map_err(|error| Problem::new(StatusCode::NOT_FOUND, "unknown_identity", error))
}

pub async fn one(
    State(app): State<Arc<App>>,
    Segment(id): Segment<String>,
) -> Result<Json<Identity>, Problem> {
    find(&app, named(&id)?).await.map(Json)
}

pub(super) async fn find(app: &App, id: IdentityId) -> Result<Identity, Problem> {
    let found = app.read(move |store| store.identity(id)).await?;
    found.ok_or_else(|| unknown(id))
}

pub async fn export(
    State(app): State<Arc<App>>,
    Segment(id): Segment<String>,
    caller: Caller,
) -> Result<Json<Export>, Problem> {
    let id = named(&id)?;
    let export = app.read(move |store| store.export(id)).await?;
    let export = export.ok_or_else(|| unknown(id))?;
    let (whose, actor) = (Some(export.identity.id), caller.name().to_owned());
    app.pipeline.audit(Action::Export, whose, actor).await?;
    Ok(Json(export))
}

/// An identity is erased.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Erasure {
    /// It differs from the id given if that had been merged into this one.
    pub identity: IdentityId,
    /// What was removed, and what reidd cannot reach.
    pub note: String,
}

pub async fn forget(
    State(app): State<Arc<App>>,
    Segment(id): Segment<String>,
    caller: Caller,
) -> Result<Json<Erasure>, Problem> {
    let id = named(&id)?;
    super::footage::erase(&app, id).await?;
    let identity = app.pipeline.forget(id, caller.name().to_owned()).await?;
    let log = match tokio::time::timeout(LOG_PATIENCE, log_catches_up(&app)).await {
        Ok(()) => LOG_REDACTED,
        Err(_) => LOG_BEHIND,
    };
    let note = format!("{ERASED} {log} {BEYOND_REACH}");
    Ok(Json(Erasure { identity, note }))
}

/// Waits until the event log has passed every event so far, and so has followed their erasures.
async fn log_catches_up(app: &App) {
    let latest = *app.pipeline.last_event().borrow();
    while app
        .pipeline
        .cursor_of("log")
        .is_none_or(|cursor| cursor < latest)
    {
        tokio::time::sleep(LOG_POLL).await;
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tracks {
    /// Only this camera's.
    camera: Option<CameraId>,
    /// Only this identity's.
    identity: Option<IdentityId>,
    /// Only those seen from this time on.
    since: Option<Timestamp>,
    /// Only those seen up to this time.
    until: Option<Timestamp>,
    /// The default is `arrival`.
    order: Option<TrackOrder>,
    /// The `next` of the page before.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "String")]
    cursor: Option<TrackCursor>,
    #[serde(default)]
    limit: Limit,
}

pub async fn tracks(
    State(app): State<Arc<App>>,
    Parameters(asked): Parameters<Tracks>,
) -> Result<Json<TrackPage>, Problem> {
    let Tracks {
        camera,
        identity,
        since,
        until,
        order,
        cursor,
        limit,
    } = asked;
    let filter = Filter {
        camera: camera.map(|id| app.spelt(id)),
        identity,
        since,
        until,
        types: None,
    };
    app.read(move |store| store.track_page(order.unwrap_or_default(), cursor, &filter, limit.0))
        .await
        .map(Json)
}

pub async fn thumbnail(
    State(app): State<Arc<App>>,
    Segment(key): Segment<TrackKey>,
) -> Result<impl IntoResponse, Problem> {
    let jpeg = app.read(move |store| store.thumbnail(key)).await?.ok_or_else(|| {
        let detail = format!(
            "track key {key} has no thumbnail: they need `thumbnails: true`, and go with their identity or its history"
        );
        Problem::new(StatusCode::NOT_FOUND, "no_thumbnail", detail)
    })?;
    Ok(([(CONTENT_TYPE, "image/jpeg")], jpeg))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Audit {
    /// The `next` of the page before.
    cursor: Option<i64>,
    #[serde(default)]
    limit: Limit,
}

pub async fn audit(
    State(app): State<Arc<App>>,
    Parameters(asked): Parameters<Audit>,
) -> Result<Json<AuditPage>, Problem> {
    app.read(move |store| store.audit_page(asked.cursor, asked.limit.0))
        .await
        .map(Json)
}
