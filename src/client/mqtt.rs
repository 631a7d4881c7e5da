//! One connection to an MQTT 3.1.1 broker. Everything is at QoS 1, and a message that comes in is
//! acknowledged only when the caller says so.
//!
//! The socket is read whether or not the caller takes messages, since the broker's answer to a
//! keep-alive comes behind them. They wait in an [`Inbox`].

use std::time::Duration;

use rumqttc::{
    AsyncClient, ConnectReturnCode, ConnectionError, Event, EventLoop, LastWill, MqttOptions,
    Outgoing, Packet, Publish, QoS, SubscribeFilter, SubscribeReasonCode, Transport,
};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::inbox::{self, Inbox, Slot};
use super::{ClientError, position, tls, word};
use crate::config::{Address, Broker};
use crate::engine::PositionKey;
use crate::pipeline::{Handle, Rejection};

/// The most that MQTT allows. With any less, a larger message would break the connection before it
/// could be acknowledged, and so come again for ever.
const MAX_PACKET_BYTES: usize = 256 << 20;
/// One for each packet id, so that there is always room to acknowledge.
const REQUESTS: usize = 1 << 16;
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// The longest that the socket goes unread for the sake of a message that may be dropped.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const ACK_TIMEOUT: Duration = Duration::from_secs(30);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// A message to publish.
#[derive(Debug, Clone)]
pub struct Message {
    pub topic: String,
    pub payload: String,
    pub retain: bool,
}

impl Message {
    pub fn new(topic: impl Into<String>, payload: impl Into<String>) -> Self {
        Self {
            topic: topic.into(),
            payload: payload.into(),
            retain: false,
        }
    }

    pub fn retained(mut self) -> Self {
        self.retain = true;
        self
    }
}

pub enum Incoming {
    /// The broker has granted the subscriptions.
    Subscribed,
    /// It has refused one. The connection goes on.
    Refused(ClientError),
    Message(Publish),
}

pub struct Connection {
    /// Whether the broker had kept a session, in which messages may wait.
    pub session_present: bool,
    server: Address,
    client: AsyncClient,
    incoming: Inbox<Incoming>,
    published: u64,
    acknowledged: watch::Receiver<u64>,
    /// Holds the one task that drives the socket, which ends when this is dropped.
    driver: JoinSet<ClientError>,
}

impl Connection {
    /// Resumes the session that the broker keeps for `role`, with any messages that wait in it,
    /// and makes `topics` its only subscriptions.
    pub async fn subscriber(
        handle: &Handle,
        broker: &Broker,
        role: &str,
        topics: &[String],
    ) -> Result<Self, ClientError> {
        let key = PositionKey::Subscriptions {
            role: role.to_owned(),
        };
        let earlier = position(handle, &key).await?.unwrap_or_default();
        let mut options = options(handle, broker, role)?;
        options.set_clean_session(false);
        let connection = Self::open(handle, broker, options).await?;
        for topic in earlier.lines() {
            if !topics.iter().any(|wanted| wanted == topic) {
                let _ = connection.client.try_unsubscribe(topic);
            }
        }
        connection.subscribe(topics);
        handle.save_position(key, topics.join("\n"));
        Ok(connection)
    }

    /// Begins a clean session. The broker publishes `will` if the connection is lost.
    pub async fn publisher(
        handle: &Handle,
        broker: &Broker,
        role: &str,
        will: Message,
    ) -> Result<Self, ClientError> {
        let mut options = options(handle, broker, role)?;
        let will = LastWill::new(will.topic, will.payload, QoS::AtLeastOnce, will.retain);
        options.set_last_will(will);
        Self::open(handle, broker, options).await
    }

    async fn open(
        handle: &Handle,
        broker: &Broker,
        options: MqttOptions,
    ) -> Result<Self, ClientError> {
        let server = broker.url.clone();
        let (client, mut events) = AsyncClient::new(options, REQUESTS);
        events.network_options.set_tcp_nodelay(true);
        let greeting = (events.poll().await).map_err(|cause| failure(&server, &cause))?;
        let session_present =
            matches!(greeting, Event::Incoming(Packet::ConnAck(it)) if it.session_present);
        let (pass_on, incoming) = inbox::new();
        let (count, acknowledged) = watch::channel(0);
        let mut driver = JoinSet::new();
        let (handle, feed) = (handle.clone(), format!("mqtt {}", broker.id));
        let count_dropped = move || handle.count_dropped(&feed, &Rejection::Busy);
        driver.spawn(drive(server.clone(), events, pass_on, count, count_dropped));
        Ok(Self {
            session_present,
            server,
            client,
            incoming,
            published: 0,
            acknowledged,
            driver,
        })
    }

    // A request fails only once the driver has ended, which the next wait reports.

