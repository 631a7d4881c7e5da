//! What a client needs to know of the site, and of its own token, to offer only what will work.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use super::App;
use super::guard::Caller;
use crate::config::Scope;
use crate::domain::Timestamp;
use crate::pipeline::{Reach, host_time};
use crate::report;

/// The site, as it is configured now.
#[derive(Serialize, JsonSchema)]
pub struct Site {
    name: String,
    /// The time zone of reports: an IANA name or, if the host does not say that, an offset.
    timezone: String,
    /// The tags that an identity may be given.
    tags: Vec<String>,
    zones: BTreeSet<String>,
    /// The ids of the lines, and of the areas.
    lines: Vec<String>,
    areas: Vec<String>,
    /// Whether thumbnails are kept.
    thumbnails: bool,
    reach: Reach,
    /// Null unless this is `reidd open`.
    recording: Option<Recording>,
    caller: Rights,
}

/// What was replayed.
#[derive(Serialize, JsonSchema)]
struct Recording {
    first: Timestamp,
    last: Timestamp,
    has_video: bool,
}

/// Who is asking.
#[derive(Serialize, JsonSchema)]
struct Rights {
    /// The token's name, or `local` where there are no tokens.
    name: String,
    /// Every scope that it covers.
    scopes: Vec<Scope>,
}

pub async fn describe(State(app): State<Arc<App>>, caller: Caller) -> Json<Site> {
    let config = app.config();
    let mut scopes = vec![Scope::Upload, Scope::Read, Scope::Operate, Scope::Admin];
    scopes.retain(|&scope| caller.require(scope).is_ok());
    Json(Site {
        name: config.site.clone(),
        timezone: report::name_of(&config.time_zone(), host_time()),
        tags: config.tags.clone(),
        zones: config.zones().into_values().collect(),
        lines: config.line_ids(),
        areas: config.area_ids(),
        thumbnails: config.thumbnails,
        reach: app.pipeline.reach(),
        recording: app.archive.as_ref().map(|archive| Recording {
            first: archive.span.0,
            last: archive.span.1,
            has_video: !archive.files.is_empty(),
        }),
        caller: Rights {
            name: caller.name().to_owned(),
            scopes,
        },
    })
}
