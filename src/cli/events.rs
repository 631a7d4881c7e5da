//! `reidd events`.

use std::time::Duration;

use reqwest::Method;

use super::output::{self, Format};
use super::remote::{self, CallError, Remote, Target};
use crate::config::Scope;
use crate::domain::{
    Author, CameraId, Decision, Direction, Event, EventId, EventKind, IdentityId, Occurrence,
    Probability, Timestamp,
};
use crate::pipeline::host_time;
use crate::report::Moment;
use crate::store::query::EventPage;

/// How long to wait before asking again, once there is nothing new.
pub(super) const POLL: Duration = Duration::from_millis(200);

/// Print a daemon's events
///
/// With --json they are the lines of the event log.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd events --follow --camera gate")]
pub struct Args {
    /// Keep printing events as they come, through restarts of the daemon
    #[arg(long, short)]
    follow: bool,
    /// Start after this event; `latest` skips the past [default: the oldest kept]
    #[arg(long, value_name = "ID", value_parser = cursor)]
    after: Option<String>,
    /// Only events from this time on, as RFC 3339 or Unix seconds
    #[arg(long, value_name = "TIME")]
    #[arg(value_parser = local_moment)]
    since: Option<Timestamp>,
    /// Only this camera's events
    #[arg(long, value_name = "ID")]
    camera: Option<CameraId>,
    /// Only this identity's events, following its tracks and merges
    #[arg(long, value_name = "ID")]
    identity: Option<IdentityId>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

fn cursor(text: &str) -> Result<String, &'static str> {
    (text == "latest" || text.parse::<EventId>().is_ok())
        .then(|| text.to_owned())
        .ok_or("expected an event's id, or `latest`")
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let remote = args.target.find(Scope::Read)?;
    remote::block_on(print(&args, &remote))
}

async fn print(args: &Args, remote: &Remote) -> anyhow::Result<()> {
    let (mut after, mut identity) = (args.after.clone(), args.identity);
    let (mut answered, mut lost) = (false, false);
    loop {
        let request = (remote.request(Method::GET, &["events"]))
            .query(&[("after", after.as_deref()), ("limit", Some("1000"))])
            .query(&[("since", args.since)])
            .query(&[("camera", &args.camera)])
            .query(&[("identity", identity)]);
        let page: EventPage = match remote.ask(request).await {
            Err(error @ CallError::Unreachable { .. }) if args.follow && answered => {
                if !std::mem::replace(&mut lost, true) {
                    eprintln!("{error} Waiting for it.");
                }
                tokio::time::sleep(POLL).await;
                continue;
            }
            reply => reply?,
        };
        if let Some(gap) = page.gap.filter(|_| after.is_some()) {
            let (first, last) = (gap.first.get(), gap.last.get());
            eprintln!("warning: events {first} to {last} are no longer kept");
        }
        for line in &page.events {
            if args.format.json {
                output::line(line)?;
            } else {
                let event: Event = serde_json::from_str(line.get())?;
                let time = local(event.occurrence.time, "%F %T");
                let what = sentence(&event.occurrence);
                output::line(format_args!("{:>6}  {time}  {what}", event.id.get()))?;
            }
        }
        if page.next > page.latest {
            eprintln!("warning: this store's last event is {}", page.latest.get());
        }
        after = Some(page.next.min(page.latest).to_string());
        identity = page.identity.or(identity);
        (answered, lost) = (true, false);
        if page.next >= page.latest {
            if !args.follow {
                return Ok(());
            }
            tokio::time::sleep(POLL).await;
        }
    }
}

/// A time in the host's zone.
pub(super) fn local(time: Timestamp, format: &str) -> String {
    let zoned = time
        .to_jiff()
        .to_zoned_datetime(jiff::tz::TimeZone::system());
    zoned.strftime(format).to_string()
}

