//! Picks what happens next.

use std::time::Duration;

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use reidd_core::learning::{MAX_TRACKS, Preparation};
use reidd_core::presence::{CameraPlaces, Place, Shape};
use reidd_vision::model::Addition;

use super::checks;
use super::feed::{CAMERAS, random_values};
use super::host::{Host, model};
use crate::domain::{EventId, IdentityId, Skew, Timestamp, TrackKey};
use crate::engine::{
    FitResult, Input, ModelSwitch, Request, RequestId, Response, SearchFor, Settings,
    SpoolSettings, Stored, Task, Winner,
};
use crate::identity::{Among, Correction, Query};
use crate::{Limits, Zones};

const TAG: &str = "staff";
const FOR_EVER: (Duration, u64) = (Duration::MAX, u64::MAX);

/// It gives `None` if it cannot be done as things stand.
type Action = fn(&mut Simulation) -> Option<()>;

/// Each with how many times in a thousand it is picked.
const ACTIONS: [(u32, Action); 16] = [
    (650, Simulation::send_items),
    (20, Simulation::send_an_item_again),
    (190, Simulation::tick),
    (3, Simulation::set_the_host_clock),
    (20, Simulation::move_a_track),
    (15, Simulation::merge),
    (15, Simulation::undo),
    (10, Simulation::tag),
    (8, Simulation::forget),
    (15, Simulation::search),
    (20, Simulation::finish_fit),
    (4, Simulation::switch_model),
    (8, Simulation::reload),
    (15, Simulation::prune),
    (6, Simulation::crash),
    (1, Simulation::restart_with_another_model),
];

pub struct Simulation {
    pub host: Host,
    requests: u64,
    /// Those that may still be undone, the latest last.
    corrections: Vec<EventId>,
}

fn places() -> CameraPlaces {
    let line = Shape::Line {
        from: [0.4, 0.0],
        to: [0.4, 1.0],
        inside: [1.0, 0.5],
    };
    let corners = vec![[0.0, 0.0], [0.6, 0.0], [0.6, 1.0], [0.0, 1.0]];
    let shapes = [("door", line), ("hall", Shape::Area { corners })];
    CameraPlaces {
        size: Some((400, 300)),
        places: shapes
            .map(|(id, shape)| Place {
                id: id.to_owned(),
                shape,
            })
            .to_vec(),
    }
}

fn actor() -> String {
    "operator".to_owned()
}

impl Simulation {
    /// Takes this many steps, and then lets everything finish.
    pub fn run(seed: u64, steps: usize, spool: Option<SpoolSettings>) -> Self {
        let mut settings = Settings {
            learning: true,
            tags: vec![TAG.to_owned()],
            ..Settings::default()
        };
        settings
            .presence
            .cameras
            .insert(CAMERAS[0].parse().unwrap(), places());
        settings.matcher.retention = Duration::from_secs(600);
        settings.matcher.keeps_history = true;
        let mut simulation = Self {
            host: Host::new(seed, settings, spool),
            requests: 0,
            corrections: Vec::new(),
        };
        let mut taken = 0;
        while taken < steps {
            let random = &mut simulation.host.random;
            let (_, action) = ACTIONS
                .choose_weighted(random, |(weight, _)| *weight)
                .unwrap();
            simulation.host.context.more_items_are_coming = random.random_bool(0.5);
            taken += usize::from(action(&mut simulation).is_some());
            if std::mem::take(&mut simulation.host.has_just_restarted) {
                checks::the_committed_state_is_sound(&simulation.host);
            }
        }
        simulation.finish();
        simulation
    }

    fn finish(&mut self) {
        let host = &mut self.host;
        host.crash_rate = 0.0;
        let items = host.feed.send();
        host.step(Input::Items(items));
        host.step(Input::Task(Task::EndAllTracks));
        while host.engine.timeout(host.context.uptime).is_zero() {
            host.step(Input::Tick);
        }
        assert!(host.feed.is_done() && host.replies.values().all(Option::is_some));
        checks::the_committed_state_is_sound(host);
        checks::a_late_consumer_comes_to_the_same_tracks(host);
    }

