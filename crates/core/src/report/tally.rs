//! Gathers the totals that a question asks for, and sorts them into its periods.

use std::collections::BTreeMap;
use std::ops::Range;

use super::calendar::{Calendar, Classes};
use super::crossings::ByLine;
use super::periods::{LocalTime, QUARTER, quarter_from, quarter_of};
use super::routes::Traffic;
use super::{
    Count, Crossing, Crossings, Dwell, Every, Heading, Kind, Move, OccupancyReport, OccupancySums,
    Passage, Question, QuestionError, Report, Routes, Scope, Stay, Visit, Visitors,
};
use crate::domain::{CameraId, Timestamp};

/// The totals that a report is made from.
pub enum Needs {
    /// Of these views: the whole site's, which has an empty name, and any camera's.
    Stays(Vec<String>),
    AreaStays(String),
    Moves,
    Crossings,
    Occupancy(Scope),
}

pub struct Tally {
    question: Question,
    quarters: Range<Timestamp>,
    stays: BTreeMap<Timestamp, Classes>,
    /// For a question about one camera, the same stays as the whole site saw them.
    on_site: Count,
    traffic: Traffic,
    crossings: BTreeMap<Timestamp, ByLine>,
    occupancy: BTreeMap<Timestamp, OccupancySums>,
}

impl Tally {
    pub fn new(mut question: Question) -> Result<Self, QuestionError> {
        let whole = |question: &Question| {
            question.since.unwrap_or(Timestamp::MIN)..question.until.unwrap_or(Timestamp::MAX)
        };
        if whole(&question).is_empty() {
            return Err(QuestionError::Backwards);
        }
        question.check_filters()?;
        question.since = question.since.map(quarter_of);
        question.until = question.until.map(quarter_from);
        Ok(Self {
            quarters: whole(&question),
            question,
            stays: BTreeMap::new(),
            on_site: Count::default(),
            traffic: Traffic::default(),
            crossings: BTreeMap::new(),
            occupancy: BTreeMap::new(),
        })
    }

    /// The quarters that it counts.
    pub fn quarters(&self) -> Range<Timestamp> {
        self.quarters.clone()
    }

    pub fn needs(&self) -> Needs {
        let Question {
            kind, camera, area, ..
        } = &self.question;
        match (kind, camera.as_ref().map(CameraId::to_string), area.clone()) {
            (Kind::Routes, ..) => Needs::Moves,
            (Kind::Crossings, ..) => Needs::Crossings,
            (Kind::Occupancy, _, Some(area)) => Needs::Occupancy(Scope::Area(area)),
            (Kind::Occupancy, camera, _) => {
                Needs::Occupancy(camera.map_or(Scope::Site, Scope::Camera))
            }
            (_, _, Some(area)) => Needs::AreaStays(area),
            (_, camera, None) => Needs::Stays([String::new()].into_iter().chain(camera).collect()),
        }
    }

    /// Takes a visit that is not in the totals yet.
    pub fn add_visit(&mut self, visit: &Visit, passages: &[Passage]) {
        match self.needs() {
            Needs::Stays(views) => {
                for stay in views.iter().flat_map(|view| visit.stays(view)) {
                    self.add_stay(stay);
                }
            }
            Needs::AreaStays(area) => {
                for stay in visit
                    .area_stays(passages)
                    .filter(|stay| stay.camera == area)
                {
                    self.add_area_stay(stay);
                }
            }
            Needs::Moves => visit
                .moves()
                .into_iter()
                .for_each(|step| self.add_move(step)),
            Needs::Crossings => visit
                .crossings(passages)
                .for_each(|one| self.add_crossing(one)),
            Needs::Occupancy(_) => {}
        }
    }

    pub fn add_area_stay(&mut self, stay: Stay) {
        self.add_stay(Stay { camera: "", ..stay });
    }

    pub fn add_crossing(&mut self, one: Crossing) {
        if self.admits(one.quarter, one.zone, one.tags) {
            let lines = self.crossings.entry(one.quarter).or_default();
            let [inward, outward] = lines.entry(one.line.to_owned()).or_default();
            *inward += one.inward;
            *outward += one.outward;
        }
    }

