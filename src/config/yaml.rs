//! From a file's bytes to typed values, with errors that name the key.
//!
//! The text goes through an untyped tree first. That step refuses repeated keys and lets `<<`
//! merges be applied; it loses line numbers, so later errors give the key's path instead.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_yaml::Value;

use super::error::{Problem, suggestion};
use super::spelling;

const MAX_BYTES: usize = 1 << 20;

/// The file's bytes, as far as is needed to tell that it is past the limit.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Problem> {
    if bytes.len() > MAX_BYTES {
        return Err(Problem::new("", "the file is past the limit of 1 MiB"));
    }
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Problem::new(
            "",
            "the file is not UTF-8 text: save it as UTF-8",
        )),
    }
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Problem> {
    let mut tree: Value = serde_yaml::from_str(text).map_err(|error| malformed(text, &error))?;
    spelling::restore(&mut tree, text).map_err(|error| malformed(text, &error))?;
    tree.apply_merge()
        .map_err(|error| malformed(text, &error))?;
    if let Value::Mapping(keys) = &mut tree {
        // Such keys are a place to define anchors.
        keys.retain(|key, _| !key.as_str().is_some_and(|key| key.starts_with("x-")));
    }
    serde_path_to_error::deserialize(tree).map_err(|error| {
        let key = error.path().to_string();
        explain(
            if key == "." { "" } else { &key },
            &error.inner().to_string(),
        )
    })
}

fn malformed(text: &str, error: &serde_yaml::Error) -> Problem {
    let number = error.location().map_or(1, |place| place.line());
    let line = text.lines().nth(number.saturating_sub(1));
    let remedy = match line {
        Some(line) if line.contains('\t') => "; indent with spaces, not tabs",
        Some(line) if line.contains('\u{a0}') => {
            "; that line has a no-break space: type a plain one"
        }
        Some(line) if line.starts_with("```") => "; remove the ``` lines",
        Some(line) if line.contains("pattern:") => "; put the pattern in double quotes",
        _ => "",
    };
    Problem::new("", format!("not valid YAML: {error}{remedy}"))
}

/// Rewords serde's complaints about keys, which quote the word at fault and then the known ones.
fn explain(key: &str, complaint: &str) -> Problem {
    let quoted: Vec<&str> = complaint.split('`').skip(1).step_by(2).collect();
    let remedy = |typed: &str, known: &[&str]| {
        suggestion(typed, known.iter().copied())
            .unwrap_or_else(|| format!("expected one of {}", known.join(", ")))
    };
    match quoted.as_slice() {
        [typed, known @ ..] if complaint.starts_with("unknown field") => {
            Problem::new(key, format!("unknown key: {}", remedy(typed, known)))
        }
        [typed, known @ ..] if complaint.starts_with("unknown variant") => Problem::new(
            key,
            format!("unknown value {typed:?}: {}", remedy(typed, known)),
        ),
        [missing] if complaint.starts_with("missing field") => {
            let dot = if key.is_empty() { "" } else { "." };
            Problem::new(format!("{key}{dot}{missing}"), "is required: add it")
        }
        _ if complaint.starts_with("invalid type: unit") => {
            Problem::new(key, "has no value: give one")
        }
        _ if complaint.starts_with("invalid type: string")
            && (complaint.ends_with("usize") || complaint.ends_with("f64")) =>
        {
            Problem::new(
                key,
                "expected a number, with no quotes, prefix, unit or separator",
            )
        }
        _ if complaint.ends_with("a nonzero usize") => {
            Problem::new(key, "expected a whole number, 1 or more")
        }
        _ => Problem::new(key, complaint),
    }
}