    pub fn subscribe(&self, topics: &[String]) {
        let filter = |topic: &String| SubscribeFilter::new(topic.clone(), QoS::AtLeastOnce);
        let _ = self.client.try_subscribe_many(topics.iter().map(filter));
    }

    pub fn acknowledge(&self, message: &Publish) {
        let _ = self.client.try_ack(message);
    }

    /// May be cancelled at any point.
    pub async fn next(&mut self) -> Result<Incoming, ClientError> {
        match self.incoming.next().await {
            Some(incoming) => Ok(incoming),
            None => Err(self.ending().await),
        }
    }

    /// Publishes in order, and returns once the broker has acknowledged all.
    pub async fn publish(
        &mut self,
        messages: impl IntoIterator<Item = Message>,
    ) -> Result<(), ClientError> {
        for message in messages {
            let (topic, qos) = (message.topic, QoS::AtLeastOnce);
            let _ = (self.client).try_publish(topic, qos, message.retain, message.payload);
            self.published += 1;
        }
        while *self.acknowledged.borrow_and_update() < self.published {
            match timeout(ACK_TIMEOUT, self.acknowledged.changed()).await {
                Ok(Ok(())) => {}
                Ok(Err(_)) => return Err(self.ending().await),
                Err(elapsed) => return Err(ClientError::unreachable(&self.server, &elapsed)),
            }
        }
        Ok(())
    }

    /// Sends the acknowledgements still queued, and leaves without the will being published.
    pub async fn close(mut self) {
        self.incoming.close();
        let _ = self.client.try_disconnect();
        let _ = timeout(CLOSE_TIMEOUT, self.ending()).await;
    }

    async fn ending(&mut self) -> ClientError {
        match self.driver.join_next().await {
            Some(Ok(failure)) => failure,
            _ => closed(&self.server),
        }
    }
}

fn options(handle: &Handle, broker: &Broker, role: &str) -> Result<MqttOptions, ClientError> {
    let id = format!("reidd-{}-{}", handle.status().store, word(role));
    let mut options = MqttOptions::new(id, broker.url.host(), broker.url.port());
    options
        .set_keep_alive(KEEP_ALIVE)
        .set_max_packet_size(MAX_PACKET_BYTES, MAX_PACKET_BYTES)
        .set_manual_acks(true);
    if let Some(user) = &broker.user {
        options.set_credentials(
            user,
            broker
                .password
                .as_ref()
                .map_or("", |password| password.expose()),
        );
    }
    if broker.url.is_encrypted() {
        options.set_transport(Transport::tls_with_config(tls::config(&broker.tls)?.into()));
    }
    Ok(options)
}

async fn drive(
    server: Address,
    mut events: EventLoop,
    pass_on: Slot<Incoming>,
    acknowledged: watch::Sender<u64>,
    count_dropped: impl Fn(),
) -> ClientError {
    let mut stalled = false;
    loop {
        let incoming = match events.poll().await {
            Ok(Event::Incoming(Packet::Publish(message))) => Incoming::Message(message),
            Ok(Event::Incoming(Packet::SubAck(answer))) => {
                if answer.return_codes.contains(&SubscribeReasonCode::Failure) {
                    let answer = "refused a subscription: let this user read the topics";
                    Incoming::Refused(ClientError::refused(&server, answer))
                } else {
                    Incoming::Subscribed
                }
            }
            Ok(Event::Incoming(Packet::PubAck(_))) => {
                acknowledged.send_modify(|count| *count += 1);
                continue;
            }
            Ok(Event::Outgoing(Outgoing::Disconnect)) => return closed(&server),
            Ok(_) => continue,
            Err(cause) => return failure(&server, &cause),
        };
        let (bytes, may_drop) = match &incoming {
            Incoming::Message(it) => (it.topic.len() + it.payload.len(), it.qos == QoS::AtMostOnce),
            Incoming::Subscribed | Incoming::Refused(_) => (0, false),
        };
        if !may_drop {
            // If this wait costs the connection, the broker still has the message.
            pass_on.put(incoming, bytes).await;
            continue;
        }
        stalled = (stalled && !pass_on.has_room(bytes))
            || (timeout(LONGEST_PAUSE, pass_on.put(incoming, bytes)).await).is_err();
        if stalled {
            count_dropped();
        }
    }
}

fn closed(server: &Address) -> ClientError {
    ClientError::refused(server, "closed the connection")
}

fn failure(server: &Address, cause: &ConnectionError) -> ClientError {
    match cause {
        ConnectionError::ConnectionRefused(
            ConnectReturnCode::BadUserNamePassword | ConnectReturnCode::NotAuthorized,
        ) => ClientError::login(server),
        _ => ClientError::unreachable(server, cause),
    }
}
