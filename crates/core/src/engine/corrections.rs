//! An operator's moves and merges. Each is stored with what it takes to undo it.

use super::commit::Action;
use super::draft::Draft;
use super::output::{Corrected, Declined, RequestError};
use super::stored::Stored;
use super::undoable::{CorrectionChange, Earlier, Party, Undoable};
use crate::domain::{EventId, IdentityId};
use crate::identity::{Correction, Matcher, Unmovable};

/// The live identity that `id` now is.
pub fn live(
    id: IdentityId,
    matcher: &Matcher,
    stored: &dyn Stored,
) -> Result<IdentityId, RequestError> {
    match stored.resolve(id)? {
        Some(id) if matcher.contains(id) => Ok(id),
        Some(id) => Err(Unmovable::Expired { id }.into()),
        None => Err(Declined::UnknownIdentity { id }.into()),
    }
}

pub fn make(
    asked: Correction,
    as_of: Option<EventId>,
    actor: String,
    matcher: &mut Matcher,
    draft: &mut Draft,
    stored: &dyn Stored,
) -> Result<Corrected, RequestError> {
    let (action, correction, from, to) = match asked {
        Correction::Move { track, to } => {
            let known = (stored.track(track)?).ok_or(Declined::UnknownTrack { key: track })?;
            let from = live(known.identity, matcher, stored)?;
            let to = to.map(|id| live(id, matcher, stored)).transpose()?;
            (Action::Move, Correction::Move { track, to }, from, to)
        }
        Correction::Merge { into, from } => {
            let [into, from] = unchanged([into, from], as_of, matcher, stored)?;
            (
                Action::Merge,
                Correction::Merge { into, from },
                from,
                Some(into),
            )
        }
    };
    let mut tracks = stored.placings(from)?;
    if let Correction::Move { track, .. } = correction {
        tracks.retain(|placing| placing.key == track);
    }
    let source = party(from, matcher, stored)?;
    let target = to.map(|id| party(id, matcher, stored)).transpose()?;
    // The draft is empty, so the correction's event is the next.
    let event = EventId::new(stored.last_event()?.get() + 1);

    let identity = matcher.correct(correction)?;
    draft.audit(action, Some(identity), actor);
    if identity == from {
        return Ok(Corrected {
            identity,
            from: None,
            merged: false,
            moved: Vec::new(),
            correction: None,
        });
    }
    // Moving an identity's only track is a merge too.
    let merged = to.is_some() && !matcher.contains(from);
    let moved = tracks.iter().map(|placing| placing.key).collect();
    draft.commit.correction = Some(CorrectionChange::Made(Undoable {
        event,
        time: draft.host_time(),
        identity,
        earlier: Earlier {
            source,
            target,
            merged,
            tracks,
        },
    }));
    Ok(Corrected {
        identity,
        from: Some(from),
        merged,
        moved,
        correction: Some(event),
    })
}

/// The two identities of a merge, unless either is no longer what the operator looked at.
fn unchanged(
    asked: [IdentityId; 2],
    as_of: Option<EventId>,
    matcher: &Matcher,
    stored: &dyn Stored,
) -> Result<[IdentityId; 2], RequestError> {
    let found = [
        live(asked[0], matcher, stored)?,
        live(asked[1], matcher, stored)?,
    ];
    // They are one already, as when a request is sent again.
    if found[0] == found[1] {
        return Ok(found);
    }
    for (id, now) in asked.into_iter().zip(found) {
        let has_grown = match as_of {
            Some(event) => stored.has_absorbed(now, event)?,
            None => false,
        };
        if id != now || has_grown {
            return Err(Declined::MergedSince { id, now }.into());
        }
    }
    Ok(found)
}

fn party(id: IdentityId, matcher: &Matcher, stored: &dyn Stored) -> Result<Party, RequestError> {
    Ok(Party {
        snapshot: matcher.snapshot(id).ok_or(Unmovable::Expired { id })?,
        tags: stored.tags(id)?,
        merged_ids: stored.merged_ids(id)?,
    })
}
