//! Every route, with the scope it needs.

use std::sync::Arc;

use axum::http::Method;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use axum::{Json, Router};
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use super::openapi::{self, Route};
use super::problem::Problem;
use super::{
    App, EVENT_STREAM, backup, console, corrections, crops, events, footage, frames, guard, health,
    identities, learning, lookup, metrics, picture, presence, reports, search, site,
};
use crate::config::{Config, Scope};
use crate::domain::{CameraId, Event, EventId, IdentityId, TrackId, TrackKey};
use crate::pipeline::{LearningStatus, Status};
use crate::quality::QualityReport;
use crate::report::{Crossings, Dwell, OccupancyReport, Routes, Visitors};
use crate::store::query::{
    AuditPage, CorrectionPage, EventPage, Export, Identity, IdentityPage, Track, TrackPage,
    VisitPage,
};

const OPEN: Option<Scope> = None;
const UPLOAD: Option<Scope> = Some(Scope::Upload);
const READ: Option<Scope> = Some(Scope::Read);
const OPERATE: Option<Scope> = Some(Scope::Operate);
const ADMIN: Option<Scope> = Some(Scope::Admin);
const TAG: &str = "/v1/identities/{id}/tags/{tag}";

fn table() -> Vec<Route> {
    vec![
        Route::new(
            UPLOAD,
            Method::POST,
            "/v1/cameras/{id}/crops",
            crops::upload,
        )
        .about("uploadCrop", "Send a crop. A success means it is committed")
        .segment::<CameraId>()
        .query::<crops::Upload>()
        .header("Idempotency-Key", "A repeat within an hour does nothing")
        .header("Reidd-Waited", "Seconds that it has waited to be sent")
        .takes_picture()
        .json::<crops::Receipt>(),
        Route::new(
            UPLOAD,
            Method::POST,
            "/v1/cameras/{id}/frames",
            frames::upload,
        )
        .about("uploadFrame", "Send everyone in one frame, in one commit")
        .segment::<CameraId>()
        .header("Idempotency-Key", "A repeat within an hour does nothing")
        .header("Reidd-Waited", "Seconds that it has waited to be sent")
        .takes_frame::<frames::Frame>()
        .json::<frames::Reply>(),
        Route::new(
            READ,
            Method::GET,
            "/v1/cameras/{id}/tracks/{track}",
            lookup::latest_track,
        )
        .about(
            "getLatestTrack",
            "The latest track of a tracker's id, and its identity",
        )
        .segment::<CameraId>()
        .segment::<TrackId>()
        .json::<lookup::LatestTrack>(),
        Route::new(READ, Method::POST, "/v1/search", search::search)
            .about(
                "search",
                "Who looks like this picture, embedding or track. Nothing is stored",
            )
            .query::<search::Search>()
            .takes_picture()
            .or_json::<search::ByEmbedding>()
            .json::<search::Matches>(),
        Route::new(READ, Method::GET, "/v1/events", events::list)
            .about("listEvents", "A page of events, or a stream of them")
            .query::<events::Query>()
            .header("Last-Event-ID", "Takes the place of `after`")
            .json::<EventPage>()
            .raw(EVENT_STREAM),
        Route::new(READ, Method::GET, "/v1/visits", presence::visits)
            .about(
                "listVisits",
                "Finished visits, in the order in which they ended",
            )
            .query::<presence::Visits>()
            .json::<VisitPage>()
            .raw(reports::CSV),
        Route::new(READ, Method::GET, "/v1/occupancy", presence::occupancy)
            .about("getOccupancy", "How many people are in view now")
            .json::<presence::Occupancy>(),
        Route::new(
            OPERATE,
            Method::GET,
            "/v1/cameras/{id}/picture",
            picture::latest,
        )
        .about(
            "getCameraPicture",
            "The latest whole frame, with its boxes, lines and areas",
        )
        .segment::<CameraId>()
        .json::<picture::CameraPicture>(),
        Route::new(READ, Method::GET, "/v1/identities", identities::list)
            .about("listIdentities", "The gallery, or the expired identities")
            .query::<identities::Identities>()
            .json::<IdentityPage>(),
        Route::new(READ, Method::GET, "/v1/identities/{id}", identities::one)
            .about("getIdentity", "One identity's path")
            .segment::<IdentityId>()
            .json::<Identity>(),
        Route::new(
            ADMIN,
            Method::DELETE,
            "/v1/identities/{id}",
            identities::forget,
        )
        .about("forgetIdentity", "Erase an identity, live or expired")
        .segment::<IdentityId>()
        .json::<identities::Erasure>(),
        Route::new(
            ADMIN,
            Method::GET,
            "/v1/identities/{id}/export",
            identities::export,
        )
        .about("exportIdentity", "All that is held of an identity")
        .segment::<IdentityId>()
        .json::<Export>(),
        Route::new(READ, Method::GET, "/v1/tracks", identities::tracks)
            .about("listTracks", "Decided tracks, newest first")
            .query::<identities::Tracks>()
            .json::<TrackPage>(),
        Route::new(READ, Method::GET, "/v1/tracks/{key}", lookup::track)
            .about("getTrack", "One decided track, and whose it now is")
            .segment::<TrackKey>()
            .json::<Track>(),
        Route::new(
            READ,
            Method::GET,
            "/v1/tracks/{key}/thumbnail",
            identities::thumbnail,
        )
        .about("getThumbnail", "A track's picture, where those are kept")
        .segment::<TrackKey>()
        .raw(footage::JPEG),
        Route::new(
            OPERATE,
            Method::GET,
            "/v1/tracks/{key}/frame",
            footage::frame,
        )
        .about(
            "getTrackFrame",
            "In a kept replay: a whole frame that shows a track",
        )
        .segment::<TrackKey>()
        .query::<footage::Blur>()
        .raw(footage::JPEG),
        Route::new(OPERATE, Method::GET, "/v1/tracks/{key}/clip", footage::clip)
            .about(
                "getTrackClip",
                "In a kept replay: a track's part of its video",
            )
            .segment::<TrackKey>()
            .query::<footage::Blur>()
            .raw(footage::MP4),
        Route::new(
            OPERATE,
            Method::GET,
            "/v1/identities/{id}/video",
            footage::video,
        )
        .about(
            "getJourneyVideo",
            "In a kept replay: a journey as one video",
        )
        .segment::<IdentityId>()
        .query::<footage::Blur>()
        .raw(footage::MP4),
        Route::new(
            OPERATE,
            Method::GET,
            "/v1/identities/{id}/page",
            footage::page,
        )
        .about(
            "getJourneyPage",
            "In a kept replay: a journey as a page with pictures",
        )
        .segment::<IdentityId>()
        .query::<footage::Blur>()
        .raw("text/html"),
        Route::new(
            OPERATE,
            Method::POST,
            "/v1/tracks/{key}/move",
            corrections::move_track,
        )
        .about(
            "moveTrack",
            "Give a track to another identity, or a new one",
        )
        .segment::<TrackKey>()
        .takes_json::<corrections::Destination>()
        .json::<corrections::Amendment>(),
        Route::new(
            OPERATE,
            Method::POST,
            "/v1/identities/{id}/merge",
            corrections::merge,
        )
        .about("mergeIdentity", "Give this identity every track of another")
        .segment::<IdentityId>()
        .takes_json::<corrections::Duplicate>()
        .json::<corrections::Amendment>(),
        Route::new(READ, Method::GET, "/v1/corrections", corrections::list)
            .about("listCorrections", "The corrections that can be undone")
            .query::<corrections::Corrections>()
            .json::<CorrectionPage>(),
        Route::new(
            OPERATE,
            Method::POST,
            "/v1/corrections/{correction}/undo",
            corrections::undo,
        )
        .about(
            "undoCorrection",
            "Put tracks, tags and ids back as they were",
        )
        .segment::<EventId>()
        .json::<corrections::Amendment>(),
        Route::new(OPERATE, Method::PUT, TAG, corrections::tag)
            .about("setTag", "Give a live identity a tag")
            .segment::<IdentityId>()
            .segment::<String>()
            .json::<Identity>(),
        Route::new(OPERATE, Method::DELETE, TAG, corrections::tag)
            .about("removeTag", "Take a tag away")
            .segment::<IdentityId>()
            .segment::<String>()
            .json::<Identity>(),
        Route::new(READ, Method::GET, "/v1/reports/visitors", reports::visitors)
            .about("reportVisitors", "How many people came")
            .query::<reports::Asked>()
            .json::<Visitors>()
            .raw(reports::CSV),
        Route::new(READ, Method::GET, "/v1/reports/dwell", reports::dwell)
            .about("reportDwell", "How long they stayed")
            .query::<reports::Asked>()
            .json::<Dwell>()
            .raw(reports::CSV),
        Route::new(READ, Method::GET, "/v1/reports/routes", reports::routes)
            .about("reportRoutes", "Which way they went")
            .query::<reports::Asked>()
            .json::<Routes>()
            .raw(reports::CSV),
        Route::new(
            READ,
            Method::GET,
            "/v1/reports/crossings",
            reports::crossings,
        )
        .about("reportCrossings", "How many crossed each line")
        .query::<reports::Asked>()
        .json::<Crossings>()
        .raw(reports::CSV),
        Route::new(
            READ,
            Method::GET,
            "/v1/reports/occupancy",
            reports::occupancy,
        )
        .about("reportOccupancy", "How many were in view at once")
        .query::<reports::Asked>()
        .json::<OccupancyReport>()
        .raw(reports::CSV),
        Route::new(READ, Method::GET, "/v1/site", site::describe)
            .about("getSite", "Tags, zones, time zone and the caller's scopes")
            .json::<site::Site>(),
        Route::new(ADMIN, Method::GET, "/v1/audit", identities::audit)
            .about("listAudit", "Who took, changed or erased what")
            .query::<identities::Audit>()
            .json::<AuditPage>(),
        Route::new(ADMIN, Method::GET, "/v1/backup", backup::download)
            .about("getBackup", "The whole store, for `reidd restore`")
            .raw(backup::SQLITE),
        Route::new(READ, Method::GET, "/v1/cameras", health::cameras)
            .about("listCameras", "Each camera's health and refusals")
            .query::<health::Selection>()
            .json::<health::CameraPage>(),
        Route::new(READ, Method::GET, "/v1/links", health::links)
            .about(
                "listLinks",
                "The links between cameras, and the views that overlap",
            )
            .query::<health::Selection>()
            .json::<health::LinkPage>(),
        Route::new(READ, Method::GET, "/v1/status", health::status)
            .about("getStatus", "Faults, queues, followers and counts")
            .json::<Status>(),
        Route::new(READ, Method::GET, "/v1/quality", learning::quality)
            .about("getQuality", "What reidd can tell of its own accuracy")
            .json::<QualityReport>(),
        Route::new(READ, Method::GET, "/v1/learning", learning::status)
            .about(
                "getLearning",
                "The learnt model, and the last try at a better",
            )
            .json::<LearningStatus>(),
        Route::new(ADMIN, Method::POST, "/v1/learning/revert", learning::revert)
            .about("revertModel", "Go back to the previous model, and pin it")
            .json::<LearningStatus>(),
        Route::new(ADMIN, Method::POST, "/v1/learning/reset", learning::reset)
            .about("resetModel", "Drop the learnt models")
            .json::<LearningStatus>(),
        Route::new(ADMIN, Method::PUT, "/v1/learning/pin", learning::pin)
            .about("pinModel", "Keep the model in force")
            .json::<LearningStatus>(),
        Route::new(ADMIN, Method::DELETE, "/v1/learning/pin", learning::unpin)
            .about("unpinModel", "Let learning go on")
            .json::<LearningStatus>(),
        Route::new(ADMIN, Method::GET, "/v1/learning/model", learning::download)
            .about("getLearntModel", "The model in force, as a file")
            .raw(learning::MODEL_FILE),
        Route::new(READ, Method::GET, "/metrics", metrics::scrape)
            .about("getMetrics", "The status, for Prometheus")
            .raw("text/plain"),
        Route::new(OPEN, Method::GET, "/healthz", health::alive)
            .about("getHealth", "Succeeds while the daemon answers at all")
            .raw("text/plain"),
        Route::new(OPEN, Method::GET, "/readyz", health::ready)
            .about("getReadiness", "Succeeds while there is no fault")
            .raw("text/plain"),
        Route::new(OPEN, Method::GET, "/v1/openapi.json", document)
            .about("getOpenApi", "This document")
            .json::<Value>(),
        Route::new(OPEN, Method::GET, "/v1/schemas/event.json", schema::<Event>)
            .about("getEventSchema", "The JSON Schema of an event")
            .json::<Value>(),
        Route::new(
            OPEN,
            Method::GET,
            "/v1/schemas/config.json",
            schema::<Config>,
        )
        .about("getConfigSchema", "The JSON Schema of the configuration")
        .json::<Value>(),
    ]
}

async fn document() -> Json<Value> {
    Json(openapi::document(&table()))
}

async fn schema<T: JsonSchema>() -> Json<Schema> {
    Json(schemars::schema_for!(T))
}

pub fn router(app: Arc<App>) -> Router {
    let console = Router::new()
        .route("/", get(console::page))
        .route("/console/{file}", get(console::file));
    let api = table().into_iter().fold(console, |router, route| {
        let handler = match route.needs {
            UPLOAD if app.archive.is_some() => post(footage::refuse_upload),
            Some(scope) => (route.handler)
                .route_layer(from_fn_with_state((app.clone(), scope), guard::authorise)),
            None => route.handler,
        };
        router.route(route.path, handler)
    });
    api.fallback(Problem::no_route)
        .method_not_allowed_fallback(Problem::wrong_method)
        .layer(from_fn_with_state(app.clone(), guard::screen))
        .with_state(app)
}
