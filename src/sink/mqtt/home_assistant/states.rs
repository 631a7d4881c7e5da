//! The states that no event announces. They are looked at every second, and sent when they change.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::HomeAssistant;
use crate::client::mqtt::Message;
use crate::client::{ClientError, read_store};
use crate::config::Camera;
use crate::pipeline::Handle;
use crate::report::LineCount;

/// The lines' totals are read again after each crossing, and this often for midnight and for erasures.
const LINES_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct States {
    /// By topic.
    sent: HashMap<String, Message>,
    /// When they were read, and how many crossings the daemon had counted by then.
    lines_read: Option<(Instant, u64)>,
    lines: Vec<LineCount>,
}

/// The name under which a camera's feed raises its faults.
fn feed_component(camera: &Camera) -> String {
    let broker = camera.mqtt.as_ref().and_then(|feed| feed.broker.as_deref());
    let server = camera
        .frigate
        .as_ref()
        .and_then(|feed| feed.server.as_deref());
    format!(
        "{} {}",
        camera.feed(),
        broker.or(server).unwrap_or(camera.id.as_str())
    )
}

impl States {
    pub async fn changes(
        &mut self,
        home: &HomeAssistant,
        handle: &Handle,
    ) -> Result<Vec<Message>, ClientError> {
        let crossings = handle.events_committed("reidd.line.crossed");
        let is_current =
            |(time, known): (Instant, u64)| known == crossings && time.elapsed() < LINES_INTERVAL;
        if !self.lines_read.is_some_and(is_current) {
            let pipeline = handle.clone();
            self.lines = read_store(handle, move |_| pipeline.crossings_today()).await?;
            self.lines_read = Some((Instant::now(), crossings));
        }
        let (config, faults) = (handle.config(), handle.faults());
        let mut messages = home.site_states(&handle.lately_in_view(), &self.lines);
        for camera in &config.cameras {
            let component = feed_component(camera);
            let has_failed = faults.iter().any(|fault| fault.component == component);
            messages.push(home.switch(&camera.id, "feed_failed", has_failed));
        }
        messages.retain(|message| {
            let earlier = self.sent.insert(message.topic.clone(), message.clone());
            earlier.is_none_or(|earlier| earlier.payload != message.payload)
        });
        Ok(messages)
    }
}
