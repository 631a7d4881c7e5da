//! Reports, as JSON or CSV.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::{ACCEPT, CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;

use super::App;
use super::extract::{Parameters, parsed};
use super::problem::Problem;
use crate::config::{Config, Timezone};
use crate::domain::CameraId;
use crate::pipeline::{Rejection, host_time};
use crate::report::{Every, Kind, Moment, Question, Tally};

pub const CSV: &str = "text/csv";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Asked {
    /// `today`, `yesterday`, or a date or time, which is read in `timezone` if it has no offset. The
    /// default is the first period seen.
    since: Option<Moment>,
    /// It is not included. The default is the end of the last period seen.
    until: Option<Moment>,
    /// The length of a period. The default is 1h.
    every: Option<Every>,
    /// An IANA name. The default is the site's.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "String")]
    timezone: Option<Timezone>,
    /// Only those whom this camera saw, or the routes from it and to it.
    camera: Option<CameraId>,
    /// Only this area. It is for `dwell` and `occupancy`.
    area: Option<String>,
    /// Only this zone's cameras.
    zone: Option<String>,
    /// Leaves out those with any of these tags, joined with commas. The default is `staff`, and
    /// `none` counts everyone.
    without_tag: Option<String>,
}

impl Asked {
    fn question(self, kind: Kind, config: &Config) -> Result<Question, Problem> {
        let timezone = self
            .timezone
            .map_or_else(|| config.time_zone(), |stated| stated.0);
        let mut question = Question {
            since: self.since.map(|time| time.in_zone(&timezone, host_time())),
            until: self.until.map(|time| time.in_zone(&timezone, host_time())),
            every: self.every,
            camera: self.camera,
            area: self.area,
            lines: config.line_ids(),
            zone: self.zone,
            ..Question::new(kind, timezone)
        };
        if let Some(camera) = question.camera.as_ref().and_then(|id| config.camera(id)) {
            // It may be spelt another way.
            question.camera = Some(camera.id.clone());
        }
        if let Some(zone) = &question.zone
            && !config.zones().values().any(|known| known == zone)
        {
            let detail = format!("no camera is in the zone {zone:?}");
            return Err(Problem::new(StatusCode::NOT_FOUND, "unknown_zone", detail));
        }
        if let Some(tags) = self.without_tag {
            let tags = tags.split(',').filter(|tag| *tag != "none");
            question.without_tags = tags.map(str::to_owned).collect();
            for tag in &question.without_tags {
                config.require_tag(tag).map_err(Problem::bad_request)?;
            }
        }
        Ok(question)
    }
}

async fn answer(
    kind: Kind,
    app: &App,
    asked: Asked,
    headers: &HeaderMap,
) -> Result<Response, Problem> {
    let config = app.config();
    let question = asked.question(kind, &config)?;
    if let Some(camera) = question
        .camera
        .clone()
        .filter(|id| config.camera(id).is_none())
    {
        let removed = camera.clone();
        if !app.read(move |store| store.has_counted(&removed)).await? {
            return Err(Rejection::UnknownCamera { camera }.into());
        }
    }
    if let Some(area) = question
        .area
        .clone()
        .filter(|area| !config.area_ids().contains(area))
    {
        let detail = format!("no camera has the area {area:?}");
        if !app.read(move |store| store.has_counted_area(&area)).await? {
            return Err(Problem::new(StatusCode::NOT_FOUND, "unknown_area", detail));
        }
    }
    if kind == Kind::Occupancy {
        // The seconds with no one in view wait for a commit. Without them, the mean is too high.
        app.pipeline.flush().await?;
    }
    let mut tally = Tally::new(question).map_err(Problem::bad_request)?;
    let report = app.read(move |store| {
        store.tally(&mut tally, &config.zones())?;
        Ok(tally.finish(host_time()))
    });
    let report = report.await?.map_err(Problem::bad_request)?;
    Ok(match accepts_csv(headers) {
        true => csv_file(kind.name(), report.to_csv()),
        false => Json(report).into_response(),
    })
}

pub fn accepts_csv(headers: &HeaderMap) -> bool {
    let accept = headers.get(ACCEPT).and_then(|value| value.to_str().ok());
    accept.is_some_and(|accept| accept.to_lowercase().contains(CSV))
}

pub fn csv_file(name: &str, bytes: Vec<u8>) -> Response {
    let headers = [
        (CONTENT_TYPE, format!("{CSV}; charset=utf-8")),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename=\"{name}.csv\""),
        ),
    ];
    (headers, bytes).into_response()
}

type Reply = Result<Response, Problem>;

pub async fn visitors(
    State(app): State<Arc<App>>,
    asked: Parameters<Asked>,
    headers: HeaderMap,
) -> Reply {
    answer(Kind::Visitors, &app, asked.0, &headers).await
}

pub async fn dwell(
    State(app): State<Arc<App>>,
    asked: Parameters<Asked>,
    headers: HeaderMap,
) -> Reply {
    answer(Kind::Dwell, &app, asked.0, &headers).await
}

pub async fn routes(
    State(app): State<Arc<App>>,
    asked: Parameters<Asked>,
    headers: HeaderMap,
) -> Reply {
    answer(Kind::Routes, &app, asked.0, &headers).await
}

pub async fn crossings(
    State(app): State<Arc<App>>,
    asked: Parameters<Asked>,
    headers: HeaderMap,
) -> Reply {
    answer(Kind::Crossings, &app, asked.0, &headers).await
}

pub async fn occupancy(
    State(app): State<Arc<App>>,
    asked: Parameters<Asked>,
    headers: HeaderMap,
) -> Reply {
    answer(Kind::Occupancy, &app, asked.0, &headers).await
}
