//! Noticing that some videos are one camera's consecutive files, and finding the pattern for them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// A date with a time, whose separators are captured; Unix time; or only a date or a time.
static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    let whole = r"(?:19|20)\d\d([-_.]?)[01]\d([-_.]?)[0-3]\d([-_.T ]?)[0-2]\d([-_.:]?)[0-5]\d([-_.:]?)[0-5]\d";
    let unix = r"(?<unix>1\d{12}|1\d{9})";
    let part =
        r"(?<part>(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[0-2]\d[-_.:]?[0-5]\d[-_.:]?[0-5]\d)";
    Regex::new(&format!("{whole}|{unix}|{part}")).expect("the pattern is valid")
});

fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Two of the files whose names differ only by a date or a time.
pub fn consecutive(paths: &[PathBuf]) -> Option<[&Path; 2]> {
    let mut by_shape = BTreeMap::new();
    for path in paths {
        let name = name_of(path);
        let shape = STAMP.replace_all(&name, "/").into_owned();
        match by_shape.insert(shape, path) {
            Some(other) if name_of(other) != name => return Some([other, path]),
            _ => {}
        }
    }
    None
}

/// The pattern that reads these files, and whether it gives their times. `example` has a stamp.
pub fn pattern_for(example: &Path, paths: &[PathBuf]) -> (String, bool) {
    let name = name_of(example);
    let found = STAMP.captures(&name).expect("it was chosen for its stamp");
    let stamp = found.get(0).expect("a match has a whole");
    let time = match (found.name("unix"), found.name("part")) {
        (Some(_), _) => "{time}".to_owned(),
        (_, Some(_)) => "*".to_owned(),
        _ => {
            let [a, b, c, d, e] = [1, 2, 3, 4, 5].map(|group| &found[group]);
            format!("{{time:%Y{a}%m{b}%d{c}%H{d}%M{e}%S}}")
        }
    };
    let tail = |name: &str| {
        let after = STAMP.find(name).map_or("", |stamp| &name[stamp.end()..]);
        STAMP.replace_all(after, "*").into_owned()
    };
    let tails = BTreeSet::from_iter(paths.iter().map(|path| tail(&name_of(path))));
    let (head, tail) = (&name[..stamp.start()], tail(&name));
    let is_separator = |letter: char| !letter.is_alphanumeric();
    let (words, ending) = tail.rsplit_once('.').unwrap_or((&tail, "*"));
    let pattern = if head.contains(char::is_alphanumeric) {
        let separator = &head[head.trim_end_matches(is_separator).len()..];
        let tail = if tails.len() == 1 { &tail } else { "*" };
        format!("{{camera}}{separator}{time}{tail}")
    } else if words.contains(char::is_alphanumeric) {
        let separator = &words[..words.len() - words.trim_start_matches(is_separator).len()];
        format!("{head}{time}{separator}{{camera}}.{ending}")
    } else {
        format!("{{camera}}/{head}{time}{tail}")
    };
    (pattern, time != "*")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice(names: &str) -> Option<(String, bool)> {
        let paths = Vec::from_iter(names.split(' ').map(PathBuf::from));
        consecutive(&paths).map(|[example, _]| pattern_for(example, &paths))
    }

    #[test]
    fn recorders_names_get_their_pattern() {
        for (names, pattern) in [
            (
                "door_20261229_140040.mp4 door_20261229_140540.mp4",
                "{camera}_{time:%Y%m%d_%H%M%S}.mp4",
            ),
            (
                "ch1_20261229140000_20261229140500.dav ch1_20261229140500_20261229141000.dav",
                "{camera}_{time:%Y%m%d%H%M%S}_*.dav",
            ),
            (
                "a/2026-12-29T14.00.00.mkv a/2026-12-29T14.05.00.mkv",
                "{camera}/{time:%Y-%m-%dT%H.%M.%S}.mkv",
            ),
            (
                "1798552840-yard.ts 1798553140-yard.ts",
                "{time}-{camera}.ts",
            ),
        ] {
            assert_eq!(advice(names), Some((pattern.to_owned(), true)));
        }
        assert_eq!(
            advice("door_140040.mp4 door_140540.mp4"),
            Some(("{camera}_*.mp4".to_owned(), false))
        );
        for names in [
            "c0.mp4 c1.mp4",
            "door_20261229_140040.mp4 yard_20261229_140040.mp4",
        ] {
            assert_eq!(advice(names), None);
        }
    }
}