    fn send_items(&mut self) -> Option<()> {
        let host = &mut self.host;
        for _ in 0..host.random.random_range(1..=5) {
            let gap = Duration::from_millis(host.random.random_range(1..300));
            host.wait(gap);
            host.feed.capture(host.context.now, &mut host.random);
        }
        let items = host.feed.send();
        host.step(Input::Items(items));
        Some(())
    }

    fn send_an_item_again(&mut self) -> Option<()> {
        let item = self.host.feed.send_again(&mut self.host.random)?;
        self.host.step(Input::Items(vec![item]));
        Some(())
    }

    fn tick(&mut self) -> Option<()> {
        let longest = if self.host.random.random_bool(0.05) {
            200_000
        } else {
            2000
        };
        let span = Duration::from_millis(self.host.random.random_range(0..longest));
        self.host.wait(span);
        self.host.step(Input::Tick);
        Some(())
    }

    fn set_the_host_clock(&mut self) -> Option<()> {
        let millis = self.host.random.random_range(-3_600_000..3_600_000);
        self.host.context.skew = Skew { millis };
        self.host.step(Input::Tick);
        Some(())
    }

    /// Gives the response, unless it was declined, is still to come, or was lost in a crash.
    fn ask(&mut self, request: Request) -> Option<Response> {
        self.requests += 1;
        let id = RequestId(self.requests);
        self.host.replies.insert(id, None);
        self.host.step(Input::Task(Task::Request(id, request)));
        self.host.replies.get(&id)?.as_ref()?;
        self.host.replies.remove(&id)??.ok()
    }

    /// Most often a recent one, whose identity is live.
    fn any_track(&mut self) -> Option<(TrackKey, IdentityId)> {
        let among = if self.host.random.random_bool(0.8) {
            20
        } else {
            usize::MAX
        };
        let latest = self.host.consumer.tracks.iter().rev().take(among);
        let (&key, &(identity, _)) = latest.choose(&mut self.host.random)?;
        Some((key, identity))
    }

    fn any_identity(&mut self) -> Option<IdentityId> {
        Some(self.any_track()?.1)
    }

    fn correct(&mut self, request: Request) {
        let Some(Response::Corrected(corrected)) = self.ask(request) else {
            return;
        };
        for track in corrected.moved {
            assert_eq!(self.host.consumer.tracks[&track].0, corrected.identity);
        }
        self.corrections.extend(corrected.correction);
    }

    fn make_correction(&mut self, correction: Correction) {
        let as_of = Some(self.host.consumer.last_event);
        self.correct(Request::Correct {
            correction,
            as_of,
            actor: actor(),
        });
    }

    fn move_a_track(&mut self) -> Option<()> {
        let (track, _) = self.any_track()?;
        let to = self
            .any_identity()
            .filter(|_| self.host.random.random_bool(0.6));
        self.make_correction(Correction::Move { track, to });
        Some(())
    }

    fn merge(&mut self) -> Option<()> {
        let (into, from) = (self.any_identity()?, self.any_identity()?);
        self.make_correction(Correction::Merge { into, from });
        Some(())
    }

    fn undo(&mut self) -> Option<()> {
        let correction = self.corrections.pop()?;
        self.correct(Request::Undo {
            correction,
            actor: actor(),
        });
        Some(())
    }

    fn tag(&mut self) -> Option<()> {
        let (id, set) = (self.any_identity()?, self.host.random.random_bool(0.7));
        let tag = TAG.to_owned();
        if let Some(Response::Identity(id)) = self.ask(Request::Tag {
            id,
            tag,
            set,
            actor: actor(),
        }) {
            assert_eq!(self.host.store.tags(id).unwrap() == [TAG], set);
        }
        Some(())
    }

    fn forget(&mut self) -> Option<()> {
        let id = self.any_identity()?;
        if self.ask(Request::Forget { id, actor: actor() }).is_some() {
            let erased = std::slice::from_ref(self.host.consumer.erased.last().unwrap());
            assert!(erased[0].ids.contains(&id));
            checks::nothing_remains_of_the_erased(&self.host, erased);
            if checks::the_files_hold_no_trace_of(&self.host, &erased[0]) > 0 {
                self.host.count("erased track sought in the files");
            }
        }
        Some(())
    }

