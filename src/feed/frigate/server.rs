//! Frigate's HTTP API.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, SET_COOKIE};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use url::Url;

use crate::client::{ClientError, http};
use crate::config::Frigate;
use crate::crop;
use crate::domain::{Timestamp, TrackId};

const TIMEOUT: Duration = Duration::from_secs(10);
pub const PAGE: usize = 100;

pub struct Picture {
    /// Cut short just past the limit on crops, by which the pipeline then refuses it.
    pub bytes: Bytes,
    /// The time of its frame, which Frigate states from 0.18 on.
    pub time: Option<Timestamp>,
}

/// A stored event, as far as its sub label goes.
#[derive(Deserialize)]
pub struct Labelled {
    pub id: TrackId,
    pub end_time: Option<f64>,
    pub sub_label: Option<String>,
}

#[derive(Clone)]
struct Session {
    client: Client,
    token: Option<String>,
}

pub struct Server<'a> {
    settings: &'a Frigate,
    /// Dropped at any failure, so that the next request logs in again.
    session: Mutex<Option<Session>>,
}

impl<'a> Server<'a> {
    pub fn new(settings: &'a Frigate) -> Self {
        let session = Mutex::default();
        Self { settings, session }
    }

    /// The best frame so far, whole and with nothing drawn on it.
    pub async fn best_frame(&self, id: &TrackId) -> Result<Option<Picture>, ClientError> {
        let mut url = self.url(&["events", id.as_str(), "snapshot.jpg"]);
        url.set_query(Some("crop=0&bbox=0&timestamp=0&height=0&quality=95"));
        self.picture(url).await
    }

    /// The same of an object that has ended, for which older releases ignore those parameters.
    pub async fn clean_frame(&self, id: &TrackId) -> Result<Option<Picture>, ClientError> {
        for name in ["snapshot-clean.webp", "snapshot-clean.png"] {
            if let Some(picture) = self
                .picture(self.url(&["events", id.as_str(), name]))
                .await?
            {
                return Ok(Some(picture));
            }
        }
        Ok(None)
    }

    /// A page of the people who first appeared after these Unix seconds, oldest first.
    pub async fn people_after(&self, seconds: f64) -> Result<Vec<Value>, ClientError> {
        let mut url = self.url(&["events"]);
        url.set_query(Some(&format!(
            "labels=person&has_snapshot=1&include_thumbnails=0&sort=date_asc&limit={PAGE}&after={seconds}"
        )));
        self.list(url).await
    }

    /// Up to a page of the events that have this sub label.
    pub async fn labelled(&self, label: &str) -> Result<Vec<Labelled>, ClientError> {
        let mut url = self.url(&["events"]);
        url.set_query(Some(&format!("include_thumbnails=0&limit={PAGE}")));
        url.query_pairs_mut().append_pair("sub_labels", label);
        self.list(url).await
    }

    pub async fn event(&self, id: &TrackId) -> Result<Option<Labelled>, ClientError> {
        let Some(response) = self.get(self.url(&["events", id.as_str()])).await? else {
            return Ok(None);
        };
        serde_json::from_slice(&self.body(response).await?).map_err(|_| self.foreign())
    }

    /// An empty label removes it. An event that is gone needs none.
    pub async fn set_sub_label(&self, id: &TrackId, label: &str) -> Result<(), ClientError> {
        let url = self.url(&["events", id.as_str(), "sub_label"]);
        let body = json!({ "subLabel": label });
        let sent = self.send(|client| client.post(url.clone()).json(&body));
        sent.await.map(drop)
    }

