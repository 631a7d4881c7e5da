//! The keys that serve those who run a site: its time zone, tags, reports and history.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, Period, Problem};
use crate::engine::UnknownTag;

const MAX_TAGS: usize = 16;
const MAX_TAG_BYTES: usize = 32;
/// Less is likely to be a slip, such as 6m for six months, and would delete nearly every total.
const SHORTEST_RETENTION: Period = Period::seconds(24 * 3600);

/// How far back a search can look.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "the key keep")]
pub struct History {
    /// Keep each track's embedding, and any thumbnail, this long after its identity expires. They
    /// are personal data. By default none is kept.
    pub keep: Option<Period>,
}

/// The totals behind reports, which name no one.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "the key retention")]
pub struct Reports {
    /// They are deleted after this long, which is at least a day.
    pub retention: Period,
}

impl Default for Reports {
    fn default() -> Self {
        Self {
            retention: Period::seconds(400 * 24 * 3600),
        }
    }
}

pub(super) fn default_tags() -> Vec<String> {
    vec!["staff".to_owned(), "follow".to_owned()]
}

impl Config {
    /// The time zone of reports.
    pub fn time_zone(&self) -> TimeZone {
        (self.timezone.as_ref()).map_or_else(TimeZone::system, |zone| zone.0.clone())
    }

    /// Checks that a tag is one of `tags`, and otherwise says which there are.
    pub fn require_tag(&self, tag: &str) -> Result<(), UnknownTag> {
        UnknownTag::check(tag, &self.tags)
    }
}

pub(super) fn settle(config: &Config) -> Result<(), Problem> {
    if config.reports.retention < SHORTEST_RETENTION {
        let message = format!(
            "{} is under a day, and m means minutes: give days, such as 180d",
            config.reports.retention
        );
        return Err(Problem::new("reports.retention", message));
    }
    if let Some(keep) = config.history.keep {
        keep.require_positive("history.keep")?;
    }
    if config.tags.len() > MAX_TAGS {
        let message = format!("are past the limit of {MAX_TAGS}: a tag is a role, never a name");
        return Err(Problem::new("tags", message));
    }
    for (place, tag) in config.tags.iter().enumerate() {
        let fit = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
        let message = if !(1..=MAX_TAG_BYTES).contains(&tag.len()) || !tag.chars().all(fit) {
            format!("{tag:?} must be 1 to {MAX_TAG_BYTES} lower-case letters, digits, - and _")
        } else if tag == "none" {
            "\"none\" stands for no tag in a report: choose another".to_owned()
        } else if config.tags[..place].contains(tag) {
            format!("{tag:?} is listed twice: remove one")
        } else {
            continue;
        };
        return Err(Problem::new(format!("tags[{place}]"), message));
    }
    for (place, sink) in config.sinks.iter().enumerate() {
        if let Some(tag) = &sink.tag {
            let key = format!("sinks[{place}].tag");
            config
                .require_tag(tag)
                .map_err(|why| Problem::new(key, why))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faulty_tags_and_periods_are_named() {
        let parse = |text: &str| {
            let text = format!("state_dir: s\ncameras: [{{id: gate}}]\n{text}");
            Config::parse(&text, "/".as_ref())
        };
        assert_eq!(parse("").unwrap().tags, ["staff", "follow"]);
        let sink =
            "brokers: [{id: b, url: 'mqtt://localhost'}]\nsinks: [{id: a, tag: vip, mqtt: {}}]";
        assert!(parse(&format!("tags: [vip]\n{sink}")).is_ok());
        for (text, expected) in [
            ("tags: [staff, Jo Smith]", "tags[1]"),
            ("tags: [staff, staff]", "listed twice"),
            ("tags: [none]", "choose another"),
            ("tags: [a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q]", "limit of 16"),
            (sink, "sinks[0].tag"),
            ("history: {keep: 0s}", "history.keep"),
            ("reports: {retention: 6M}", "months or minutes"),
            ("reports: {retention: 6m}", "6m is under a day"),
            ("timezone: Mars/Olympus", "timezone"),
        ] {
            let refusal = parse(text).unwrap_err().to_string();
            assert!(refusal.contains(expected), "{refusal}");
        }
    }
}
