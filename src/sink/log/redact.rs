//! Redacting the log in place, after an erasure.
//!
//! A redacted line is padded with spaces to the length that it had, so every line stays where it
//! was and shippers keep their offsets. Doing it again changes nothing, so a crash costs only time.

use std::fs::OpenOptions;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::LogError;
use super::segments::{self, Segment};
use crate::domain::{Event, EventId};
use crate::store::Reader;

/// Follows the store's erasures after `done`, and gives the last of them.
pub fn follow_erasures(dir: &Path, store: &Reader, done: EventId) -> Result<EventId, LogError> {
    let Some((first, last)) = store.erased_stretch(done)? else {
        return Ok(done);
    };
    let redacted = store.redacted(first, last)?;
    // The store no longer says whose a line past retention is, so all those in the stretch go.
    let lost = first..store.lineage()?.first_event.min(last);
    let segments = segments::list(dir)?;
    for (place, segment) in segments.iter().enumerate() {
        let next = segments.get(place + 1);
        let end = next.map_or(EventId::new(u64::MAX), |next| next.first);
        let has_lost = !lost.is_empty() && segment.first < lost.end && lost.start < end;
        if has_lost || redacted.range(segment.first..end).next().is_some() {
            let is_due = |id| lost.contains(&id) || redacted.contains(&id);
            redact_lines(segment, is_due).map_err(LogError::io(&segment.path))?;
        }
    }
    Ok(last)
}

fn redact_lines(segment: &Segment, is_due: impl Fn(EventId) -> bool) -> io::Result<()> {
    let file = OpenOptions::new()
        .read(true)
        .write(true)
        .open(&segment.path)?;
    let mut offset = 0;
    // Ids have no gap within a segment.
    for (id, line) in (segment.first.get()..).zip(BufReader::new(&file).split(b'\n')) {
        let line = line?;
        if is_due(EventId::new(id)) {
            let redacted = redacted(&line)?;
            if redacted != line {
                file.write_all_at(&redacted, offset)?;
            }
        }
        offset += line.len() as u64 + 1;
    }
    file.sync_data()
}

/// The fields that stay come first in a line. A crash may have torn the rest, so only they are read.
fn redacted(line: &[u8]) -> io::Result<Vec<u8>> {
    let find = |text: &[u8]| line.windows(text.len()).position(|part| part == text);
    let rest = find(b",\"subject\":")
        .into_iter()
        .chain(find(b",\"type\":"))
        .min();
    let mut redacted = line[..rest.ok_or(io::ErrorKind::InvalidData)?].to_vec();
    redacted.extend(br#","type":"reidd.redacted"}"#);
    serde_json::from_slice::<Event>(&redacted)?;
    if redacted.len() > line.len() {
        return Err(io::ErrorKind::InvalidData.into());
    }
    redacted.resize(line.len(), b' ');
    Ok(redacted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_becomes_what_the_store_has_even_if_a_crash_tore_it() {
        let log = include_str!("../../../tests/fixtures/events-1/00000000000000000001.jsonl");
        for line in log.lines() {
            let mut event: Event = serde_json::from_str(line).unwrap();
            event.redact();
            let whole = redacted(line.as_bytes()).unwrap();
            assert_eq!(whole.len(), line.len());
            assert_eq!(whole.trim_ascii_end(), serde_json::to_vec(&event).unwrap());
            let tear = line.len() - 10;
            let torn = [&whole[..tear], &line.as_bytes()[tear..]].concat();
            assert_eq!(redacted(&torn).unwrap(), whole);
        }
    }
}
