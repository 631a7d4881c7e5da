//! What an item adds to the draft, whatever the host's role: its outcome, its idempotency key, its
//! feed's mark and its pictures.

use super::commit::{KeptDescriptor, KeyMark, Thumbnail};
use super::draft::Draft;
use super::input::{Content, DescribedCrop, Header, IdempotencyKey, Item, Mark};
use super::output::{Accepted, Outcome};
use super::rejection::Rejection;
use super::role::{Observed, Progress, Role};
use super::stored::{ReadError, Stored};
use crate::domain::{Observation, Quality, SignOfLife};
use crate::quality::Sample;

pub fn take(
    mut item: Item,
    role: &mut dyn Role,
    draft: &mut Draft,
    stored: &dyn Stored,
) -> Result<(), ReadError> {
    let (camera, key) = (item.header.camera.clone(), item.header.key);
    let mark = item.header.mark.take();
    let repeat = match &key {
        Some(key) => find_repeat(key, role, draft, stored)?,
        None => None,
    };
    let outcome = match repeat {
        Some(repeat) => Ok(repeat),
        None => take_new(item, role, draft),
    };
    let commit = &mut draft.commit;
    if let (Some(key), Ok(accepted)) = (key, &outcome)
        && !accepted.repeat
    {
        let expires = commit.times.now + key.within;
        let track = accepted.track.as_ref().map(|(_, key)| *key);
        commit.keys.insert(key.digest, KeyMark { expires, track });
    }
    match (mark, &outcome) {
        (_, Err(rejection)) if rejection.is_temporary() => {}
        // A marked file would be deleted as read.
        (Some(Mark::File(_)), Err(Rejection::SetAside { .. })) | (None, _) => {}
        (Some(Mark::File(mark)), _) => commit.files.push((camera, mark)),
        (Some(Mark::Position { key, value }), _) => {
            commit.positions.insert(key, value);
        }
    }
    draft.outcomes.push(outcome);
    Ok(())
}

/// The answer for an item whose key is known.
fn find_repeat(
    key: &IdempotencyKey,
    role: &dyn Role,
    draft: &Draft,
    stored: &dyn Stored,
) -> Result<Option<Accepted>, ReadError> {
    let mark = match draft.commit.keys.get(&key.digest) {
        Some(mark) => Some(*mark),
        None => stored.key_mark(&key.digest)?,
    };
    let Some(mark) = mark else { return Ok(None) };
    let mut accepted = Accepted {
        repeat: true,
        ..Accepted::default()
    };
    if let Some(key) = mark.track {
        let decided = stored.track(key)?;
        accepted.identity = decided.as_ref().map(|track| track.identity);
        let id = decided.map(|track| track.id).or_else(|| role.track_id(key));
        accepted.track = id.map(|id| (id, key));
    }
    Ok(Some(accepted))
}

fn take_new(item: Item, role: &mut dyn Role, draft: &mut Draft) -> Outcome {
    let Item {
        mut header,
        content,
    } = item;
    let skew = draft.commit.times.skew;
    let time = role.timestamp(header.time, skew);
    if let Some(size) = header.frame_size {
        role.see_frame(&header.camera, size);
    }
    // A refused item's time may be what is wrong with it.
    let own_time = (!matches!(content, Content::Refused(_))).then_some(header.time);
    let progress = Progress {
        backlog: header.backlog,
        reached: header.queued_at.or(own_time),
    };
    let outcome = match (content, &header.track) {
        (Content::Crop(crop), _) => match take_crop(&mut header, crop, progress, role, draft) {
            // The observation itself says whether its track ends.
            Ok(accepted) => return Ok(accepted),
            Err(rejection) => Err(rejection),
        },
        (Content::SignOfLife { thinned }, Some(track)) => {
            let sign = SignOfLife {
                camera: header.camera.clone(),
                track: track.clone(),
                time,
                position: header.position,
                first_seen: header.first_seen.map(|first| role.timestamp(first, skew)),
                thinned,
            };
            role.take(Observed::SignOfLife(sign), progress, draft)
        }
        (Content::SignOfLife { .. } | Content::Nothing, _) => Ok(Accepted::default()),
        (Content::Refused(rejection), _) => Err(rejection),
    };
    let will_come_again = outcome.as_ref().is_err_and(Rejection::is_temporary);
    if let Some(track) = header.track
        && header.end
        && !will_come_again
    {
        let camera = header.camera;
        role.take(
            Observed::End {
                camera,
                track,
                time,
            },
            progress,
            draft,
        )?;
    }
    outcome
}

fn take_crop(
    header: &mut Header,
    crop: DescribedCrop,
    progress: Progress,
    role: &mut dyn Role,
    draft: &mut Draft,
) -> Outcome {
    let (camera, times, quality) = (&header.camera, draft.commit.times, crop.quality);
    let timestamp = |time| role.timestamp(time, times.skew);
    (draft.samples).push(Sample::crop(camera.clone(), header.time, &crop.embedding));
    if let Some(seconds) = header.delay {
        draft.samples.push(Sample::Delay {
            camera: camera.clone(),
            arrived: times.now,
            seconds,
        });
    }
    let observation = Observation {
        camera: camera.clone(),
        track: header.track.clone(),
        time: timestamp(header.time),
        embedding: crop.embedding,
        quality,
        crop: std::mem::take(&mut header.crop),
        end: header.end,
        position: header.position,
        first_seen: header.first_seen.map(timestamp),
        last_seen: header.last_seen.map(timestamp),
    };
    let accepted = role.take(Observed::Crop(observation, crop.extras), progress, draft)?;
    let Some((_, track_key)) = accepted.track else {
        return Ok(accepted);
    };
    let time = times.skew.to_host(header.time);
    if let Some(jpeg) = crop.thumbnail {
        draft.commit.thumbnails.push(Thumbnail {
            track_key,
            time,
            flagged: quality != Quality::default(),
            jpeg,
        });
    }
    if let Some(bytes) = crop.descriptor {
        draft.commit.descriptors.push(KeptDescriptor {
            camera: camera.clone(),
            track_key,
            time,
            quality,
            bytes,
        });
    }
    Ok(accepted)
}
