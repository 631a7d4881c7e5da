//! Owning a zone.
//!
//! A zone's stream names its hub's store in its description, and JetStream lets only one hub create
//! it. Ownership never lapses, since the gallery is on the owner's disk and another hub could not
//! carry on from it. It passes only to a hub that names the owner in `hub.replaces`, or whose store
//! was restored from the owner's.

use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy, Stream};
use futures_util::TryStreamExt;

use super::SURVEY;
use crate::client::ClientError;
use crate::client::nats::Connection;
use crate::client::observations::Channel;
use crate::config::Hub;
use crate::domain::StoreId;
use crate::pipeline::Alarm;
use crate::store::Lineage;

const OWNER: &str = "Observations for the reidd hub with store ";

pub struct Zone {
    pub channel: Channel,
    pub alarm: Alarm,
}

impl Zone {
    /// Gives the zone's stream if this hub owns it, and otherwise raises a fault that says who does.
    pub async fn claim(
        &self,
        nats: &Connection,
        hub: &Hub,
        store: &Lineage,
    ) -> Result<Option<Stream>, ClientError> {
        let task = format!("keep a stream for {}", self.channel.zone);
        let wanted = self.stream(hub, store.id);
        let found = nats.jetstream.get_or_create_stream(wanted.clone()).await;
        let stream = found.map_err(|cause| nats.failed(&task, &cause))?;
        let current = &stream.cached_info().config;
        let owner = (current.description.as_deref())
            .and_then(|text| text.strip_prefix(OWNER)?.parse::<StoreId>().ok());
        let Some(owner) = owner else {
            let name = &self.channel.stream;
            self.alarm.raise(format!(
                "the stream {name} was not made by reidd: delete it"
            ));
            return Ok(None);
        };
        let ours = owner == store.id;
        if !ours && hub.replaces != Some(owner) && !store.ancestors.contains(&owner) {
            self.alarm.raise(format!(
                "another hub owns {}: its store is {owner}. Remove those cameras here, or take \
                 them over with `hub: {{ replaces: \"{owner}\" }}`",
                self.channel.zone
            ));
            return Ok(None);
        }
        let limits =
            |config: &stream::Config| (config.max_age, config.max_bytes, config.num_replicas);
        if !ours || limits(current) != limits(&wanted) {
            let updated = nats.jetstream.update_stream(wanted).await;
            updated.map_err(|cause| nats.failed(&task, &cause))?;
        }
        if !ours {
            tracing::info!("hub: taking over {} from store {owner}", self.channel.zone);
            // The old owner, and any rival for its place, get to see who has won.
            tokio::time::sleep(3 * SURVEY).await;
            return Ok(None);
        }
        self.alarm.clear();
        Ok(Some(stream))
    }

    /// A work queue deletes what the hub acknowledges, and allows one reader for each subject.
    fn stream(&self, hub: &Hub, owner: StoreId) -> stream::Config {
        stream::Config {
            name: self.channel.stream.clone(),
            description: Some(format!("{OWNER}{owner}")),
            subjects: vec![format!("{}.*", self.channel.subject)],
            retention: RetentionPolicy::WorkQueue,
            discard: DiscardPolicy::New,
            // Zero means no limit.
            max_age: hub.retention.unwrap_or_default().0,
            max_bytes: hub.max_bytes.0.try_into().unwrap_or(i64::MAX),
            num_replicas: hub.replicas,
            ..Default::default()
        }
    }
}

/// The subjects on which observations wait: one for each edge.
pub async fn busy_subjects(nats: &Connection, stream: &Stream) -> Result<Vec<String>, ClientError> {
    if stream.cached_info().state.messages == 0 {
        return Ok(Vec::new());
    }
    let subjects = async {
        let counts = stream.info_with_subjects(">").await?;
        counts.map_ok(|(subject, _)| subject).try_collect().await
    };
    (subjects.await).map_err(|cause| nats.failed("list the edges", &cause))
}
