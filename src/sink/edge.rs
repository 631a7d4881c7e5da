//! An edge's way out: from the spool to the stream of each zone.
//!
//! One batch is in flight at a time, and entries leave the spool only once JetStream has them. So
//! a subject never holds an entry before all earlier ones, and a hub can tell a repeat by its
//! number alone. While a hub cannot use them, entries stay in the spool.

use std::collections::{BTreeMap, HashMap};

use async_nats::jetstream::message::PublishMessage;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::standings::Standings;
use crate::client::nats::{Connection, Published};
use crate::client::observations::{Batch, Channel, Entry, encode};
use crate::client::{ClientError, Retry, position, read_store};
use crate::config::Broker;
use crate::domain::StoreId;
use crate::engine::PositionKey;
use crate::pipeline::{Handle, Rejection};

const ENTRIES_A_ROUND: usize = 256;
/// A quarter of what a NATS server takes by default. One entry is sent whatever its size.
const BYTES_A_ROUND: usize = 256 << 10;

struct Edge<'a> {
    handle: &'a Handle,
    store: StoreId,
    retry: Retry,
    /// The last number published on each subject.
    published: HashMap<String, i64>,
    paused: watch::Receiver<bool>,
}

/// Publishes until `stop`, and then until the spool is empty or the broker fails.
pub async fn run(handle: &Handle, broker: &Broker, stop: CancellationToken) {
    let store = handle.status().store;
    let mut standings = Standings::new(handle, store);
    let mut edge = Edge {
        handle,
        store,
        paused: standings.paused(),
        retry: Retry::new(handle, "edge"),
        published: HashMap::new(),
    };
    loop {
        let session = async {
            let nats = Connection::open(broker, "edge").await?;
            nats.carry(standings.check_in(&nats)).await?;
            tokio::select! {
                drained = nats.carry(edge.drain(&nats, &stop)) => drained,
                Err(failure) = standings.keep_checking_in(&nats) => Err(failure),
            }
        };
        let Err(failure) = session.await else { return };
        let wait = (edge.retry).failed(format!("{failure}. Observations wait in the spool"));
        if stop.run_until_cancelled(wait).await.is_none() {
            return;
        }
    }
}

impl Edge<'_> {
    async fn drain(
        &mut self,
        nats: &Connection,
        stop: &CancellationToken,
    ) -> Result<(), ClientError> {
        let mut spooled = self.handle.spooled();
        loop {
            if *self.paused.borrow_and_update() {
                self.retry.working();
                match stop.run_until_cancelled(self.paused.changed()).await {
                    Some(_) => continue,
                    None => return Ok(()),
                }
            }
            spooled.mark_unchanged();
            let waiting =
                read_store(self.handle, |store| store.spooled(ENTRIES_A_ROUND + 1)).await?;
            let (batches, through) = self.sort(&waiting);
            for (channel, batch) in batches {
                self.publish(nats, &channel, batch).await?;
            }
            self.retry.working();
            match through {
                Some(number) => self.handle.unspool(number).await?,
                None if stop.is_cancelled() => return Ok(()),
                None => _ = stop.run_until_cancelled(spooled.changed()).await,
            }
        }
    }

    /// Divides one round's entries by zone, and gives the number of the last. Zones are looked up
    /// only now, so that correcting one frees what waited under the wrong name.
    fn sort(&self, waiting: &[(i64, Vec<u8>)]) -> (Vec<(Channel, Batch)>, Option<i64>) {
        let config = self.handle.config();
        let mut zones: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let (mut room, mut through, mut more) = (BYTES_A_ROUND, None, false);
        for (count, (number, bytes)) in waiting.iter().enumerate() {
            if count == ENTRIES_A_ROUND || (count > 0 && bytes.len() > room) {
                more = true;
                break;
            }
            (room, through) = (room.saturating_sub(bytes.len()), Some(*number));
            let entry = Entry::decode(bytes).map_err(Rejection::from);
            let placed = entry.and_then(|entry| match config.camera(&entry.camera) {
                Some(camera) => Ok((camera.zone.as_deref(), entry)),
                None => Err(Rejection::UnknownCamera {
                    camera: entry.camera,
                }),
            });
            match placed {
                Ok((zone, entry)) => {
                    more |= entry.backlog;
                    zones.entry(zone).or_default().push((*number, entry));
                }
                Err(rejection) => self.handle.count_dropped("edge", &rejection),
            }
        }
        let batches = zones.into_iter().map(|(zone, entries)| {
            let channel = Channel::new(&config.site, zone);
            let previous = self.published.get(&channel.subject).copied();
            (
                channel,
                Batch {
                    previous,
                    more,
                    entries,
                },
            )
        });
        (batches.collect(), through)
    }

    async fn publish(
        &mut self,
        nats: &Connection,
        channel: &Channel,
        mut batch: Batch,
    ) -> Result<(), ClientError> {
        // It is saved so that a hub can tell what it missed, even if this edge has restarted.
        let key = PositionKey::Edge {
            subject: channel.subject.clone(),
        };
        if batch.previous.is_none() {
            batch.previous =
                (position(self.handle, &key).await?).and_then(|text| text.parse().ok());
        }
        let subject = format!("{}.{}", channel.subject, self.store);
        let message = PublishMessage::build().payload(encode(&batch).into());
        if nats.publish(subject, message).await? == Published::NoStream {
            return Err(nats.refused(format!(
                "has no stream for {} of site {:?}: start its hub, or correct `site` and `zone`",
                channel.zone,
                self.handle.config().site
            )));
        }
        if let Some(&(last, _)) = batch.entries.last() {
            self.published.insert(channel.subject.clone(), last);
            self.handle.save_position(key, last.to_string());
        }
        Ok(())
    }
}
