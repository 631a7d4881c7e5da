//! The newest frames of a stream. Some cameras send a few seconds at once, so frames may wait a little.
//! One that waits longer is dropped, so a host that cannot keep up falls no further behind.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::domain::Timestamp;
use crate::pipeline::host_time;
use crate::video::{Frame, Frames, VideoError};

const LONGEST_WAIT_SECONDS: f64 = 2.0;
const MAX_BYTES: usize = 192 << 20;

/// A frame and when it came, the end of the frames, or why no more can be read.
type Arrival = Result<Option<(Frame, Timestamp)>, VideoError>;

#[derive(Default)]
pub struct Latest {
    queue: Mutex<Queue>,
    filled: Notify,
}

#[derive(Default)]
struct Queue {
    frames: VecDeque<(Frame, Timestamp)>,
    dropped: u32,
    end: Option<Result<(), VideoError>>,
}

impl Latest {
    /// Reads frames on a thread of their own until they end.
    pub fn of(mut frames: Frames) -> Result<Arc<Self>, VideoError> {
        let latest = Arc::new(Self::default());
        let shared = latest.clone();
        let read = move || {
            let end = loop {
                match frames.read() {
                    Ok(Some(frame)) => shared.put(frame, host_time()),
                    ended => break ended.map(drop),
                }
            };
            shared.queue().end = Some(end);
            shared.filled.notify_one();
        };
        let thread = std::thread::Builder::new().name("video-frames".to_owned());
        thread.spawn(read).map_err(VideoError::Thread)?;
        Ok(latest)
    }

    fn put(&self, frame: Frame, arrived: Timestamp) {
        let (mut queue, room) = (self.queue(), MAX_BYTES / frame.pixels.len());
        while let Some((_, oldest)) = queue.frames.front()
            && (queue.frames.len() >= room
                || arrived.seconds_since(*oldest).abs() > LONGEST_WAIT_SECONDS)
        {
            queue.frames.pop_front();
            queue.dropped += 1;
        }
        queue.frames.push_back((frame, arrived));
        self.filled.notify_one();
    }

    /// How many frames have been dropped since the last call.
    pub fn take_dropped(&self) -> u32 {
        std::mem::take(&mut self.queue().dropped)
    }

    /// It may be cancelled at any point.
    pub async fn next(&self) -> Arrival {
        loop {
            {
                let mut queue = self.queue();
                if let Some(frame) = queue.frames.pop_front() {
                    return Ok(Some(frame));
                }
                if let Some(end) = queue.end.take() {
                    return end.map(|()| None);
                }
            }
            self.filled.notified().await;
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_burst_waits_whole_and_stale_frames_are_dropped_and_counted() {
        let latest = Latest::default();
        for (number, millis) in [(1, 0), (2, 1000), (3, 3500), (4, 3500), (5, 3501)] {
            let frame = Frame {
                number,
                ..Frame::of(image::RgbImage::new(1, 1))
            };
            latest.put(frame, Timestamp::from_millis(millis));
        }
        latest.queue().end = Some(Ok(()));
        let mut numbers = Vec::new();
        while let Some((frame, _)) = latest.next().await.unwrap() {
            numbers.push(frame.number);
        }
        assert_eq!((numbers, latest.take_dropped()), (vec![3, 4, 5], 2));
    }
}
