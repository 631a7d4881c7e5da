//! Events, as JSON pages or as server-sent events.
//!
//! A stream reads the store from its own cursor, a page at a time as its reader takes them, so a
//! slow reader holds one page and delays no one.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event as Message, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OwnedSemaphorePermit;

use super::extract::{Parameters, parsed};
use super::guard::Credentials;
use super::paging::Limit;
use super::problem::Problem;
use super::{App, EVENT_STREAM};
use crate::config::{EventType, Scope};
use crate::domain::{CameraId, EventId, IdentityId, Timestamp};
use crate::store::query::{EventPage, Filter};

pub const MAX_STREAMS: usize = 64;
const STREAM_PAGE: u32 = 500;
const RETRY: Duration = Duration::from_secs(2);

/// An event's id, or `None` for the latest.
#[derive(Clone, Copy)]
pub struct Cursor(pub Option<EventId>);

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "latest" => Ok(Self(None)),
            _ if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                Ok(Self(Some(EventId::new(text.parse().unwrap_or(u64::MAX)))))
            }
            _ => Err("expected an event's id, 0 for the start, or `latest`"),
        }
    }
}

/// Types of event, joined with commas.
struct Types(Vec<&'static str>);

impl FromStr for Types {
    type Err = <EventType as FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let types = text
            .split(',')
            .map(|name| Ok(name.trim().parse::<EventType>()?.0));
        types.collect::<Result<_, _>>().map(Self)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// Start after this event. 0, the default, is the start, and `latest` skips the past.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "String", pattern("^([0-9]+|latest)$"))]
    after: Option<Cursor>,
    /// Only this camera's events. Merges, expiries and erasures have no camera.
    camera: Option<CameraId>,
    /// Only the events of the tracks that this identity has now, moves of tracks away from it, and
    /// its merges, expiry and erasure. A merged id stands for its successor.
    identity: Option<IdentityId>,
    /// Only these types, joined with commas, such as `visit.started,visit.ended`.
    #[serde(default, rename = "type", deserialize_with = "parsed")]
    #[schemars(with = "String")]
    types: Option<Types>,
    /// Only events from this time on.
    since: Option<Timestamp>,
    /// Only events up to this time.
    until: Option<Timestamp>,
    #[serde(default)]
    limit: Limit,
}

pub async fn list(
    State(app): State<Arc<App>>,
    Parameters(query): Parameters<Query>,
    credentials: Credentials,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let filter = Filter {
        camera: query.camera.map(|id| app.spelt(id)),
        identity: query.identity,
        since: query.since,
        until: query.until,
        types: query.types.map(|types| types.0),
    };
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let resumed = header("last-event-id").filter(|id| !id.is_empty());
    let resumed = resumed.map(Cursor::from_str).transpose();
    let resumed = resumed.map_err(|why| Problem::bad_request(format!("Last-Event-ID: {why}")))?;
    let after = (resumed.or(query.after)).map_or(Some(EventId::default()), |cursor| cursor.0);

    if !header(ACCEPT.as_str()).is_some_and(|accepted| accepted.contains(EVENT_STREAM)) {
        let page = app.read(move |store| store.event_page(after, &filter, query.limit.0));
        return Ok(Json(page.await?).into_response());
    }
    let seat = app.streams.clone().try_acquire_owned().map_err(|_| {
        let detail = format!("the limit of {MAX_STREAMS} event streams is reached");
        Problem::new(StatusCode::TOO_MANY_REQUESTS, "busy", detail)
    })?;
    let mut stream = Stream {
        app,
        credentials,
        filter,
        after,
        caught_up: false,
        ready: [Message::default().retry(RETRY)].into(),
        _seat: seat,
    };
    stream.fetch().await?;
    let messages = futures_util::stream::unfold(stream, async |mut stream| {
        Some((Ok::<_, Infallible>(stream.next().await?), stream))
    });
    let unbuffered = [("x-accel-buffering", "no")];
    Ok((unbuffered, Sse::new(messages).keep_alive(KeepAlive::new())).into_response())
}

struct Stream {
    app: Arc<App>,
    /// Kept so that a token revoked by a reload stops working here too.
    credentials: Credentials,
    filter: Filter,
    after: Option<EventId>,
    caught_up: bool,
    ready: VecDeque<Message>,
    _seat: OwnedSemaphorePermit,
}

impl Stream {
    /// `None` ends the stream, and the client resumes from the last id it saw.
    async fn next(&mut self) -> Option<Message> {
        while self.ready.is_empty() && !self.app.stop.is_cancelled() {
            if self.caught_up {
                let mut committed = self.app.pipeline.last_event();
                let news = committed.wait_for(|latest| Some(*latest) > self.after);
                self.app.stop.run_until_cancelled(news).await?.ok()?;
            }
            self.app.admit(&self.credentials, Scope::Read).ok()?;
            self.fetch().await.ok()?;
        }
        self.ready.pop_front()
    }

    async fn fetch(&mut self) -> Result<(), Problem> {
        let (after, filter) = (self.after, self.filter.clone());
        let page = (self.app).read(move |store| store.event_page(after, &filter, STREAM_PAGE));
        let EventPage {
            events,
            ids,
            next,
            latest,
            gap,
            identity,
        } = page.await?;
        self.filter.identity = identity;
        let message = |id: EventId| Message::default().id(id.to_string());
        if let Some(gap) = gap {
            let notice = message(gap.last).event("gap");
            self.ready.push_back(notice.data(json!(gap).to_string()));
        }
        if next > latest {
            let notice = message(latest).event("reset");
            (self.ready).push_back(notice.data(json!({ "latest": latest }).to_string()));
        }
        let lines = ids.into_iter().zip(events);
        (self.ready).extend(lines.map(|(id, event)| message(id).data(event.get())));
        (self.after, self.caught_up) = (Some(next.min(latest)), next >= latest);
        Ok(())
    }
}
