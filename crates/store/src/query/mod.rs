//! The read-only queries behind the HTTP API, and the shapes of their answers, whose doc comments
//! become its OpenAPI descriptions. Each query sees the store at one moment.

mod audit;
mod corrections;
mod events;
mod identities;
mod tracks;
mod visits;

pub use self::audit::AuditPage;
pub use self::corrections::{CorrectionPage, MadeCorrection};
pub use self::events::EventPage;
pub use self::identities::{
    Export, Identity, IdentityCursor, IdentityPage, IdentityQuery, Order, State,
};
pub use self::tracks::{Track, TrackCursor, TrackOrder, TrackPage};
pub use self::visits::{FinishedVisit, VisitPage};
use crate::domain::{CameraId, IdentityId, Timestamp};

/// Narrows a list. What is `None` lets everything through.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub camera: Option<CameraId>,
    pub identity: Option<IdentityId>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Of events only.
    pub types: Option<Vec<&'static str>>,
}

impl Filter {
    /// The first and last instant let through.
    fn period(&self) -> (Timestamp, Timestamp) {
        let since = self.since.unwrap_or(Timestamp::MIN);
        (since, self.until.unwrap_or(Timestamp::MAX))
    }
}

/// Takes up to `limit + 1` rows and truncates them to `limit`. Returns the last row if there is
/// another page.
fn cut<T>(rows: &mut Vec<T>, limit: u32) -> Option<&T> {
    let more = rows.len() > limit as usize;
    rows.truncate(limit as usize);
    rows.last().filter(|_| more)
}
