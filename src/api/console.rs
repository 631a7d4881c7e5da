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
    "cameras.js",
    "daemon.js",
    "dom.js",
    "frame.css",
    "graph.js",
    "history.js",
    "icon.svg",
    "identity.js",
    "live.js",
    "main.js",
    "parts.js",
    "search.js",
    "thumbnail.js",
    "views.css",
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
