//! Frames, clips and whole journeys, from the original files of a kept replay.

use std::fmt::Write;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::{Parameters, Segment, flag};
use super::guard::Caller;
use super::picture::jpeg;
use super::problem::Problem;
use super::{App, run_blocking};
use crate::domain::{IdentityId, Timestamp, TrackKey};
use crate::engine::{Action, Declined};
use crate::store::query::Track;
use crate::video::{Archive, Excerpt, Journey, VideoError};

pub const JPEG: &str = "image/jpeg";
pub const MP4: &str = "video/mp4";
const HTML: &str = "text/html; charset=utf-8";
const MAX_VIDEO_SECONDS: f64 = 1800.0;
const MAX_PICTURES: usize = 100;

type Reply = Result<Response, Problem>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Blur {
    /// Whether to blur everything but the person. The default is true.
    #[serde(default = "always", deserialize_with = "flag")]
    blur: bool,
}

fn always() -> bool {
    true
}

#[derive(Debug, thiserror::Error)]
enum FootageError {
    #[error("no file shows track key {key}")]
    NotShown { key: TrackKey },
    #[error("it is longer than the limit of {MAX_VIDEO_SECONDS} s")]
    TooLong,
    #[error(transparent)]
    File(#[from] std::io::Error),
    #[error(transparent)]
    Video(#[from] VideoError),
    #[error(transparent)]
    Page(#[from] std::fmt::Error),
}

fn no_footage(detail: impl ToString) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "no_footage", detail)
}

pub async fn refuse_upload() -> Problem {
    Problem::new(
        StatusCode::CONFLICT,
        "recording",
        "this is a finished replay, which takes no crops",
    )
}

/// Some tracks of one person, and the files that show them.
struct Subject {
    archive: Arc<Archive>,
    journey: Journey,
    tracks: Vec<Track>,
}

impl Subject {
    fn new(app: &App, tracks: Vec<Track>, blurs_others: bool) -> Result<Self, Problem> {
        let archive = app
            .archive
            .clone()
            .filter(|archive| !archive.files.is_empty());
        Ok(Self {
            archive: archive
                .ok_or_else(|| no_footage("only `reidd open` on a replay of videos has footage"))?,
            journey: Journey {
                tracks: tracks.iter().map(|track| track.track_key).collect(),
                blurs_others,
            },
            tracks,
        })
    }

    async fn of_track(
        app: &App,
        key: TrackKey,
        blur: bool,
        caller: Caller,
    ) -> Result<Self, Problem> {
        let track = app.read(move |store| store.track(key)).await?;
        let track = track.ok_or(Declined::UnknownTrack { key })?;
        let (identity, actor) = (track.identity, caller.name().to_owned());
        let subject = Self::new(app, vec![track], blur)?;
        app.pipeline
            .audit(Action::Watch, Some(identity), actor)
            .await?;
        Ok(subject)
    }

    async fn of_identity(
        app: &App,
        id: IdentityId,
        blur: bool,
        caller: Caller,
    ) -> Result<Self, Problem> {
        let identity = app.read(move |store| store.identity(id)).await?;
        let identity = identity.ok_or(Declined::UnknownIdentity { id })?;
        let subject = Self::new(app, identity.tracks, blur)?;
        app.pipeline
            .audit(Action::Export, Some(identity.id), caller.name().to_owned())
            .await?;
        Ok(subject)
    }

    fn excerpts(&self, track: &Track, from: Timestamp) -> Result<Vec<Excerpt>, FootageError> {
        Ok(self
            .archive
            .excerpts(&track.camera, (from, track.last), &self.journey.tracks)?)
    }

    fn still(&self, track: &Track) -> Result<Vec<u8>, FootageError> {
        let excerpts = self.excerpts(track, track.first)?.into_iter();
        let longest = excerpts.max_by(|a, b| (a.to - a.from).total_cmp(&(b.to - b.from)));
        let excerpt = longest.ok_or(FootageError::NotShown {
            key: track.track_key,
        })?;
        Ok(jpeg(&self.journey.still(&excerpt)?))
    }

    /// Where two cameras saw the person at once, the video stays with the first.
    fn video(&self) -> Result<Vec<u8>, FootageError> {
        let (mut excerpts, mut shown_until) = (Vec::new(), Timestamp::MIN);
        for track in &self.tracks {
            if track.last > shown_until {
                excerpts.extend(self.excerpts(track, track.first.max(shown_until))?);
                shown_until = track.last;
            }
        }
        let seconds: f64 = excerpts
            .iter()
            .map(|excerpt| excerpt.to - excerpt.from)
            .sum();
        if seconds > MAX_VIDEO_SECONDS {
            return Err(FootageError::TooLong);
        }
        let file = tempfile::NamedTempFile::new()?;
        self.journey.write_video(&excerpts, file.path())?;
        Ok(std::fs::read(file.path())?)
    }

