//! Events for NATS JetStream. Each is stored before the next is sent, so they are in order, and
//! each has a `Nats-Msg-Id`, by which the server drops a repeat.

use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream;

use super::outlet::{Outlet, message_id};
use crate::client::nats::{Connection, Published};
use crate::client::{ClientError, Retry, word};
use crate::config::{Broker, NatsSink};
use crate::pipeline::Handle;

pub async fn run(handle: &Handle, broker: &Broker, sink: &NatsSink, mut outlet: Outlet) {
    let default = || format!("reidd.{}.events", word(&handle.config().site));
    let prefix = sink.prefix.clone().unwrap_or_else(default);
    let mut retry = Retry::new(handle, outlet.name());
    loop {
        let session = async {
            let nats = Connection::open(broker, &outlet.name()).await?;
            nats.carry(deliver(handle, &nats, &prefix, &mut outlet, &mut retry))
                .await
        };
        let Err(failure) = session.await else { return };
        if outlet.unless_stopped(retry.failed(failure)).await.is_none() {
            return;
        }
    }
}

async fn deliver(
    handle: &Handle,
    nats: &Connection,
    prefix: &str,
    outlet: &mut Outlet,
    retry: &mut Retry,
) -> Result<(), ClientError> {
    if outlet.is_caught_up() {
        retry.working();
    }
    while let Some(events) = outlet.next().await {
        for event in events {
            let subject = format!("{prefix}.{}", event.kind.trim_start_matches("reidd."));
            let message = PublishMessage::build()
                .message_id(message_id(&event))
                .header("Content-Type", "application/cloudevents+json")
                .payload(event.line.clone().into());
            if nats.publish(subject, message).await? == Published::NoStream {
                create_stream(handle, nats, prefix).await?;
                break;
            }
            outlet.delivered(&event);
            retry.working();
        }
    }
    Ok(())
}

/// For a site that has not made a stream of its own for these subjects.
async fn create_stream(
    handle: &Handle,
    nats: &Connection,
    prefix: &str,
) -> Result<(), ClientError> {
    let config = stream::Config {
        name: format!("reidd-events~{}", word(prefix)),
        subjects: vec![format!("{prefix}.>")],
        max_age: handle.config().events.retention.0,
        ..Default::default()
    };
    let created = nats.jetstream.create_stream(config).await;
    created.map_err(|cause| nats.failed("create a stream for events", &cause))?;
    // A stream that exists but has no leader also takes nothing, and must not be retried in a tight
    // loop.
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    Ok(())
}
