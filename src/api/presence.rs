//! Finished visits, and who is in view now.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::App;
use super::events::Cursor;
use super::extract::{Parameters, parsed};
use super::paging::Limit;
use super::problem::Problem;
use super::reports::{accepts_csv, csv_file};
use crate::domain::{EventId, Timestamp};
use crate::pipeline::{InView, host_time};
use crate::report::{LineCount, Moment, to_csv};
use crate::store::query::FinishedVisit;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Visits {
    /// Start after this event. 0, the default, is the start, and `latest` skips the past.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "String", pattern("^([0-9]+|latest)$"))]
    after: Option<Cursor>,
    /// Only those last seen from this time on. A time with no offset is in the site's time zone.
    since: Option<Moment>,
    /// Only those first seen up to this time.
    until: Option<Moment>,
    #[serde(default)]
    limit: Limit,
}

pub async fn visits(
    State(app): State<Arc<App>>,
    Parameters(asked): Parameters<Visits>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (zone, now) = (app.config().time_zone(), host_time());
    let after = asked
        .after
        .map_or(Some(EventId::default()), |cursor| cursor.0);
    let period = (
        asked
            .since
            .map_or(Timestamp::MIN, |time| time.in_zone(&zone, now)),
        asked
            .until
            .map_or(Timestamp::MAX, |time| time.in_zone(&zone, now)),
    );
    let page = app
        .read(move |store| store.visit_page(after, period, asked.limit.0))
        .await?;
    if !accepts_csv(&headers) {
        return Ok(Json(page).into_response());
    }
    let rows = page.visits.iter().map(FinishedVisit::row);
    Ok(csv_file("visits", to_csv(&FinishedVisit::COLUMNS, rows)))
}

/// The people in view now, and those whom the lines have counted in.
#[derive(Serialize, JsonSchema)]
pub struct Occupancy {
    #[serde(flatten)]
    in_view: InView,
    /// Each line's crossings since midnight, by staff too.
    lines: Vec<LineCount>,
    /// The crossings in less the crossings out, over all lines, and never below 0. It is null for a
    /// site with no lines.
    inside: Option<u32>,
}

pub async fn occupancy(State(app): State<Arc<App>>) -> Result<Json<Occupancy>, Problem> {
    let (in_view, pipeline) = (app.pipeline.in_view().await?, app.pipeline.clone());
    let lines = app.read(move |_| pipeline.crossings_today()).await?;
    let inward: u32 = lines.iter().map(|line| line.inward).sum();
    let outward: u32 = lines.iter().map(|line| line.outward).sum();
    let inside = (!lines.is_empty()).then_some(inward.saturating_sub(outward));
    Ok(Json(Occupancy {
        in_view,
        lines,
        inside,
    }))
}