    fn search(&mut self) -> Option<()> {
        let (among, limit) = (Among::default(), 5);
        let target = if self.host.random.random_bool(0.5) {
            let (key, _) = self.any_track()?;
            SearchFor::Track { key, among, limit }
        } else {
            let query = Query {
                embedding: random_values(&mut self.host.random).into(),
                colourless: false,
                camera: None,
                among,
                limit,
            };
            SearchFor::Embedding(query, None)
        };
        self.host.count("search");
        self.ask(Request::Search(target));
        Some(())
    }

    fn preparation(&self, addition: Option<&Addition>) -> Preparation {
        Preparation::new(&self.host.store.kept_tracks(MAX_TRACKS).unwrap(), addition)
    }

    /// The winner is not really fitted, which would take most of the time. It adds the sketch itself.
    fn finish_fit(&mut self) -> Option<()> {
        let order = self.host.fit.take()?;
        let mut result = FitResult::failed(order.generation, "simulated");
        if self.host.random.random_bool(0.8) {
            let file = model("sketch").to_bytes();
            let addition = Addition::from_bytes(&file, self.host.setup.model.descriptor()).unwrap();
            result.winner = Some(Winner {
                checksum: format!("{:x}", order.generation),
                fitted_through: TrackKey::new(0),
                preparation: self.preparation(Some(&addition)),
                addition,
            });
        }
        self.host.step(Input::Task(Task::Fitted(result.into())));
        Some(())
    }

    fn switch_model(&mut self) -> Option<()> {
        let (generation, models) = self.host.engine.learnt_models();
        if self.host.engine.learning().pinned && self.host.random.random_bool(0.7) {
            self.ask(Request::PinModel {
                pinned: false,
                actor: actor(),
            });
            return Some(());
        }
        models.current.as_ref().or(models.previous.as_ref())?;
        let revert = self.host.random.random_bool(0.7);
        let switch = Box::new(ModelSwitch {
            generation,
            revert,
            preparation: self.preparation(models.previous.as_ref().filter(|_| revert)),
        });
        self.ask(Request::SwitchModel {
            switch,
            actor: actor(),
        });
        Some(())
    }

    fn reload(&mut self) -> Option<()> {
        let (mut settings, random) = (self.host.setup.settings.clone(), &mut self.host.random);
        settings.learning = random.random_bool(0.93);
        settings.matcher.retention = Duration::from_secs(random.random_range(60..1200));
        settings.matcher.max_identities = random.random_range(10..200);
        settings.matcher.keeps_history = random.random_bool(0.8);
        self.host.count("reload");
        if self
            .host
            .step(Input::Task(Task::Reconfigure(settings.clone().into())))
        {
            self.host.setup.settings = settings;
        }
        Some(())
    }

    /// Events are kept, so that the checks can read them all.
    fn prune(&mut self) -> Option<()> {
        let (settings, times) = (&self.host.setup.settings, self.host.engine.times());
        let limits = Limits {
            events: FOR_EVER,
            descriptors: Some(FOR_EVER),
            sketches: settings.learning.then_some((Duration::MAX, 500)),
            thumbnails: true,
            history: settings
                .matcher
                .keeps_history
                .then_some(Duration::from_secs(1800)),
            totals_since: Timestamp::MIN,
        };
        self.host
            .store
            .count_departed(&Zones::new(), times)
            .unwrap();
        self.host.store.prune(limits, times.now).unwrap();
        Some(())
    }

    fn crash(&mut self) -> Option<()> {
        let downtime = Duration::from_secs(self.host.random.random_range(0..20));
        self.host.wait(downtime);
        self.host.crash("crash between commits");
        Some(())
    }

    fn restart_with_another_model(&mut self) -> Option<()> {
        self.host.setup.model = model(&format!("model-{}", self.host.random.random::<u32>()));
        self.host.fit = None;
        self.host.crash("another configured model");
        Some(())
    }
}
