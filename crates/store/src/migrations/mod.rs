//! How a store of an earlier version becomes one of today's.
//!
//! Only the daemon migrates, as it opens the store. Each step is one transaction that also raises
//! `user_version`, so a crash leaves one version or the next, and the next start carries on.
//!
//! To change the schema, edit `schema.sql` and add a file to [`STEPS`]. A released step is never
//! edited.

#[cfg(test)]
mod tests;

use rusqlite::Connection;

/// In order. The first makes version 2 of version 1.
const STEPS: &[&str] = &[
    include_str!("2_cut_tracks.sql"),
    include_str!("3_learning.sql"),
    include_str!("4_reports.sql"),
    include_str!("5_lists_by_time.sql"),
    include_str!("6_handovers.sql"),
    include_str!("7_undo.sql"),
    include_str!("8_erasure.sql"),
    include_str!("9_still_objects.sql"),
    include_str!("10_estimator.sql"),
    include_str!("11_presence.sql"),
];

/// The version of `schema.sql`, held in SQLite's `user_version`.
pub const LATEST: u32 = 1 + STEPS.len() as u32;

pub fn version(db: &Connection) -> rusqlite::Result<u32> {
    db.query_row("PRAGMA user_version", [], |row| row.get(0))
}

/// Takes every step that the store has yet to.
pub fn run(db: &mut Connection) -> rusqlite::Result<()> {
    let found = version(db)?;
    for (next, step) in (2_u32..).zip(STEPS).filter(|(next, _)| *next > found) {
        let transaction = db.transaction()?;
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", next)?;
        transaction.commit()?;
        tracing::info!("upgraded the store to format {next}");
    }
    Ok(())
}