    async fn list<T: DeserializeOwned>(&self, url: Url) -> Result<Vec<T>, ClientError> {
        let response = self.get(url).await?.ok_or_else(|| self.foreign())?;
        serde_json::from_slice(&self.body(response).await?).map_err(|_| self.foreign())
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.settings.url.url().clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("api").extend(path);
        }
        url
    }

    async fn picture(&self, url: Url) -> Result<Option<Picture>, ClientError> {
        let Some(response) = self.get(url).await? else {
            return Ok(None);
        };
        let stated = response.headers().get("x-frame-time");
        Ok(Some(Picture {
            time: stated.and_then(|value| value.to_str().ok()?.parse().ok()),
            bytes: self.body(response).await?,
        }))
    }

    async fn body(&self, mut response: Response) -> Result<Bytes, ClientError> {
        let mut bytes = Vec::new();
        while bytes.len() <= crop::MAX_BYTES
            && let Some(chunk) = response
                .chunk()
                .await
                .map_err(|cause| self.failure(cause))?
        {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes.into())
    }

    async fn get(&self, url: Url) -> Result<Option<Response>, ClientError> {
        // Frigate's proxy would otherwise repeat a reply of up to 5 s ago.
        let request = |client: &Client| client.get(url.clone()).header("X-Cache-Bypass", "1");
        self.send(request).await
    }

    /// Gives `None` for a 404.
    async fn send(
        &self,
        request: impl Fn(&Client) -> RequestBuilder,
    ) -> Result<Option<Response>, ClientError> {
        // The first refusal may mean only that the token has expired.
        for _ in 0..2 {
            let Session { client, token } = self.session().await?;
            let mut request = request(&client);
            if let Some(token) = token {
                request = request.bearer_auth(token);
            }
            let sent = request.send().await;
            // A token holds its user's role, so after any refusal only a new one can help.
            let refusals = [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN];
            if !sent
                .as_ref()
                .is_ok_and(|response| !refusals.contains(&response.status()))
            {
                *self.session.lock().await = None;
            }
            let response = sent.map_err(|cause| self.failure(cause))?;
            match response.status() {
                StatusCode::OK => return Ok(Some(response)),
                StatusCode::NOT_FOUND => return Ok(None),
                StatusCode::UNAUTHORIZED => {}
                StatusCode::FORBIDDEN => {
                    return Err(self.refused(
                        "forbids this user: let it see these cameras and, for `sub_labels`, give \
                         it the admin role",
                    ));
                }
                status => return Err(self.unexpected(status)),
            }
        }
        Err(self.refused("wants a login: set `user` and `password`"))
    }

    async fn session(&self) -> Result<Session, ClientError> {
        let mut kept = self.session.lock().await;
        if let Some(session) = &*kept {
            return Ok(session.clone());
        }
        let client = http::client(&self.settings.url, &self.settings.tls, TIMEOUT)?;
        let token = self.log_in(&client).await?;
        Ok(kept.insert(Session { client, token }).clone())
    }

    async fn log_in(&self, client: &Client) -> Result<Option<String>, ClientError> {
        let (Some(user), Some(password)) = (&self.settings.user, &self.settings.password) else {
            return Ok(None);
        };
        let login = json!({ "user": user, "password": password.expose() });
        let request = client.post(self.url(&["login"])).json(&login);
        let response = request.send().await.map_err(|cause| self.failure(cause))?;
        match response.status() {
            StatusCode::OK => {}
            // 0.14 answers a wrong password with 400. So does nginx, in HTML, if it wanted TLS.
            StatusCode::BAD_REQUEST if !is_json(&response) => {
                return Err(self.unexpected(StatusCode::BAD_REQUEST));
            }
            StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED => {
                return Err(ClientError::login(&self.settings.url));
            }
            status => return Err(self.unexpected(status)),
        }
        // The cookie's name is a setting of Frigate's, and a proxy may add cookies of its own.
        let cookies = response.headers().get_all(SET_COOKIE).into_iter();
        let token = cookies
            .filter_map(|cookie| Some(cookie.to_str().ok()?.split(';').next()?.split_once('=')?.1))
            .find(|value| value.split('.').count() == 3);
        let token =
            token.ok_or_else(|| self.refused("gave no token: check its `auth` settings"))?;
        Ok(Some(token.to_owned()))
    }

    fn failure(&self, cause: reqwest::Error) -> ClientError {
        match http::failure(&self.settings.url, cause) {
            ClientError::Certificate { cause, .. } => self.refused(&format!(
                "shows a certificate that reidd does not trust ({cause}): save it as `tls.ca`. \
                 Frigate makes a new one with each new container, unless \
                 /etc/letsencrypt/live/frigate is a volume"
            )),
            other => other,
        }
    }

    pub fn keeps_labels(&self) -> ClientError {
        self.refused("still shows sub labels that it was asked to remove: check Frigate's log")
    }

    fn foreign(&self) -> ClientError {
        self.refused("gave no events: check that the url is Frigate's")
    }

    fn unexpected(&self, status: StatusCode) -> ClientError {
        self.refused(&format!(
            "answered {status}: check the url, whether it needs https://, and Frigate's log"
        ))
    }

    fn refused(&self, answer: &str) -> ClientError {
        ClientError::refused(&self.settings.url, answer)
    }
}

fn is_json(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"))
}
