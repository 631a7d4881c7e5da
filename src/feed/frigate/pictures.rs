//! Doing a job: fetching a frame, and handing it in with the box that belongs to it.

use std::io::Cursor;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;

use super::reports::Frame;
use super::tracks::{Done, Job};
use super::{Feed, REMEMBERED};
use crate::client::ClientError;
use crate::crop;
use crate::pipeline::{Once, Payload, Rejection, Submission, Timing};

/// Frigate says that an object has ended before it has stored it.
const PAUSES: [Duration; 4] = [
    Duration::from_millis(100),
    Duration::from_millis(400),
    Duration::from_millis(1000),
    Duration::from_millis(2500),
];

impl Feed<'_> {
    pub(super) async fn perform(&self, job: Job, timing: Timing) -> Result<(), ClientError> {
        let done = match job.end {
            true => self.conclude(&job, timing).await,
            false => self.glimpse(&job).await,
        };
        (self.tracks()).finish(&job, *done.as_ref().unwrap_or(&Done::Missed));
        done.map(drop)
    }

    /// During a track the best frame can change under a request, and the box would then cut out
    /// the wrong pixels. So it is taken only from a server that says which frame it gives.
    async fn glimpse(&self, job: &Job) -> Result<Done, ClientError> {
        let Some(frame) = job
            .frame
            .filter(|_| self.dates_frames.load(Ordering::Relaxed))
        else {
            return Ok(Done::Missed);
        };
        let Some(picture) = self.server.best_frame(&job.id).await? else {
            return Ok(Done::Missed);
        };
        (self.dates_frames).store(picture.time.is_some(), Ordering::Relaxed);
        if picture.time != Some(frame.time) {
            return Ok(Done::Missed);
        }
        let item = self.submission(job, &frame.time.to_string());
        self.hand_in(with_picture(item, frame, picture.bytes)).await
    }

    async fn conclude(&self, job: &Job, timing: Timing) -> Result<Done, ClientError> {
        let item = Submission {
            timing,
            end: true,
            time: job.frame.map(|frame| frame.time),
            ..self.submission(job, "end")
        };
        if let Some(frame) = job.frame {
            let mut pauses = PAUSES.into_iter().filter(|_| timing == Timing::Live);
            loop {
                if let Some(picture) = self.server.clean_frame(&job.id).await? {
                    return self.hand_in(with_picture(item, frame, picture.bytes)).await;
                }
                let Some(pause) = pauses.next() else { break };
                tokio::time::sleep(pause).await;
            }
        }
        if job.seen {
            return self.hand_in(item).await;
        }
        let payload = Payload::Refused(Rejection::Other {
            reason: "no_snapshot",
            message: "Frigate kept no clean snapshot: set snapshots.enabled there, and leave \
                      clean_copy on"
                .to_owned(),
        });
        let done = self.hand_in(Submission { payload, ..item }).await?;
        // Frigate may yet store it, and then its list will show it.
        Ok(if timing == Timing::Live {
            Done::Missed
        } else {
            done
        })
    }

    /// `which` tells the items of one track apart.
    fn submission(&self, job: &Job, which: &str) -> Submission {
        let parts = ["frigate", job.camera.as_str(), job.id.as_str(), which];
        let mut item = Submission::new(job.camera.clone(), Payload::Nothing);
        item.track = Some(job.id.clone());
        item.crop.reference = Some(job.id.to_string());
        item.once = Some(Once::new(&parts.map(str::as_bytes), REMEMBERED));
        item
    }

    async fn hand_in(&self, item: Submission) -> Result<Done, ClientError> {
        match self.handle.submit(item).await {
            Err(rejection) if rejection.is_temporary() => Err(rejection.into()),
            _ => Ok(Done::Settled),
        }
    }
}

fn with_picture(mut item: Submission, frame: Frame, bytes: Bytes) -> Submission {
    item.time = Some(frame.time);
    let reader = image::ImageReader::new(Cursor::new(&bytes)).with_guessed_format();
    let size = reader.ok().and_then(|reader| reader.into_dimensions().ok());
    // A picture with no size does not decode either, and the pipeline says why.
    let size = size.filter(|_| bytes.len() <= crop::MAX_BYTES);
    match size
        .map(|(width, height)| frame.place.within(width, height))
        .transpose()
    {
        Ok(region) => (item.crop.region, item.payload) = (region, Payload::Image(bytes)),
        Err(rejection) => item.payload = Payload::Refused(rejection),
    }
    item
}
