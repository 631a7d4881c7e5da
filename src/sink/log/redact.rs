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
use crate::domain::EventId;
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
    for line in BufReader::new(&file).split(b'\n') {
        let line = line?;
        if id_of(&line).is_some_and(&is_due) {
            let redacted = redacted(&line);
            if redacted != line {
                file.write_all_at(&redacted, offset)?;
            }
        }
        offset += line.len() as u64 + 1;
    }
    file.sync_data()
}

fn find(line: &[u8], text: &[u8]) -> Option<usize> {
    line.windows(text.len()).position(|part| part == text)
}

fn id_of(line: &[u8]) -> Option<EventId> {
    const KEY: &[u8] = br#""id":""#;
    let rest = &line[find(line, KEY)? + KEY.len()..];
    str::from_utf8(&rest[..find(rest, b"\"")?])
        .ok()?
        .parse()
        .ok()
}

/// The fields that stay come first in a line. A crash may have torn the rest, so only they are read.
/// A line that is damaged beyond that is blanked, so that it cannot hold up the log.
fn redacted(line: &[u8]) -> Vec<u8> {
    let starts = [&br#","subject":"#[..], br#","type":"#].map(|key| find(line, key));
    let mut redacted = match starts.into_iter().flatten().min() {
        Some(rest) => [&line[..rest], br#","type":"reidd.redacted"}"#].concat(),
        None => Vec::new(),
    };
    redacted.resize(line.len(), b' ');
    redacted
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Event;

    #[test]
    fn every_kind_of_line_becomes_what_the_store_has_even_if_a_crash_tore_it() {
        let log = include_str!("../../../tests/fixtures/events-1/00000000000000000001.jsonl");
        for line in log.lines() {
            let mut event: Event = serde_json::from_str(line).unwrap();
            event.redact();
            let whole = redacted(line.as_bytes());
            assert_eq!(whole.len(), line.len());
            assert_eq!(whole.trim_ascii_end(), serde_json::to_vec(&event).unwrap());
            let tear = line.len() - 10;
            let torn = [&whole[..tear], &line.as_bytes()[tear..]].concat();
            assert_eq!(redacted(&torn), whole);
        }
    }

    #[test]
    fn lines_are_known_by_their_ids_and_a_damaged_one_is_blanked() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let others = "not an event\n{\"id\":\"8\",\"track\":\"his\"}\n";
        std::fs::write(&file, format!("{others}{{\"id\":\"9\" hers\n")).unwrap();
        let segment = Segment {
            first: EventId::new(8),
            path: file.path().to_owned(),
            bytes: 0,
        };
        redact_lines(&segment, |id| id.get() == 9).unwrap();
        let left = std::fs::read_to_string(&file).unwrap();
        assert_eq!(left, format!("{others}{}\n", " ".repeat(14)));
    }
}
