//! Undoing a correction, in one commit: the tracks, the tags, and what each id leads to.
//!
//! The corrections of an identity are undone latest first. Until then its tracks are pinned, so
//! they are still where the correction put them. Tracks that the matcher has added since stay.

use std::collections::HashSet;

use super::commit::Action;
use super::corrections::live;
use super::draft::Draft;
use super::output::{Corrected, Declined, RequestError};
use super::stored::Stored;
use super::undoable::{CorrectionChange, Earlier, Undoable};
use crate::domain::{
    Decision, EventId, EventKind, IdentityId, Occurrence, Tagging, TrackKey, Unmerge,
};
use crate::identity::Matcher;

pub fn undo(
    id: EventId,
    actor: String,
    matcher: &mut Matcher,
    draft: &mut Draft,
    stored: &dyn Stored,
) -> Result<Corrected, RequestError> {
    let made = undoable(id, matcher, stored)?;
    let (holder, mut earlier) = (made.identity, made.earlier);
    let home = earlier.source.snapshot.id;
    // A track may have been moved on to someone who has since been erased.
    let held: HashSet<TrackKey> = stored
        .placings(holder)?
        .iter()
        .map(|track| track.key)
        .collect();
    earlier.tracks.retain(|track| held.contains(&track.key));
    if earlier.tracks.is_empty() {
        return Err(Declined::UnknownCorrection { id }.into());
    }
    let moved: Vec<_> = earlier.tracks.iter().map(|track| track.key).collect();
    let holder_tags = stored.tags(holder)?;

    let dissolves = earlier.target.is_none() && held.len() == moved.len();
    if dissolves {
        // A merge would hand them on.
        for tag in &holder_tags {
            emit_tagging(holder, tag, false, draft);
        }
        matcher.dissolve(holder, &earlier.source.snapshot)?;
    } else {
        if earlier.merged {
            emit_unmerge(holder, &holder_tags, &earlier, draft);
        }
        for &key in &moved {
            draft.commit.events.push(return_event(key, home, stored)?);
        }
        let before = earlier.target.as_ref().map(|target| &target.snapshot);
        matcher.undo(&moved, (holder, before), &earlier.source.snapshot)?;
    }
    draft.commit.correction = Some(CorrectionChange::Undone(id, earlier.tracks));
    draft.audit(Action::Undo, Some(home), actor);
    Ok(Corrected {
        identity: home,
        from: Some(holder),
        merged: dissolves,
        moved,
        correction: None,
    })
}

/// A correction, if it is the latest of both its identities and neither has expired.
fn undoable(id: EventId, matcher: &Matcher, stored: &dyn Stored) -> Result<Undoable, RequestError> {
    let made = (stored.correction(id)?).ok_or(Declined::UnknownCorrection { id })?;
    if let Some(by) = stored.later_correction(&made)? {
        return Err(Declined::Superseded { by }.into());
    }
    let source = (!made.earlier.merged).then_some(made.earlier.source.snapshot.id);
    for id in source.into_iter().chain([made.identity]) {
        let now = live(id, matcher, stored)?;
        if now != id {
            return Err(Declined::MergedSince { id, now }.into());
        }
    }
    Ok(made)
}

fn emit_tagging(id: IdentityId, tag: &str, set: bool, draft: &mut Draft) {
    draft.emit(
        Some(id),
        EventKind::Tagged(Tagging::new(tag.to_owned(), set)),
    );
}

/// Brings a merged identity back with its tags. The holder loses those that only the merge gave it.
fn emit_unmerge(holder: IdentityId, holder_tags: &[String], earlier: &Earlier, draft: &mut Draft) {
    let home = earlier.source.snapshot.id;
    let unmerge = Unmerge::new(holder, earlier.source.merged_ids.clone());
    draft.emit(Some(home), EventKind::Unmerged(unmerge));
    for tag in &earlier.source.tags {
        emit_tagging(home, tag, true, draft);
        let was_own = (earlier.target.iter()).any(|target| target.tags.contains(tag));
        if holder_tags.contains(tag) && !was_own {
            emit_tagging(holder, tag, false, draft);
        }
    }
}

/// The event is made from the store, since the matcher holds only an identity's latest tracks.
fn return_event(
    key: TrackKey,
    home: IdentityId,
    stored: &dyn Stored,
) -> Result<Occurrence, RequestError> {
    let track = stored.track(key)?.ok_or(Declined::UnknownTrack { key })?;
    let decision = Decision::by_operator(track.camera, track.id, key, track.identity);
    Ok(Occurrence::new(
        track.last,
        Some(home),
        EventKind::Reassigned(decision),
    ))
}
