//! Crops from MQTT topics. A message is acknowledged once its crop is committed or refused for good;
//! until then the broker keeps it.

mod message;
mod waiting;

use rumqttc::Publish;
use tokio_util::sync::CancellationToken;

use self::message::{MAX_REF_BYTES, read};
use self::waiting::Waiting;
use super::in_flight::InFlight;
use crate::client::mqtt::{Connection, Incoming};
use crate::client::{ClientError, Retry};
use crate::config::{Broker, Config, TopicFilter};
use crate::domain::CameraId;
use crate::pipeline::{Backlog, Handle, Payload, Rejection, Submission};

/// The cameras of one broker.
#[derive(Debug, Clone, PartialEq)]
pub struct Topics {
    pub broker: Broker,
    pub cameras: Vec<(CameraId, TopicFilter)>,
}

impl Topics {
    pub fn of(config: &Config, broker: &Broker) -> Self {
        let cameras = config.cameras.iter().filter_map(|camera| {
            let feed = camera.mqtt.as_ref()?;
            (feed.broker.as_ref() == Some(&broker.id))
                .then(|| (camera.id.clone(), feed.topic.clone()))
        });
        Self {
            broker: broker.clone(),
            cameras: cameras.collect(),
        }
    }

    pub async fn run(&self, handle: &Handle, backlog: Backlog, stop: CancellationToken) {
        let mut backlog = Some(backlog);
        let mut retry = Retry::new(handle, self.name());
        while let Err(failure) = self
            .session(handle, backlog.take(), &mut retry, &stop)
            .await
        {
            if stop
                .run_until_cancelled(retry.failed(failure))
                .await
                .is_none()
            {
                return;
            }
        }
    }

    fn name(&self) -> String {
        format!("mqtt {}", self.broker.id)
    }

    async fn session(
        &self,
        handle: &Handle,
        backlog: Option<Backlog>,
        retry: &mut Retry,
        stop: &CancellationToken,
    ) -> Result<(), ClientError> {
        let topics: Vec<_> =
            (self.cameras.iter().map(|(_, filter)| filter.subscription())).collect();
        let role = format!("crops-{}", self.broker.id);
        let connect = Connection::subscriber(handle, &self.broker, &role, &topics);
        let Some(mut mqtt) = stop.run_until_cancelled(connect).await.transpose()? else {
            return Ok(());
        };
        let mut waiting = Waiting::new(handle, mqtt.session_present, backlog);
        let mut in_flight = InFlight::new(handle);
        loop {
            tokio::select! {
                biased;
                Some(settled) = in_flight.next() => {
                    let (message, was_of_backlog) = settled?;
                    mqtt.acknowledge(&message);
                    waiting.acknowledged(was_of_backlog);
                }
                () = stop.cancelled() => break,
                incoming = mqtt.next(), if in_flight.has_room() => match incoming? {
                    Incoming::Subscribed => retry.working(),
                    Incoming::Refused(failure) => return Err(failure),
                    Incoming::Message(mut message) => {
                        let item = self.take(handle, &message, &mut waiting);
                        let of_backlog = item.as_ref().is_some_and(|item| !item.timing.is_live());
                        message.payload = Default::default();
                        in_flight.hand_in(item, (message, of_backlog)).await?;
                    }
                },
                () = waiting.end_at_lull() => {}
            }
        }
        while let Some(Ok((message, _))) = in_flight.next().await {
            mqtt.acknowledge(&message);
        }
        mqtt.close().await;
        Ok(())
    }

    fn take(
        &self,
        handle: &Handle,
        message: &Publish,
        waiting: &mut Waiting,
    ) -> Option<Submission> {
        match self.submission(message) {
            Ok(mut item) => {
                waiting.set_timing(&mut item);
                Some(item)
            }
            Err(rejection) => {
                handle.count_dropped(&self.name(), &rejection);
                None
            }
        }
    }

    fn submission(&self, message: &Publish) -> Result<Submission, Rejection> {
        let topic = message.topic.as_str();
        let Some((camera, filter)) = self
            .cameras
            .iter()
            .find(|(_, filter)| filter.matches(topic))
        else {
            let message = format!("no camera takes the topic {topic:?}");
            let reason = "unknown_topic";
            return Err(Rejection::Other { reason, message });
        };
        let mut item = Submission::new(camera.clone(), Payload::Nothing);
        if let Err(rejection) = read(message, filter, &mut item) {
            item = Submission {
                track: item.track,
                end: item.end,
                ..Submission::new(camera.clone(), Payload::Refused(rejection))
            };
            item.crop.reference = Some(topic.chars().take(MAX_REF_BYTES).collect());
        }
        Ok(item)
    }
}

#[cfg(test)]
mod tests {
    use rumqttc::QoS;

    use super::*;

    #[test]
    fn a_malformed_last_crop_still_ends_its_track() {
        let yaml = "state_dir: s\nbrokers: [{ id: b, url: 'mqtt://127.0.0.1' }]
cameras: [{ id: gate, mqtt: { topic: 'crops/{track}' } }]";
        let config = Config::parse(yaml, "/".as_ref()).unwrap();
        for facts in [r#""image": "!""#, r#""image": "YWJj", "time": "noon""#] {
            let payload = format!(r#"{{"end": true, {facts}}}"#);
            let message = Publish::new("crops/7", QoS::AtLeastOnce, payload);
            let item = Topics::of(&config, &config.brokers[0])
                .submission(&message)
                .unwrap();
            assert!(item.end && matches!(item.payload, Payload::Refused(_)));
            assert_eq!(item.track.unwrap().as_str(), "7");
        }
    }
}
