//! The console's files, built into the binary. They hold no data, so they need no token.

use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};

use super::extract::Segment;
use super::problem::Problem;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("console/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &files![
    "address.js",
    "bars.js",
    "boxing.js",
    "camera.js",
    "cameras.css",
    "cameras.js",
    "controls.css",
    "controls.js",
    "corrections.js",
    "daemon.js",
    "dialog.js",
    "dom.js",
    "failure.js",
    "flow.js",
    "following.js",
    "footage.js",
    "frame.css",
    "graph.js",
    "health.js",
    "history.js",
    "icon.svg",
    "identity.js",
    "links.js",
    "live.js",
    "loop.js",
    "main.js",
    "matches.js",
    "names.js",
    "parts.js",
    "people.css",
    "period.js",
    "picture.js",
    "quality.js",
    "report-filters.js",
    "report-periods.js",
    "report-places.js",
    "reports.css",
    "reports.js",
    "ring.js",
    "rows.js",
    "search.css",
    "search.js",
    "sign-in.js",
    "sketchpad.js",
    "thumbnail.js",
    "timeline.js",
    "viewfinder.css",
    "viewfinder.js",
    "words.js",
];

pub async fn page() -> Html<&'static str> {
    Html(include_str!("console/index.html"))
}

pub async fn file(Segment(name): Segment<String>) -> Response {
    let Some((_, text)) = FILES.iter().find(|(known, _)| *known == name) else {
        return Problem::no_route().await.into_response();
    };
    let media_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(CONTENT_TYPE, media_type)], *text).into_response()
}
