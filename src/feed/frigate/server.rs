//! Frigate's HTTP API.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::SET_COOKIE;
use reqwest::{Client, Response, StatusCode};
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
        let foreign = || self.refused("gave no list of events: check that the url is Frigate's");
        let response = self.get(url).await?.ok_or_else(foreign)?;
        serde_json::from_slice(&self.body(response).await?).map_err(|_| foreign())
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

    /// Gives `None` for a 404.
    async fn get(&self, url: Url) -> Result<Option<Response>, ClientError> {
        // The first refusal may mean only that the token has expired.
        for _ in 0..2 {
            let Session { client, token } = self.session().await?;
            let mut request = client.get(url.clone());
            if let Some(token) = token {
                request = request.bearer_auth(token);
            }
            let sent = request.send().await;
            if !sent
                .as_ref()
                .is_ok_and(|it| it.status() != StatusCode::UNAUTHORIZED)
            {
                *self.session.lock().await = None;
            }
            let response = sent.map_err(|cause| self.failure(cause))?;
            match response.status() {
                StatusCode::OK => return Ok(Some(response)),
                StatusCode::NOT_FOUND => return Ok(None),
                StatusCode::UNAUTHORIZED => {}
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
            StatusCode::UNAUTHORIZED => return Err(ClientError::login(&self.settings.url)),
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
        http::failure(&self.settings.url, cause)
    }

    fn unexpected(&self, status: StatusCode) -> ClientError {
        self.refused(&format!(
            "answered {status}: check the url, the user's role and Frigate's log"
        ))
    }

    fn refused(&self, answer: &str) -> ClientError {
        ClientError::refused(&self.settings.url, answer)
    }
}
