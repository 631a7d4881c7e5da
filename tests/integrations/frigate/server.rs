//! A stand-in for Frigate's HTTP API, and the messages that Frigate would publish.

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Json;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use image::{ImageFormat, RgbImage, imageops};
use serde_json::{Value, json};

use crate::harness::{now_millis, picture};
use crate::stand_in::StandIn;

pub const FRAME: (u32, u32) = (320, 180);
pub const SIZE: (u32, u32) = (48, 120);
pub const PASSWORD: &str = "hush-password";

/// One tracked object.
#[derive(Clone)]
pub struct Object {
    pub id: String,
    pub start: f64,
    /// Of its best frame.
    pub frame_time: f64,
    /// Of the last frame that showed it.
    pub last: f64,
    pub has_snapshot: bool,
    pub zones: Vec<&'static str>,
    pub top_score: f64,
    pub sub_label: Option<String>,
    /// The top left of its box in the best frame.
    pub corner: (u32, u32),
    pub ended: bool,
    /// Whether the list shows it.
    pub listed: bool,
    /// How many requests for its pictures get a 404 first.
    pub absences: usize,
}

impl Object {
    pub fn new(name: &str) -> Self {
        Self::since(name, 20)
    }

    /// One that came so many seconds ago, and was in view for nine.
    pub fn since(name: &str, seconds: i64) -> Self {
        let start = (now_millis() / 1000 - seconds) as f64;
        Self {
            id: format!("{start}-{name}"),
            start,
            frame_time: start + 1.25,
            last: start + 9.0,
            has_snapshot: true,
            zones: Vec::new(),
            top_score: 0.8,
            sub_label: None,
            corner: (100, 30),
            ended: false,
            listed: false,
            absences: 0,
        }
    }

    pub fn ended(self) -> Self {
        Self {
            ended: true,
            ..self
        }
    }

    /// The `box` of the event that it should give.
    pub fn region(&self) -> Value {
        json!({ "x": self.corner.0, "y": self.corner.1, "w": SIZE.0, "h": SIZE.1 })
    }

    pub fn message(&self, kind: &str) -> Value {
        let (x, y) = self.corner;
        let after = json!({
            "id": self.id, "camera": "front_porch", "label": "person", "sub_label": ["Ann", 0.9],
            "frame_time": self.last, "start_time": self.start, "end_time": self.end_time(),
            "box": [x, y + 9, x + SIZE.0, y + 99], "false_positive": false,
            "has_snapshot": self.has_snapshot, "entered_zones": self.zones, "top_score": self.top_score,
            "snapshot": { "frame_time": self.frame_time, "box": [x, y, x + SIZE.0, y + SIZE.1], "score": 0.8 },
        });
        json!({ "type": kind, "before": after, "after": after })
    }

    fn end_time(&self) -> Option<f64> {
        self.ended.then_some(self.last + 5.0)
    }

    fn entry(&self, minor: u32) -> Value {
        let share = |pixels: u32, of: u32| f64::from(pixels) / f64::from(of);
        let ((x, y), (w, h), (across, down)) = (self.corner, SIZE, FRAME);
        let mut data =
            json!({ "box": [share(x, across), share(y, down), share(w, across), share(h, down)] });
        data["top_score"] = self.top_score.into();
        let padding = if minor == 14 { 5.0 } else { 0.0 };
        if minor >= 18 {
            data["snapshot_frame_time"] = self.frame_time.into();
        }
        json!({
            "id": self.id, "camera": "front_porch", "label": "person", "box": null, "data": data,
            "start_time": self.start - padding, "end_time": self.end_time().map(|end| end + padding),
            "zones": self.zones, "sub_label": self.sub_label,
        })
    }

    /// A grey frame with a person in the box, so that any other cut of it has no colour.
    pub fn frame(&self, format: ImageFormat) -> Vec<u8> {
        let person = image::load_from_memory(picture(0, 0)).unwrap().to_rgb8();
        let person = imageops::resize(&person, SIZE.0, SIZE.1, imageops::Nearest);
        let mut frame = RgbImage::from_pixel(FRAME.0, FRAME.1, [128; 3].into());
        imageops::replace(
            &mut frame,
            &person,
            self.corner.0.into(),
            self.corner.1.into(),
        );
        let mut bytes = Cursor::new(Vec::new());
        frame.write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    }
}

#[derive(Default)]
pub struct State {
    /// Of the release, as in 0.17.
    minor: u32,
    objects: HashMap<String, Object>,
    /// Whether it wants a login, as on port 8971.
    pub guarded: bool,
    /// Whether it takes no sub label from its user.
    pub only_a_viewer: bool,
    /// The one token that it takes.
    pub token: Option<String>,
    pub logins: usize,
    /// The first reply to each list by sub label, which Frigate's proxy repeats unless told not to.
    cached: HashMap<String, Vec<Value>>,
    /// The last part of each path asked for.
    pub requests: Vec<String>,
}

pub struct Frigate {
    pub http: StandIn,
    state: Arc<Mutex<State>>,
}