    pub fn add_occupancy(&mut self, quarter: Timestamp, sums: OccupancySums) {
        *self.occupancy.entry(quarter).or_default() += sums;
    }

    /// Takes a stay of one of the views that it needs.
    pub fn add_stay(&mut self, stay: Stay) {
        if !self.admits(stay.quarter, stay.zone, stay.tags) {
            return;
        }
        if stay.camera.is_empty() {
            self.on_site += stay.count;
        }
        if stay.camera == self.question.camera.as_ref().map_or("", CameraId::as_str) {
            let classes = self.stays.entry(stay.quarter).or_default();
            *classes.entry(stay.class).or_default() += stay.count;
        }
    }

    pub fn add_move(&mut self, one: Move) {
        let camera = self.question.camera.as_ref();
        if camera.is_none_or(|camera| [one.from, one.to].contains(&camera.as_str()))
            && self.admits(one.quarter, one.zone, one.tags)
        {
            self.traffic.add(one);
        }
    }

    fn admits(&self, quarter: Timestamp, zone: &str, tags: &str) -> bool {
        self.quarters.contains(&quarter) && self.question.admits(zone, tags)
    }

    /// Caps a camera's estimate at the site's, since the two are made separately. The cap is raised
    /// for people who came to the site before the report's start.
    fn keep_within_site(&mut self) {
        let mut own = Count::default();
        (self.stays.values().flat_map(Classes::values)).for_each(|count| own += *count);
        let came_earlier = own.identities.saturating_sub(self.on_site.identities);
        let most = self.on_site.people + f64::from(came_earlier);
        if self.question.camera.is_some() && own.people > most {
            let counts = self.stays.values_mut().flat_map(Classes::values_mut);
            counts.for_each(|count| count.scale_people(most / own.people));
        }
    }

    /// With no bounds and no one seen, the report is of the period that `now` lies in.
    pub fn finish(mut self, now: Timestamp) -> Result<Report, QuestionError> {
        self.keep_within_site();
        let (every, bounds) = self.bounds(now)?;
        let Question {
            kind,
            timezone,
            camera,
            area,
            lines,
            zone,
            without_tags,
            ..
        } = self.question;
        let local = Vec::from_iter(bounds.iter().map(|&time| LocalTime::new(time, &timezone)));
        let heading = Heading {
            since: local[0].clone(),
            until: local[local.len() - 1].clone(),
            every,
            timezone: super::name_of(&timezone, now),
            camera,
            area,
            zone,
            without_tag: without_tags,
        };
        let calendar = Calendar { bounds, local };
        Ok(match kind {
            Kind::Visitors => Report::Visitors(Visitors::new(heading, &calendar, &self.stays)),
            Kind::Dwell => Report::Dwell(Dwell::new(heading, &calendar, &self.stays)),
            Kind::Routes => Report::Routes(Routes::new(heading, &calendar, self.traffic)),
            Kind::Crossings => {
                Report::Crossings(Crossings::new(heading, &calendar, &self.crossings, &lines))
            }
            Kind::Occupancy => {
                Report::Occupancy(OccupancyReport::new(heading, &calendar, &self.occupancy))
            }
        })
    }

    fn bounds(&self, now: Timestamp) -> Result<(Every, Vec<Timestamp>), QuestionError> {
        let Question { since, until, .. } = self.question;
        let nearest = since.or(until.map(|until| until - QUARTER));
        let nearest = nearest.unwrap_or(quarter_of(now));
        let seen = || {
            let visits = self.stays.keys().chain(self.traffic.quarters.keys());
            visits
                .chain(self.crossings.keys())
                .chain(self.occupancy.keys())
        };
        let [first, last] =
            [seen().min(), seen().max()].map(|quarter| *quarter.unwrap_or(&nearest));
        let try_every = |every: Every| {
            let bounds = every.bounds((since, until), (first, last), &self.question.timezone);
            bounds.map(|bounds| (every, bounds))
        };
        let [hour, day, month] = Every::DEFAULTS;
        match self.question.every {
            Some(every) => try_every(every),
            None => (try_every(hour).or_else(|_| try_every(day))).or_else(|_| try_every(month)),
        }
    }
}
