//! Who took or erased personal data.

use schemars::JsonSchema;
use serde::Serialize;

use super::cut;
use crate::domain::{IdentityId, Timestamp};
use crate::{Reader, StoreError};

/// A page of the audit record, newest first.
#[derive(Debug, Serialize, JsonSchema)]
pub struct AuditPage {
    entries: Vec<AuditEntry>,
    /// The `cursor` of the next page, if there is one.
    next: Option<String>,
}

/// One use of an administrator's or operator's rights, or one search of the history.
#[derive(Debug, Serialize, JsonSchema)]
struct AuditEntry {
    #[serde(skip)]
    number: i64,
    time: Timestamp,
    /// `forget`, `export`, `backup`, `search`, `move`, `merge`, `undo`, `tag` or `untag`.
    action: String,
    /// Whose data it was. A backup holds everyone's.
    identity: Option<IdentityId>,
    /// The token's name, or `local` where there are no tokens.
    actor: String,
}

impl Reader {
    pub fn audit_page(&self, before: Option<i64>, limit: u32) -> Result<AuditPage, StoreError> {
        let sql = "SELECT id, time, action, identity, actor FROM audit
                   WHERE id < ? ORDER BY id DESC LIMIT ? + 1";
        let mut entries = self.read(|db| {
            db.prepare_cached(sql)?
                .query_map((before.unwrap_or(i64::MAX), limit), |row| {
                    Ok(AuditEntry {
                        number: row.get(0)?,
                        time: row.get(1)?,
                        action: row.get(2)?,
                        identity: row.get(3)?,
                        actor: row.get(4)?,
                    })
                })?
                .collect()
        })?;
        let next = cut(&mut entries, limit).map(|entry| entry.number.to_string());
        Ok(AuditPage { entries, next })
    }
}
