//! Routes about the daemon and its site: probes, status, cameras and links.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::App;
use super::extract::Parameters;
use super::guard::Credentials;
use super::paging::Limit;
use super::problem::Problem;
use crate::config::Scope;
use crate::domain::CameraId;
use crate::identity::{LinkReport, OverlapReport};
use crate::pipeline::{CameraStatus, Status};

pub async fn alive() -> &'static str {
    "ok\n"
}

/// Anyone may learn that there is a fault. Faults and notices name cameras and paths, so only
/// those who may read are told them.
pub async fn ready(
    State(app): State<Arc<App>>,
    credentials: Credentials,
) -> Result<String, Problem> {
    let Status {
        ready,
        faults,
        notices,
        ..
    } = app.pipeline.status();
    let mut lines = vec![if ready { "ready" } else { "not ready" }.to_owned()];
    if app.admit(&credentials, Scope::Read).is_ok() {
        for (kind, all) in [("fault", faults), ("notice", notices)] {
            lines.extend(
                all.iter()
                    .map(|one| format!("{kind}: {}: {}", one.component, one.message)),
            );
        }
    }
    match ready {
        true => Ok(lines.join("\n") + "\n"),
        false => Err(Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "not_ready",
            lines.join("; "),
        )),
    }
}

pub async fn status(State(app): State<Arc<App>>) -> Json<Status> {
    Json(app.pipeline.status())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// Only this camera, or the links and overlaps that it is part of.
    camera: Option<CameraId>,
    /// The `next` of the page before.
    cursor: Option<usize>,
    #[serde(default)]
    limit: Limit,
}

impl Selection {
    fn page<T>(
        &self,
        all: Vec<T>,
        concerns: fn(&T, &CameraId) -> bool,
    ) -> (Vec<T>, Option<String>) {
        let start = self.cursor.unwrap_or(0);
        let mut rest = (all.into_iter())
            .filter(|item| {
                self.camera
                    .as_ref()
                    .is_none_or(|camera| concerns(item, camera))
            })
            .skip(start);
        let page: Vec<_> = rest.by_ref().take(self.limit.0 as usize).collect();
        let next = rest.next().map(|_| (start + page.len()).to_string());
        (page, next)
    }
}

/// A page of cameras, in the order of the configuration.
#[derive(Serialize, JsonSchema)]
pub struct CameraPage {
    cameras: Vec<CameraStatus>,
    /// The `cursor` of the next page, if there is one.
    next: Option<String>,
}

pub async fn cameras(
    State(app): State<Arc<App>>,
    Parameters(asked): Parameters<Selection>,
) -> Json<CameraPage> {
    let (cameras, next) = asked.page(app.pipeline.status().cameras, |camera, id| camera.id == *id);
    Json(CameraPage { cameras, next })
}

/// A page of the links stated and learnt, the most used first.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct LinkPage {
    pub links: Vec<LinkReport>,
    /// The pairs of cameras that see the same floor. Every page has them all.
    pub overlaps: Vec<OverlapReport>,
    /// The `cursor` of the next page, if there is one.
    pub next: Option<String>,
}

pub async fn links(
    State(app): State<Arc<App>>,
    Parameters(asked): Parameters<Selection>,
) -> Result<Json<LinkPage>, Problem> {
    let mut all = app.pipeline.links().await?;
    all.sort_by(|a, b| b.transits.total_cmp(&a.transits));
    let (links, next) = asked.page(all, |link, id| link.from == *id || link.to == *id);
    let mut overlaps = app.pipeline.overlaps().await?;
    if let Some(camera) = &asked.camera {
        overlaps.retain(|overlap| overlap.cameras.contains(camera));
    }
    Ok(Json(LinkPage {
        links,
        overlaps,
        next,
    }))
}
