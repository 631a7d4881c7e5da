//! Advancing time.
//!
//! A track's deadlines use the clock of its own source. An identity expires once every source has
//! passed its deadline, unless it was seen later than anything in the backlogs. Deadlines are
//! handled in order of time, across all timelines.

use std::ops::Bound::{Excluded, Unbounded};

use super::Editor;
use super::agenda::Scheduled;
use crate::domain::{DepartureReason, Timestamp, TrackKey};
use crate::identity::gallery::{BacklogId, IdentitySlot, Timeline, TrackSlot};

enum Timeout {
    Agenda(Scheduled),
    Expiry(IdentitySlot, DepartureReason),
}

struct Deadline {
    time: Timestamp,
    timeline: Timeline,
    task: Timeout,
}

impl Editor {
    /// Makes a timeline the active one. Later changes are dated by its clock.
    pub fn enter(&mut self, timeline: Timeline) {
        let (gallery, clocks) = (&mut self.gallery, &self.clocks);
        (gallery.timeline, gallery.now) = (timeline, clocks.now(timeline));
        gallery.times_differ = clocks.now(Timeline::Slowest) < clocks.now(Timeline::Present);
    }

    /// The first expiry among the identities seen, or created, after some time.
    fn expiry(&self, timeline: Timeline, after: Option<Timestamp>) -> Option<Deadline> {
        let (gallery, settings) = (&self.gallery, &self.gallery.settings);
        let start = after.map_or(Unbounded, |time| Excluded((time, TrackKey::new(u64::MAX))));
        let limits = [
            (
                &gallery.by_seen,
                settings.retention,
                DepartureReason::Retention,
            ),
            (
                &gallery.by_creation,
                settings.max_age,
                DepartureReason::MaxAge,
            ),
        ];
        let firsts = limits.into_iter().filter_map(|(index, limit, reason)| {
            let (&(since, _), &identity) = index.range((start, Unbounded)).next()?;
            Some(Deadline {
                time: since + limit,
                timeline,
                task: Timeout::Expiry(identity, reason),
            })
        });
        firsts.min_by_key(|deadline| deadline.time)
    }

    /// The earliest deadline of those wanted. At one instant, the agenda comes before expiry.
    fn earliest(&self, wanted: impl Fn(Timestamp, Timeline) -> bool) -> Option<Deadline> {
        let listed = self
            .agenda
            .firsts()
            .filter(|&(time, _, timeline)| wanted(time, timeline))
            .min();
        let listed = listed.map(|(time, item, timeline)| Deadline {
            time,
            timeline,
            task: Timeout::Agenda(item),
        });
        let kept_until = self.clocks.kept_until();
        let deadlines = [
            listed,
            self.expiry(Timeline::Slowest, None),
            kept_until.and_then(|until| self.expiry(Timeline::Present, Some(until))),
        ];
        (deadlines.into_iter().flatten())
            .filter(|deadline| wanted(deadline.time, deadline.timeline))
            .min_by_key(|deadline| deadline.time)
    }

    /// The next deadline on the live timeline.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        let all_at_present = self.clocks.backlogs().next().is_none();
        let next = self.earliest(|_, timeline| all_at_present || timeline == Timeline::Present);
        next.map(|deadline| deadline.time)
    }

    /// Advances the clocks to their targets, and emits silences and expiries on the way. It returns
    /// early with any track whose deadline has come, and the caller must take that track to its
    /// next stage. Otherwise the live timeline is active afterwards.
    pub fn advance(&mut self) -> Option<TrackSlot> {
        if self.clocks.aim_slowest() {
            self.enter(Timeline::Slowest);
            for camera in self.gallery.camera_indexes() {
                self.watch(camera);
            }
        }
        while let Some(due) = self.earliest(|time, timeline| time <= self.clocks.target(timeline)) {
            self.clocks.pass(due.time);
            self.enter(due.timeline);
            match due.task {
                Timeout::Agenda(Scheduled::Track(key)) => {
                    return Some(self.gallery.track_by_key[&key]);
                }
                Timeout::Agenda(Scheduled::Silence(camera)) => self.set_silent(camera, true),
                Timeout::Expiry(identity, reason) => self.expire(identity, reason),
            }
        }
        self.clocks.pass(Timestamp::MAX);
        self.enter(Timeline::Present);
        None
    }

    /// Makes a track's deadlines go by another timeline.
    pub fn move_to(&mut self, slot: TrackSlot, timeline: Timeline) {
        self.gallery.tracks[slot].timeline = timeline;
        self.schedule(slot);
    }

    /// Ends a backlog, and moves what waited on it to another timeline.
    pub fn hand_over(&mut self, id: BacklogId, heir: Timeline) {
        self.clocks.remove(id);
        for item in self.agenda.take(id) {
            if let Scheduled::Track(key) = item {
                self.move_to(self.gallery.track_by_key[&key], heir);
            }
        }
        for index in self.gallery.camera_indexes() {
            let camera = &mut self.gallery.cameras[index.0 as usize];
            if camera.timeline.backlog() == Some(id) {
                camera.timeline = heir;
                self.watch(index);
            }
        }
    }
}
