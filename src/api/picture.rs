//! What a camera sees, with its boxes, masks, lines and areas.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use schemars::JsonSchema;
use serde::Serialize;

use super::App;
use super::extract::Segment;
use super::guard::Caller;
use super::problem::Problem;
use crate::config::{Area, Line};
use crate::domain::{BoundingBox, CameraId, IdentityId, Timestamp, TrackId};
use crate::engine::Action;
use crate::pipeline::{FrameImage, Rejection};
use crate::presence::Point;

const JPEG_QUALITY: u8 = 80;
/// A console asks every second, so each caller is put in the audit record only once in this long.
const AUDIT_INTERVAL: Duration = Duration::from_secs(600);

/// When each caller was last put in the audit record.
#[derive(Default)]
pub struct Watchers(Mutex<HashMap<String, Instant>>);

impl Watchers {
    fn recently_audited(&self) -> std::sync::MutexGuard<'_, HashMap<String, Instant>> {
        let mut recorded = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        recorded.retain(|_, time| time.elapsed() < AUDIT_INTERVAL);
        recorded
    }
}

/// A camera's latest whole frame. Frames are kept only while someone keeps asking.
#[derive(Serialize, JsonSchema)]
pub struct CameraPicture {
    /// The image file, in base64. It is null until a frame has come since the first request.
    image: Option<String>,
    /// When that frame arrived.
    time: Option<Timestamp>,
    people: Vec<PersonInPicture>,
    /// These three are as configured, in shares of the frame.
    mask: Vec<Vec<Point>>,
    lines: Vec<Line>,
    areas: Vec<Area>,
    shared_floors: Vec<SharedFloor>,
}

#[derive(Serialize, JsonSchema)]
struct PersonInPicture {
    /// In the image's pixels.
    #[serde(rename = "box")]
    position: BoundingBox,
    track: Option<TrackId>,
    /// Null until the track is decided, and for something that has never moved.
    identity: Option<IdentityId>,
}

/// Floor that another camera sees too.
#[derive(Serialize, JsonSchema)]
struct SharedFloor {
    camera: CameraId,
    /// In the image's pixels.
    corners: Vec<Point>,
}

pub fn jpeg(pixels: &image::RgbImage) -> Vec<u8> {
    let mut jpeg = Vec::new();
    // Only a side of over 65,535 pixels fails, and the picture is then empty.
    let _ = JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(pixels);
    jpeg
}

fn encode(image: &FrameImage) -> String {
    match image {
        FrameImage::Encoded(bytes) => BASE64_STANDARD.encode(bytes),
        FrameImage::Pixels(pixels) => BASE64_STANDARD.encode(jpeg(pixels)),
    }
}

pub async fn latest(
    State(app): State<Arc<App>>,
    Segment(id): Segment<CameraId>,
    caller: Caller,
) -> Result<Json<CameraPicture>, Problem> {
    let config = app.config();
    let camera = config
        .camera(&id)
        .ok_or(Rejection::UnknownCamera { camera: id })?;
    let actor = caller.name().to_owned();
    if !app.watchers.recently_audited().contains_key(&actor) {
        app.pipeline
            .audit(Action::Watch, None, actor.clone())
            .await?;
        app.watchers
            .recently_audited()
            .insert(actor, Instant::now());
    }
    let view = app.pipeline.watch(camera.id.clone()).await?;
    let frame = view.frame.clone();
    // The readers' semaphore bounds how many frames are encoded at once.
    let image = app
        .read(move |_| Ok(frame.map(|frame| encode(&frame.image))))
        .await?;
    let boxes = view.frame.iter().flat_map(|frame| frame.boxes.clone());
    let people =
        (boxes.zip(view.identities)).map(|((position, track), identity)| PersonInPicture {
            position,
            track,
            identity,
        });
    let floors = view.shared_floors.into_iter();
    Ok(Json(CameraPicture {
        image,
        time: view.frame.as_ref().map(|frame| frame.time),
        people: people.collect(),
        mask: camera
            .video
            .iter()
            .flat_map(|video| video.mask.clone())
            .collect(),
        lines: camera.lines.clone(),
        areas: camera.areas.clone(),
        shared_floors: floors
            .map(|(camera, corners)| SharedFloor { camera, corners })
            .collect(),
    }))
}
