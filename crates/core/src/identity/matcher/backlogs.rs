//! Crops that gathered while their source could not reach the matcher, taken beside live ones.
//!
//! Each backlog has a watermark: the capture time of its latest crop. Its tracks are decided, ended
//! and reviewed by that, as if they were live then. Ticks move only the present.

use super::Matcher;
use crate::domain::{CameraId, Timestamp};
use crate::identity::gallery::{BacklogId, Timeline};

impl Matcher {
    /// The time that every source has reached.
    #[doc(hidden)]
    pub fn watermark(&self) -> Timestamp {
        self.decider.editor.clocks.now(Timeline::Slowest)
    }

    /// Ticks, and sets the list of backlogs. A new backlog stops all expiry until its first crop
    /// shows how far behind it is.
    #[doc(hidden)]
    pub fn tick_beside(&mut self, now: Timestamp, backlogs: &[BacklogId]) {
        let clocks = &mut self.decider.editor.clocks;
        backlogs.iter().for_each(|&id| clocks.begin(id, now));
        let over = Vec::from_iter(clocks.backlogs().filter(|id| !backlogs.contains(id)));
        self.tick(now);
        over.into_iter().for_each(|id| self.end_backlog(id));
    }

    /// Makes a camera's open tracks wait for the backlogs, as those of a restored gallery do.
    #[doc(hidden)]
    pub fn hold_tracks(&mut self, camera: &CameraId) {
        if let Some(&camera) = self.gallery().camera_by_id.get(camera) {
            for slot in Vec::from_iter(self.gallery()[camera].open.values().copied()) {
                self.decider.editor.move_to(slot, Timeline::Slowest);
            }
        }
    }

    /// Moves a backlog's tracks to the live timeline. If another backlog is about to begin, they
    /// wait for it instead, since it may be the rest of this one after a reload or a restart.
    fn end_backlog(&mut self, id: BacklogId) {
        if self.decider.editor.clocks.awaits_another(id) {
            self.decider.editor.hand_over(id, Timeline::Slowest);
        } else {
            self.decider.editor.clocks.aim_at_present(id);
            self.do_what_is_due();
            self.decider.editor.hand_over(id, Timeline::Present);
        }
        self.do_what_is_due();
    }

    /// Raises a backlog's watermark to any time given, and does something at that watermark.
    #[doc(hidden)]
    pub fn in_backlog<T>(
        &mut self,
        id: BacklogId,
        time: Option<Timestamp>,
        action: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let slack = self.gallery().settings.retention / 2;
        let timeline = self.decider.editor.clocks.follow(id, time, slack);
        self.do_what_is_due();
        self.decider.editor.enter(timeline);
        let result = action(self);
        self.decider.editor.enter(Timeline::Present);
        result
    }
}
