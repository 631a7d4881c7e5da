//! An edge's check-ins with its hubs, which say whether they can use its observations.
//!
//! If a hub does not answer, its last answer still holds. So a hub that is down changes nothing:
//! the broker keeps what the edge sends.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;

use crate::client::nats::Connection;
use crate::client::observations::{CHECK_IN_SUFFIX, Channel, CheckIn, Standing, name_of};
use crate::client::{ClientError, read_store};
use crate::domain::StoreId;
use crate::pipeline::{Alarm, Handle};
use crate::store::Reader;

const INTERVAL: Duration = Duration::from_secs(1);

pub struct Standings<'a> {
    handle: &'a Handle,
    store: StoreId,
    latest: BTreeMap<Channel, Standing>,
    paused: watch::Sender<bool>,
    alarm: Alarm,
}

impl<'a> Standings<'a> {
    pub fn new(handle: &'a Handle, store: StoreId) -> Self {
        Self {
            handle,
            store,
            latest: BTreeMap::new(),
            paused: watch::Sender::new(false),
            alarm: handle.alarm("edge"),
        }
    }

    /// Whether any hub has asked the edge to keep its observations.
    pub fn paused(&self) -> watch::Receiver<bool> {
        self.paused.subscribe()
    }

    pub async fn keep_checking_in(&mut self, nats: &Connection) -> Result<Infallible, ClientError> {
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.check_in(nats).await?;
        }
    }

    pub async fn check_in(&mut self, nats: &Connection) -> Result<(), ClientError> {
        // In this order, so that no entry through that number is newer than the configuration.
        let through = read_store(self.handle, Reader::last_spooled).await?;
        let config = self.handle.config();
        let mut zones: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for camera in &config.cameras {
            let channel = Channel::new(&config.site, camera.zone.as_deref());
            zones.entry(channel).or_default().insert(camera.id.clone());
        }
        self.latest.retain(|channel, _| zones.contains_key(channel));
        let (model, store) = (name_of(self.handle.model()), self.store);
        let ask = |subject: String, cameras| async move {
            let check_in = CheckIn {
                model: model.to_owned(),
                cameras,
                through,
            };
            nats.ask::<Standing>(format!("{subject}.{store}{CHECK_IN_SUFFIX}"), &check_in)
                .await
        };
        // The hub of a zone that this edge has left may be holding observations of its cameras.
        let mut former = read_store(self.handle, Reader::published_subjects).await?;
        former.retain(|subject| zones.keys().all(|channel| channel.subject != *subject));
        let farewells = former
            .into_iter()
            .map(|subject| ask(subject, BTreeSet::new()));
        let questions = zones.into_iter().map(|(channel, cameras)| async move {
            let standing = ask(channel.subject.clone(), cameras).await?;
            Some((channel, standing))
        });
        let (answers, _) = tokio::join!(join_all(questions), join_all(farewells));
        self.latest.extend(answers.into_iter().flatten());

        let pause = self.latest.values().any(|standing| standing.pause);
        self.paused.send_replace(pause);
        let mut faults = self.latest.iter();
        match faults.find_map(|(channel, standing)| Some((&channel.zone, standing.fault.as_ref()?)))
        {
            Some((zone, cause)) => {
                (self.alarm).raise(format!(
                    "observations for {zone} wait unread, since {cause}"
                ));
            }
            None => self.alarm.clear(),
        }
        Ok(())
    }
}
