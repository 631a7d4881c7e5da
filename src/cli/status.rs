//! `reidd status`.

use std::fmt::{self, Write};

use reqwest::Method;
use serde::Serialize;

use super::events::local;
use super::learning;
use super::output::Format;
use super::remote::{self, Remote, Target};
use crate::api::LinkPage;
use crate::config::{Period, Scope};
use crate::domain::Timestamp;
use crate::identity::{LinkReport, OverlapReport};
use crate::pipeline::{CameraStatus, Status};
use crate::quality::QualityReport;

/// The text shows only this many of the most used links.
const LINKS_SHOWN: usize = 40;

/// Show a daemon's faults, cameras, sinks, learnt links and overlapping views
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd status --config /etc/reidd/reidd.yaml")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    status: Status,
    links: Vec<LinkReport>,
    overlaps: Vec<OverlapReport>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let remote = args.target.find(Scope::Read)?;
    let report = remote::block_on(async {
        let status: Status = remote.get(&["status"]).await?;
        // A daemon at fault may be unable to say what it has learnt, and its faults matter more.
        let links = links(&remote).await;
        let LinkPage {
            links, overlaps, ..
        } = links.or_else(|error| {
            if status.ready {
                Err(error)
            } else {
                Ok(LinkPage::default())
            }
        })?;
        Ok(Report {
            status,
            links,
            overlaps,
        })
    })?;
    Ok(args.format.print(&report, Report::to_string)?)
}

/// Every page of links, as one.
pub(super) async fn links(remote: &Remote) -> anyhow::Result<LinkPage> {
    let (mut links, mut cursor) = (Vec::new(), None);
    loop {
        let query = [("limit", Some("1000")), ("cursor", cursor.as_deref())];
        let page: LinkPage = remote
            .ask(remote.request(Method::GET, &["links"]).query(&query))
            .await?;
        links.extend(page.links);
        cursor = page.next;
        if cursor.is_none() {
            return Ok(LinkPage {
                links,
                overlaps: page.overlaps,
                next: None,
            });
        }
    }
}

fn elapsed(since: Timestamp, now: Timestamp) -> Period {
    Period::seconds(now.seconds_since(since) as u64)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = &self.status;
        let state = match (status.ready, status.catching_up) {
            (false, _) => "NOT READY",
            (true, true) => "ready, and catching up",
            (true, false) => "ready",
        };
        let up = elapsed(status.started, status.now);
        writeln!(
            f,
            "{}: {state} (reidd {}, up {up})",
            status.site, status.version
        )?;
        for (kind, all) in [("fault", &status.faults), ("notice", &status.notices)] {
            for one in all {
                let since = local(one.since, "%F %T");
                writeln!(
                    f,
                    "  {kind}: {}: {} (since {since})",
                    one.component, one.message
                )?;
            }
        }
        if let Some(error) = &status.reloads.error {
            writeln!(f, "  notice: the last reload was rejected: {error}")?;
        }
        writeln!(f, "\nIn view     {}", status.in_view.people)?;
        for area in &status.in_view.areas {
            writeln!(f, "  in {}: {}", area.id, area.people)?;
        }
        writeln!(f, "Identities  {}", status.identities)?;
        writeln!(f, "Last event  {}", status.last_event.get())?;
        writeln!(f, "Queued      {}", status.queue.crops)?;
        writeln!(f, "Workers     {}", status.workers)?;
        writeln!(
            f,
            "Store       {}\nModel       {}\n{}",
            status.store,
            status.model,
            learning::describe(&status.learning)
        )?;

        let headings = ["CAMERA", "FEED", "LAST CROP", "ACCEPTED", "REFUSED"];
        let cameras = status
            .cameras
            .iter()
            .map(|camera| camera_row(camera, status.now));
        f.write_str(&table(headings, cameras))?;
        for CameraStatus {
            id, tally, feed, ..
        } in &status.cameras
        {
            if feed == "video" {
                let counts = tally
                    .frames
                    .counts()
                    .map(|(fate, count)| format!("{count} {fate}"));
                writeln!(f, "  frames on {id}: {}", counts.join(", "))?;
            }
            if let Some(refusal) = &tally.last_refusal {
                writeln!(f, "  last refusal on {id}: {refusal}")?;
            }
            for (count, kind) in [
                (tally.placeholder_ids, "a placeholder id"),
                (tally.shared_ids, "someone else's id"),
            ] {
                if count > 0 {
                    writeln!(f, "  taken to have no track on {id}: {count} with {kind}")?;
                }
            }
        }
        for (feed, reasons) in &status.dropped {
            writeln!(f, "  dropped by {feed}, of no camera: {}", counts(reasons))?;
        }
        write!(f, "\n{}", quality_table(&status.quality))?;
        let followers = (status.followers.iter()).map(|one| {
            [
                one.name.clone(),
                one.lag.to_string(),
                one.missed.to_string(),
            ]
        });
        writeln!(
            f,
            "\n{}",
            table(["FOLLOWER", "BEHIND", "MISSED"], followers)
        )?;
        f.write_str(&link_table(&self.links))?;
        f.write_str(&overlap_table(&self.overlaps))
    }
}

