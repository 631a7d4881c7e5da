//! The corrections that can still be undone.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cut;
use crate::columns::from_json;
use crate::domain::{EventId, IdentityId, Timestamp, TrackKey};
use crate::engine::Earlier;
use crate::{Reader, StoreError};

/// A page of the corrections of live identities that have not been undone, newest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CorrectionPage {
    pub corrections: Vec<MadeCorrection>,
    /// The `cursor` of the next page, if there is one.
    next: Option<String>,
}

/// A move or a merge that an operator made.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MadeCorrection {
    /// The id of the event that announced it.
    pub correction: EventId,
    pub time: Timestamp,
    /// The identity that took the tracks.
    pub identity: IdentityId,
    /// The one that they left.
    pub from: IdentityId,
    /// Whether that one ceased to be.
    pub merged: bool,
    /// The keys of the tracks, oldest first.
    pub moved: Vec<TrackKey>,
}

impl Reader {
    /// `identity` lets through those that gave it tracks or took some from it.
    pub fn correction_page(
        &self,
        identity: Option<IdentityId>,
        before: Option<EventId>,
        limit: u32,
    ) -> Result<CorrectionPage, StoreError> {
        let sql = "
            SELECT event, time, identity, source, earlier FROM corrections
            JOIN identities target ON target.id = identity
            JOIN identities origin ON origin.id = source
            WHERE event < ?1 AND 'expired' NOT IN (target.state, origin.state)
                AND (?2 IS NULL OR ?2 IN (identity, source))
            ORDER BY event DESC LIMIT ?3 + 1";
        let before = before.unwrap_or(EventId::new(u64::MAX));
        let mut corrections = self.read(|db| {
            db.prepare_cached(sql)?
                .query_map((before, identity, limit), |row| {
                    let earlier: Earlier = from_json(row.get_ref(4)?.as_str()?)?;
                    Ok(MadeCorrection {
                        correction: row.get(0)?,
                        time: row.get(1)?,
                        identity: row.get(2)?,
                        from: row.get(3)?,
                        merged: earlier.merged,
                        moved: earlier.tracks.iter().map(|track| track.key).collect(),
                    })
                })?
                .collect()
        })?;
        let next = cut(&mut corrections, limit).map(|last| last.correction.to_string());
        Ok(CorrectionPage { corrections, next })
    }
}
