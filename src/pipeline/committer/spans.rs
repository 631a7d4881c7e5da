//! Keeps the store's times of open tracks current. They go with commits that are made anyway.

use super::Committer;
use crate::pipeline::clock::shifted;
use crate::store::OpenSpan;

impl Committer {
    /// Adds to the commit the open tracks that were heard from or decided since the last one.
    pub(super) fn collect_spans(&mut self) {
        let mut tracks = std::mem::take(&mut self.heard);
        let decisions = (self.commit.events.iter()).filter_map(|event| event.kind.decision());
        tracks.extend(decisions.map(|decision| decision.track_key));
        for track_key in tracks {
            if let Some((first, last)) = self.matcher.open_span(track_key) {
                self.commit.spans.push(OpenSpan {
                    track_key,
                    first: shifted(first, -self.times.skew),
                    last: shifted(last, -self.times.skew),
                    still_at: self.matcher.still_at(track_key),
                });
            }
        }
    }
}