fn counts(by_reason: &std::collections::BTreeMap<String, u64>) -> String {
    let each = by_reason
        .iter()
        .map(|(reason, count)| format!("{count} {reason}"));
    Vec::from_iter(each).join(", ")
}

fn camera_row(camera: &CameraStatus, now: Timestamp) -> [String; 5] {
    let tally = &camera.tally;
    let last = (tally.last_crop).map_or("none yet".into(), |last| {
        format!("{} ago", elapsed(last, now))
    });
    [
        camera.id.to_string(),
        camera.feed.clone(),
        if tally.silent {
            format!("{last}, SILENT")
        } else {
            last
        },
        tally.accepted.to_string(),
        if tally.refused.is_empty() {
            "0".into()
        } else {
            counts(&tally.refused)
        },
    ]
}

fn quality_table(report: &QualityReport) -> String {
    let percent =
        |share: Option<f64>| share.map_or("-".into(), |share| format!("{:.0}%", 100.0 * share));
    let rows = report.cameras.iter().map(|camera| {
        let figures = &camera.figures;
        [
            camera.id.to_string(),
            figures.tracks.to_string(),
            percent(figures.linked),
            percent(figures.wrong_links),
            percent(figures.missed_links),
        ]
    });
    table(
        [
            "QUALITY",
            "TRACKS",
            "LINKED",
            "LIKELY WRONG",
            "LIKELY MISSED",
        ],
        rows,
    )
}

/// A link's time is negative where the second sighting usually begins before the first ends.
fn transit(seconds: f64) -> String {
    match seconds < 0.0 {
        true => format!("{:.1} s overlap", -seconds),
        false => format!("{seconds:.1} s"),
    }
}

/// The first of these links, which come most used first.
pub(super) fn link_table(links: &[LinkReport]) -> String {
    if links.is_empty() {
        return "No links are learnt yet. They appear as people go between cameras.\n".into();
    }
    let rows = links.iter().take(LINKS_SHOWN).map(|link| {
        let stated = if link.stated { " (stated)" } else { "" };
        let range = link.low_seconds.zip(link.high_seconds);
        [
            format!("{} -> {}{stated}", link.from, link.to),
            (link.median_seconds).map_or("-".into(), transit),
            range.map_or("-".into(), |(low, high)| {
                format!("{} to {}", transit(low), transit(high))
            }),
            format!("{:.0}%", link.share * 100.0),
            format!("{:.0}", link.transits),
        ]
    });
    let mut text = table(["LINK", "TRANSIT", "USUALLY", "SHARE", "TRANSITS"], rows);
    if links.len() > LINKS_SHOWN {
        let _ = writeln!(
            text,
            "and {} more, which --json lists",
            links.len() - LINKS_SHOWN
        );
    }
    text
}

/// Nothing, where no views are known to overlap.
pub(super) fn overlap_table(overlaps: &[OverlapReport]) -> String {
    if overlaps.is_empty() {
        return String::new();
    }
    let rows = overlaps.iter().map(|overlap| {
        let ([first, second], offset) = (&overlap.cameras, overlap.clock_offset_seconds);
        let clocks = match offset {
            0.0 => "agree".to_owned(),
            0.0.. => format!("{second} is {offset:.1} s ahead"),
            _ => format!("{first} is {:.1} s ahead", -offset),
        };
        let error = format!("{:.2} of a person's height", overlap.error);
        [format!("{first} and {second}"), error, clocks]
    });
    format!(
        "\n{}",
        table(["SAME FLOOR", "TYPICAL ERROR", "CLOCKS"], rows)
    )
}

pub(super) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = [headings.map(String::from)]
        .into_iter()
        .chain(rows)
        .collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "));
        format!("{}\n", String::from_iter(cells).trim_end())
    };
    rows.iter().map(line).collect()
}