/// What happened, for a person to read.
pub(super) fn sentence(event: &Occurrence) -> String {
    // Rounded down, so that nothing in doubt reads as certain.
    let percent = |probability: Probability| (probability.get() * 100.0 + 1e-6) as u32;
    let basis = |by: Option<Author>, probability| match by {
        Some(_) => "says an operator".to_owned(),
        None => format!("{}%", percent(probability)),
    };
    let origin = |decision: &Decision| match &decision.previous {
        // Release 0.1 stored an overlap as a negative transit.
        Some(seen) if seen.overlap || seen.transit_seconds < 0.0 => {
            format!(", also on {}", seen.camera)
        }
        Some(seen) => format!(", {:.1} s after {}", seen.transit_seconds, seen.camera),
        None => String::new(),
    };
    let (verb, rest) = match &event.kind {
        EventKind::Created(decision) => ("new", format!("at {}", decision.camera)),
        EventKind::Matched(decision) => {
            let (camera, sure) = (&decision.camera, percent(decision.probability));
            (
                "matched",
                format!("at {camera}{} ({sure}%)", origin(decision)),
            )
        }
        EventKind::Reassigned(decision) if event.is_restatement() => {
            ("restated", format!("at {}", decision.camera))
        }
        EventKind::Reassigned(decision) => {
            let (camera, basis) = (&decision.camera, basis(decision.by, decision.probability));
            let from = decision
                .from
                .map(|id| format!(", not {id}"))
                .unwrap_or_default();
            (
                "reassigned",
                format!("was the one at {camera}{from} ({basis})"),
            )
        }
        EventKind::Merged(merge) => {
            let basis = basis(merge.by, merge.probability);
            (
                "merged",
                format!("is the same person as {} ({basis})", merge.from),
            )
        }
        EventKind::Unmerged(unmerge) => (
            "unmerged",
            format!("is no longer part of {} (says an operator)", unmerge.from),
        ),
        EventKind::TrackEnded(track) => {
            let seconds = track.last.seconds_since(track.first);
            let crops = if track.crops == 1 { "crop" } else { "crops" };
            let length = format!("{seconds:.1} s and {} {crops}", track.crops);
            let camera = &track.camera;
            match track.next {
                Some(_) => (
                    "cut",
                    format!("at {camera} after {length}: the track went on to someone else"),
                ),
                None => ("left", format!("{camera} after {length}")),
            }
        }
        EventKind::Expired(departure) => (
            "expired",
            format!("for {}", serde_json::json!(departure.reason)),
        ),
        EventKind::Tagged(tagging) if tagging.set => ("tagged", tagging.tag.clone()),
        EventKind::Tagged(tagging) => ("untagged", tagging.tag.clone()),
        EventKind::Erased(_) => ("erased", "on request".into()),
        EventKind::CameraSilent(silence) => (
            "silent",
            format!(
                "{} has sent nothing since {}",
                silence.camera,
                local(silence.since, "%F %T")
            ),
        ),
        EventKind::CameraResumed(silence) => {
            ("resumed", format!("{} is sending again", silence.camera))
        }
        EventKind::ModelChanged(change) => (
            "model",
            format!("{:.12} takes the place of {:.12}", change.to, change.from),
        ),
        EventKind::VisitStarted(start) => ("arrived", format!("at {}", start.camera)),
        EventKind::VisitEnded(visit) => {
            let seconds = visit.last.seconds_since(visit.first);
            (
                "finished",
                format!(
                    "a visit of {seconds:.0} s, in {} tracks",
                    visit.sighting_count
                ),
            )
        }
        EventKind::LineCrossed(crossing) => {
            let way = if crossing.direction == Direction::In {
                "inwards"
            } else {
                "outwards"
            };
            ("crossed", format!("the line {} {way}", crossing.line))
        }
        EventKind::AreaEntered(crossing) => ("entered", format!("the area {}", crossing.area)),
        EventKind::AreaLeft(crossing) => ("exited", format!("the area {}", crossing.area)),
        EventKind::Redacted => ("redacted", "an event of someone since erased".into()),
        other => (other.name(), String::new()),
    };
    let who = event.subject.map(|id| id.to_string()).unwrap_or_default();
    format!("{who:12}  {verb:10}  {rest}")
}

/// Reads a time, `today` or `yesterday`. A time with no offset is in this host's time zone.
pub fn local_moment(text: &str) -> anyhow::Result<Timestamp> {
    Ok(text
        .parse::<Moment>()?
        .in_zone(&jiff::tz::TimeZone::system(), host_time()))
}
