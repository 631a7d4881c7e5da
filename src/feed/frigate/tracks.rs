//! What is known of each person that Frigate tracks, and which picture to fetch next. A track has
//! at most one job under way, and news that comes meanwhile replaces older news.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::reports::{Frame, Listed, Message};
use crate::domain::{CameraId, Timestamp, TrackId};

/// Frigate speaks of a live object at least once a minute.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(600);
/// Past this many, messages of new tracks are let go, and the list of events supplies them.
const MAX_TRACKS: usize = 20_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    pub id: TrackId,
    pub camera: CameraId,
    /// The frame to fetch, if there is one that has not been handed in.
    pub frame: Option<Frame>,
    /// The track is over.
    pub end: bool,
    /// Some frame of the track has been handed in.
    pub seen: bool,
}

/// How a job went.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Done {
    /// What it set out to hand in is committed, or refused for good.
    Settled,
    /// There was no picture, or it could not be handed in.
    Missed,
}

struct Track {
    camera: CameraId,
    best: Option<Frame>,
    /// The time of the frame last handed in.
    sent: Option<Timestamp>,
    ended: bool,
    queued: bool,
    busy: bool,
    finished: bool,
    heard: Instant,
}

impl Track {
    fn new(camera: CameraId, heard: Instant) -> Self {
        Self {
            camera,
            best: None,
            sent: None,
            ended: false,
            queued: false,
            busy: false,
            finished: false,
            heard,
        }
    }

    fn begin(&mut self, id: TrackId) -> Job {
        (self.busy, self.queued) = (true, false);
        Job {
            id,
            camera: self.camera.clone(),
            frame: self.best.filter(|frame| Some(frame.time) != self.sent),
            end: self.ended,
            seen: self.sent.is_some(),
        }
    }
}

/// What to do about an entry of the list.
pub enum Claim {
    Take(Job),
    /// It is not over, or its job is under way.
    Later,
    Nothing,
}

#[derive(Default)]
pub struct Tracks {
    tracks: HashMap<TrackId, Track>,
    queue: VecDeque<TrackId>,
}

impl Tracks {
    pub fn hear(&mut self, camera: CameraId, message: Message, now: Instant) {
        let (ends, object) = (message.ends(), message.after);
        if self.tracks.len() >= MAX_TRACKS && !self.tracks.contains_key(&object.id) {
            return;
        }
        let track =
            (self.tracks.entry(object.id.clone())).or_insert_with(|| Track::new(camera, now));
        track.heard = now;
        let time = |frame: Option<Frame>| frame.map(|frame| frame.time);
        if track.ended || (!ends && time(object.snapshot) <= time(track.best)) {
            return;
        }
        // At the end, Frigate keeps the frame only if it says so.
        track.best = object.snapshot.filter(|_| !ends || object.has_snapshot);
        track.ended = ends;
        if !std::mem::replace(&mut track.queued, true) && !track.busy {
            self.queue.push_back(object.id);
        }
    }

    pub fn next_job(&mut self) -> Option<Job> {
        loop {
            let id = self.queue.pop_front()?;
            if let Some(track) = self.tracks.get_mut(&id).filter(|it| it.queued && !it.busy) {
                return Some(track.begin(id));
            }
        }
    }

    pub fn claim(&mut self, camera: CameraId, listed: &Listed, now: Instant) -> Claim {
        if listed.end_time.is_none() {
            return Claim::Later;
        }
        let track =
            (self.tracks.entry(listed.id.clone())).or_insert_with(|| Track::new(camera, now));
        track.heard = now;
        match listed.frame(track.best) {
            _ if track.busy => Claim::Later,
            Some(frame) if !track.finished => {
                (track.best, track.ended) = (Some(frame), true);
                Claim::Take(track.begin(listed.id.clone()))
            }
            _ => Claim::Nothing,
        }
    }

    pub fn finish(&mut self, job: &Job, done: Done) {
        let Some(track) = self.tracks.get_mut(&job.id) else {
            return;
        };
        track.busy = false;
        if done == Done::Settled {
            track.sent = job.frame.map(|frame| frame.time).or(track.sent);
            track.finished = job.end;
        }
        if track.queued {
            self.queue.push_back(job.id.clone());
        }
    }

    /// Forgets tracks long unheard of, and those that are finished if room is short. The matcher
    /// ends a track whose end was lost by itself, after `matching.track_gap`.
    pub fn forget_old(&mut self, now: Instant) {
        let crowded = self.tracks.len() >= MAX_TRACKS;
        self.tracks.retain(|_, track| {
            track.busy || (now < track.heard + FORGOTTEN_AFTER && !(crowded && track.finished))
        });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn hear(tracks: &mut Tracks, kind: &str, seconds: Option<f64>) {
        let snapshot = seconds.map(|time| json!({ "frame_time": time, "box": [0, 0, 40, 100] }));
        let message = json!({ "type": kind, "after": {
            "id": "a", "camera": "c", "label": "person", "has_snapshot": true, "snapshot": snapshot,
        }});
        let message = serde_json::from_value(message).unwrap();
        tracks.hear("gate".parse().unwrap(), message, Instant::now());
    }

    #[test]
    fn a_track_has_one_job_at_a_time_for_its_newest_frame() {
        let mut tracks = Tracks::default();
        hear(&mut tracks, "new", None);
        assert_eq!(tracks.next_job(), None);
        hear(&mut tracks, "update", Some(1.0));
        let first = tracks.next_job().unwrap();
        for time in [1.0, 2.0, 3.0, 2.0] {
            hear(&mut tracks, "update", Some(time));
        }
        assert_eq!(tracks.next_job(), None);
        tracks.finish(&first, Done::Settled);
        let second = tracks.next_job().unwrap();
        assert_eq!(second.frame.unwrap().time.as_millis(), 3000);
        tracks.finish(&second, Done::Settled);

        hear(&mut tracks, "end", Some(3.0));
        let last = tracks.next_job().unwrap();
        assert!(last.end && last.seen && last.frame.is_none());
        tracks.finish(&last, Done::Settled);
        hear(&mut tracks, "end", Some(3.0));
        assert_eq!(tracks.next_job(), None);
    }
}