impl Frigate {
    pub fn new(minor: u32) -> Self {
        let state = Arc::new(Mutex::new(State {
            minor,
            ..State::default()
        }));
        let shared = state.clone();
        let http = StandIn::new(move |request, body| shared.lock().unwrap().answer(request, body));
        Self { http, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn put(&self, object: &Object) {
        self.state()
            .objects
            .insert(object.id.clone(), object.clone());
    }

    pub fn sub_label(&self, object: &Object) -> Option<String> {
        self.state().objects[&object.id].sub_label.clone()
    }

    pub fn requests(&self, name: &str) -> usize {
        self.state()
            .requests
            .iter()
            .filter(|asked| *asked == name)
            .count()
    }
}

impl State {
    fn answer(&mut self, request: &Parts, body: &[u8]) -> Response {
        let decode = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy();
        let path: Vec<_> = request.uri.path().split('/').skip(1).map(decode).collect();
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        let query = url::form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
        let query: HashMap<String, String> = query.into_owned().collect();
        self.requests
            .extend(path.last().map(|name| name.to_string()));
        let bearer = self.token.as_ref().map(|token| format!("Bearer {token}"));
        let shown = request
            .headers
            .get("authorization")
            .map(|value| value.to_str().unwrap());
        let found = match path[..] {
            ["api", "login"] => return self.log_in(body),
            _ if self.guarded && (shown.is_none() || shown != bearer.as_deref()) => {
                return StatusCode::UNAUTHORIZED.into_response();
            }
            ["api", "events"] if query.contains_key("sub_labels") => {
                Some(self.labelled(&query, request.headers.contains_key("x-cache-bypass")))
            }
            ["api", "events"] => Some(self.list(&query)),
            ["api", "events", id] => {
                (self.objects.get(id)).map(|object| Json(object.entry(self.minor)).into_response())
            }
            ["api", "events", _, "sub_label"] if self.only_a_viewer => {
                return StatusCode::FORBIDDEN.into_response();
            }
            ["api", "events", id, "sub_label"] => self.objects.get_mut(id).map(|object| {
                let body: Value = serde_json::from_slice(body).unwrap();
                let label = body["subLabel"].as_str().unwrap();
                object.sub_label = (!label.is_empty()).then(|| label.to_owned());
                Json(json!({ "success": true })).into_response()
            }),
            ["api", "events", id, name] => self.picture(id, name, &query),
            _ => None,
        };
        let missing = Json(json!({ "success": false, "message": "Event not found" }));
        found.unwrap_or_else(|| (StatusCode::NOT_FOUND, missing).into_response())
    }

    fn log_in(&mut self, body: &[u8]) -> Response {
        let expected = json!({ "user": "viewer", "password": PASSWORD });
        if serde_json::from_slice::<Value>(body).unwrap() != expected {
            let status = match self.minor {
                14 => StatusCode::BAD_REQUEST,
                _ => StatusCode::UNAUTHORIZED,
            };
            return (status, Json(json!({ "message": "Login failed" }))).into_response();
        }
        self.logins += 1;
        let token = self.token.insert(format!("hush.token.{}", self.logins));
        [(
            "set-cookie",
            format!("frigate_token={token}; HttpOnly; Path=/"),
        )]
        .into_response()
    }

    fn labelled(&mut self, query: &HashMap<String, String>, bypass_cache: bool) -> Response {
        let (label, limit) = (&query["sub_labels"], query["limit"].parse().unwrap());
        let objects = self.objects.values();
        let labelled = objects.filter(|object| object.sub_label.as_ref() == Some(label));
        let page = Vec::from_iter(labelled.take(limit).map(|object| object.entry(self.minor)));
        match bypass_cache {
            true => Json(page).into_response(),
            false => Json(self.cached.entry(label.clone()).or_insert(page)).into_response(),
        }
    }

    fn list(&self, query: &HashMap<String, String>) -> Response {
        let after: f64 = query["after"].parse().unwrap();
        let mut objects = Vec::from_iter(
            self.objects
                .values()
                .filter(|object| object.listed && object.start > after),
        );
        objects.sort_by(|a, b| a.start.total_cmp(&b.start));
        if query["sort"] != "date_asc" {
            objects.reverse();
        }
        objects.truncate(query["limit"].parse().unwrap());
        Json(Vec::from_iter(
            objects.iter().map(|object| object.entry(self.minor)),
        ))
        .into_response()
    }

    fn picture(
        &mut self,
        id: &str,
        name: &str,
        query: &HashMap<String, String>,
    ) -> Option<Response> {
        let object = self.objects.get_mut(id)?;
        if object.absences > 0 {
            object.absences -= 1;
            return None;
        }
        let off = |key: &&str| query.get(*key).is_some_and(|value| value == "0");
        let whole_and_bare = ["crop", "bbox", "timestamp", "height"].iter().all(off);
        Some(match (name, self.minor) {
            ("snapshot.jpg", 18..) if whole_and_bare => {
                let time = [("x-frame-time", object.frame_time.to_string())];
                (time, object.frame(ImageFormat::Jpeg)).into_response()
            }
            ("snapshot.jpg", _) => "a picture that cannot be trusted".into_response(),
            ("snapshot-clean.webp", 17..) => object.frame(ImageFormat::WebP).into_response(),
            ("snapshot-clean.png", ..17) => object.frame(ImageFormat::Png).into_response(),
            _ => return None,
        })
    }
}