    /// A page that needs no other file.
    fn page(&self, zone: &jiff::tz::TimeZone) -> Result<Vec<u8>, FootageError> {
        let local = |time: Timestamp| {
            time.to_jiff()
                .to_zoned_datetime(zone.clone())
                .strftime("%F %T %Z")
                .to_string()
        };
        let title = self.tracks.first().map_or(String::new(), |track| {
            format!("Journey of {}", track.identity)
        });
        let mut page = format!(
            "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>{title}</title>\n\
             <style>body {{ font-family: sans-serif; max-width: 50em; margin: auto }} img {{ max-width: 100% }}</style>\n\
             <h1>{title}</h1>\n<p>reidd linked these sightings by clothing, and may be wrong. Check each picture.</p>\n<ol>\n"
        );
        for (index, track) in self.tracks.iter().enumerate() {
            let Ok(camera) = askama::filters::escape(&track.camera, askama::filters::Html);
            let (time, seconds) = (local(track.first), track.last.seconds_since(track.first));
            write!(
                page,
                "<li><p><b><bdi>{camera}</bdi></b> at {time}, for {seconds:.0} s.</p>"
            )?;
            if index < MAX_PICTURES {
                match self
                    .still(track)
                    .map(|picture| BASE64_STANDARD.encode(picture))
                {
                    Ok(picture) => {
                        write!(page, "<img alt=\"\" src=\"data:{JPEG};base64,{picture}\">")?
                    }
                    Err(_) => {
                        page += "<p>Its picture could not be read from the original file.</p>"
                    }
                }
            }
            page += "</li>\n";
        }
        Ok((page + "</ol>\n</html>\n").into_bytes())
    }

    async fn reply(
        self,
        app: &App,
        media_type: &'static str,
        make: impl FnOnce(Self) -> Result<Vec<u8>, FootageError> + Send + 'static,
    ) -> Reply {
        let made = run_blocking(&app.cutters, move || make(self)).await?;
        let bytes =
            made.map_err(|cause| no_footage(format!("the footage cannot be cut: {cause}")))?;
        Ok((
            [
                (CONTENT_TYPE, media_type),
                (CONTENT_DISPOSITION, "attachment"),
            ],
            bytes,
        )
            .into_response())
    }
}

/// Deletes an identity's boxes from a kept replay. It comes before the erasure in the store, so that
/// after a crash the identity is still there to be forgotten again.
pub async fn erase(app: &App, id: IdentityId) -> Result<(), Problem> {
    let Some(archive) = app.archive.clone() else {
        return Ok(());
    };
    let erased = app.read(move |store| {
        let tracks = store
            .export(id)?
            .map_or_else(Vec::new, |export| export.identity.tracks);
        let keys = tracks.iter().map(|track| track.track_key).collect();
        Ok(tracks
            .iter()
            .try_for_each(|track| archive.erase(&track.camera, (track.first, track.last), &keys)))
    });
    erased.await?.map_err(Problem::unavailable)
}

pub async fn frame(
    State(app): State<Arc<App>>,
    Segment(key): Segment<TrackKey>,
    Parameters(asked): Parameters<Blur>,
    caller: Caller,
) -> Reply {
    let subject = Subject::of_track(&app, key, asked.blur, caller).await?;
    subject
        .reply(&app, JPEG, |subject| subject.still(&subject.tracks[0]))
        .await
}

pub async fn clip(
    State(app): State<Arc<App>>,
    Segment(key): Segment<TrackKey>,
    Parameters(asked): Parameters<Blur>,
    caller: Caller,
) -> Reply {
    let subject = Subject::of_track(&app, key, asked.blur, caller).await?;
    subject.reply(&app, MP4, |subject| subject.video()).await
}

pub async fn video(
    State(app): State<Arc<App>>,
    Segment(id): Segment<IdentityId>,
    Parameters(asked): Parameters<Blur>,
    caller: Caller,
) -> Reply {
    let subject = Subject::of_identity(&app, id, asked.blur, caller).await?;
    subject.reply(&app, MP4, |subject| subject.video()).await
}

pub async fn page(
    State(app): State<Arc<App>>,
    Segment(id): Segment<IdentityId>,
    Parameters(asked): Parameters<Blur>,
    caller: Caller,
) -> Reply {
    let (subject, zone) = (
        Subject::of_identity(&app, id, asked.blur, caller).await?,
        app.config().time_zone(),
    );
    subject
        .reply(&app, HTML, move |subject| subject.page(&zone))
        .await
}
