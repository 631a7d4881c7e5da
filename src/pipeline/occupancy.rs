//! Who is in view now, and what the lines have counted today.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Handle, Rejection, Shared, host_time};
use crate::config::Config;
use crate::engine::Engine;
use crate::presence::{Occupancy, OccupancyRun};
use crate::report::{Every, Kind, LineCount, Moment, Question, Report, Tally};
use crate::store::StoreError;

/// The people in view now. Each is counted once, however many cameras see them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InView {
    /// On the whole site.
    pub people: u32,
    /// In the order of the configuration.
    pub cameras: Vec<PeopleAt>,
    /// In the order of their ids.
    pub areas: Vec<PeopleAt>,
}

/// The people in view of one camera, or in one area.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeopleAt {
    pub id: String,
    pub people: u32,
}

impl InView {
    pub(super) fn new(occupancy: &Occupancy, config: &Config) -> Self {
        let at = |id, people: Option<&u32>| PeopleAt {
            id,
            people: people.copied().unwrap_or(0),
        };
        let cameras = (config.cameras.iter())
            .map(|camera| at(camera.id.to_string(), occupancy.cameras.get(&camera.id)));
        let areas = (config.area_ids().into_iter())
            .map(|area| at(area.clone(), occupancy.areas.get(&area)));
        Self {
            people: occupancy.people,
            cameras: cameras.collect(),
            areas: areas.collect(),
        }
    }
}

impl Shared {
    /// Brings the board's occupancy up to date, and tells of lines that cannot be placed.
    pub(super) fn show_presence(&self, engine: &Engine) {
        let (config, presence) = (self.config(), engine.presence());
        let occupancy = presence.occupancy(engine.matcher());
        for camera in occupancy.cameras.keys() {
            if presence.lacks_frame_size(camera) && config.camera(camera).is_some() {
                let message = "its lines and areas count no one, since the size of its frame is \
                               unknown: add `size`, such as [1280, 720]";
                self.board
                    .notice(&format!("camera {camera}"), message.to_owned());
            }
        }
        self.board.counters().occupancy = occupancy;
    }
}

impl Handle {
    pub async fn in_view(&self) -> Result<InView, Rejection> {
        let occupancy = self.inspect(|engine| engine.presence().occupancy(engine.matcher()));
        Ok(InView::new(&occupancy.await?, &self.config()))
    }

    /// The same as of a second ago at most. It does not wait for the engine.
    pub fn lately_in_view(&self) -> InView {
        let config = self.config();
        InView::new(&self.0.board.counters().occupancy, &config)
    }

    /// How many people were in view at each second of a replay.
    pub async fn occupancy_history(&self) -> Result<Vec<OccupancyRun>, Rejection> {
        self.inspect(|engine| engine.presence().occupancy_history().to_vec())
            .await
    }

    /// Each line's crossings since midnight, by staff too. It reads the store, and so it blocks.
    pub fn crossings_today(&self) -> Result<Vec<LineCount>, StoreError> {
        let (config, now) = (self.config(), host_time());
        let (lines, timezone) = (config.line_ids(), config.time_zone());
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        let question = Question {
            since: Some(Moment::Today.in_zone(&timezone, now)),
            every: Some(Every::Month),
            lines: lines.clone(),
            without_tags: Vec::new(),
            ..Question::new(Kind::Crossings, timezone)
        };
        let mut tally = Tally::new(question).expect("it has no end to come before its start");
        self.reader().tally(&mut tally, &config.zones())?;
        let Ok(Report::Crossings(mut report)) = tally.finish(now) else {
            return Ok(Vec::new());
        };
        report.lines.retain(|line| lines.contains(&line.id));
        Ok(report.lines)
    }
}
