//! What a job hands to the pipeline: any crop, then where the person went, then any end.

use std::io::Cursor;
use std::time::Duration;

use bytes::Bytes;

use super::REMEMBERED;
use super::reports::Frame;
use super::tracks::Job;
use crate::crop;
use crate::domain::Timestamp;
use crate::pipeline::{IdempotencyKey, Payload, Rejection, Submission};

/// Within the pipeline's limit on a span. Frigate keeps something that stands still for ever.
const LONGEST_STAY: Duration = Duration::from_secs(23 * 3600);

pub fn with_picture(job: &Job, picture: &Bytes) -> Vec<Submission> {
    let crop = job.frame.map(|frame| crop(job, frame, picture));
    let mut items = Vec::from_iter(crop.into_iter().chain(trail(job)));
    if let Some(last) = items.last_mut() {
        last.end = job.end;
    }
    items
}

pub fn without_picture(job: &Job) -> Vec<Submission> {
    let mut last = item(job, job.stay.last, Payload::SignOfLife);
    // With this key, the list cannot bring the person back.
    (last.end, last.idempotency_key) = (job.end, job.end.then(|| idempotency_key(job, "end")));
    trail(job).chain([last]).collect()
}

pub fn filtered(job: &Job) -> Submission {
    let message = "the camera's frigate.zones or frigate.min_score left this person out";
    refusal(job, "filtered", message)
}

pub fn no_snapshot(job: &Job) -> Submission {
    let message = "Frigate kept no clean snapshot: the person never moved, or is outside its \
                   required_zones, or snapshots are off there, or before 0.18 clean_copy is";
    refusal(job, "no_snapshot", message)
}

fn refusal(job: &Job, reason: &'static str, message: &str) -> Submission {
    let message = message.to_owned();
    let payload = Payload::Refused(Rejection::Other { reason, message });
    Submission {
        end: true,
        idempotency_key: Some(idempotency_key(job, "end")),
        ..item(job, job.stay.last, payload)
    }
}

fn crop(job: &Job, frame: Frame, bytes: &Bytes) -> Submission {
    let mut item = item(job, frame.time, Payload::Image(bytes.clone()));
    // The list may date the last frame otherwise than the messages did.
    item.idempotency_key = Some(match job.end {
        true => idempotency_key(job, "end"),
        false => idempotency_key(job, &frame.time.to_string()),
    });
    let reader = image::ImageReader::new(Cursor::new(bytes)).with_guessed_format();
    let size = reader.ok().and_then(|reader| reader.into_dimensions().ok());
    // A picture with no size does not decode either, and the pipeline says why.
    if let Some((width, height)) = size.filter(|_| bytes.len() <= crop::MAX_BYTES) {
        match frame.place.within(width, height) {
            Ok(region) => item.crop.region = Some(region),
            Err(rejection) => item.payload = Payload::Refused(rejection),
        }
    }
    item
}

fn trail(job: &Job) -> impl Iterator<Item = Submission> {
    let points = job.stay.trail.iter();
    let recent = points.filter(|(time, _)| *time + LONGEST_STAY >= job.stay.last);
    recent.map(|&(time, position)| Submission {
        position: Some(position),
        ..item(job, time, Payload::SignOfLife)
    })
}

/// An item of one instant in the person's stay.
fn item(job: &Job, time: Timestamp, payload: Payload) -> Submission {
    let mut item = Submission {
        track: Some(job.id.clone()),
        time: Some(time),
        first_seen: Some(job.stay.first.clamp(time - LONGEST_STAY, time)),
        last_seen: Some(job.stay.last.max(time)),
        ..Submission::new(job.camera.clone(), payload)
    };
    item.crop.reference = Some(job.id.to_string());
    item
}

/// `which` tells the items of one track apart.
fn idempotency_key(job: &Job, which: &str) -> IdempotencyKey {
    let parts = ["frigate", job.camera.as_str(), job.id.as_str(), which];
    IdempotencyKey::new(&parts.map(str::as_bytes), REMEMBERED)
}
