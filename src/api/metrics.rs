//! Prometheus metrics: the status, in another form. Labels are cameras, areas, followers and fixed words,
//! never identities or tracks.

use std::fmt;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::App;
use crate::domain::Timestamp;
use crate::pipeline::{CameraStatus, CropCounts, InView, Status};
use crate::quality::Figures;

pub async fn scrape(State(app): State<Arc<App>>) -> impl IntoResponse {
    let mut registry = Registry::with_prefix("reidd");
    registry.register_collector(Box::new(Snapshot(app.pipeline.status())));
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
    ([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text)
}

#[derive(Debug)]
struct Snapshot(Status);

impl Collector for Snapshot {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let mut page = Page(encoder);
        page.daemon(&self.0)?;
        page.cameras(&self.0.cameras)?;
        page.in_view(&self.0.in_view)?;
        page.quality(&self.0)?;
        page.flow(&self.0)
    }
}

/// A series: its labels and its value.
type Series<'a, const N: usize> = ([(&'a str, &'a str); N], f64);

fn seconds(time: Timestamp) -> f64 {
    time.seconds_since(Timestamp::MIN)
}

struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    /// Writes one metric, which is a counter if its name ends in `_total`.
    fn put<'s, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = Series<'s, N>>,
    ) -> fmt::Result {
        let counter = name.strip_suffix("_total");
        let kind = counter.map_or(MetricType::Gauge, |_| MetricType::Counter);
        let mut family = (self.0).encode_descriptor(counter.unwrap_or(name), help, None, kind)?;
        series.into_iter().try_for_each(|(labels, value)| {
            let mut one = family.encode_family(&labels)?;
            match counter {
                Some(_) => one.encode_counter::<[(&str, &str); 0], _, f64>(&value, None),
                None => one.encode_gauge(&value),
            }
        })
    }

    fn daemon(&mut self, status: &Status) -> fmt::Result {
        let store = status.store.to_string();
        let build = [
            ("version", &*status.version),
            ("site", &status.site),
            ("store", &store),
            ("model", &status.model),
        ];
        self.put(
            "build_info",
            "The version, site, store id and model checksum.",
            [(build, 1.0)],
        )?;
        for (name, help, value) in [
            (
                "start_timestamp_seconds",
                "When the daemon started.",
                seconds(status.started),
            ),
            ("ready", "1 while there is no fault.", status.ready.into()),
            (
                "catching_up",
                "1 while a backlog is being read.",
                status.catching_up.into(),
            ),
            ("workers", "Worker threads.", status.workers as f64),
            (
                "gallery_identities",
                "Identities in the gallery.",
                status.identities as f64,
            ),
            (
                "queue_crops",
                "Crops that wait for a worker.",
                status.queue.crops as f64,
            ),
            (
                "queue_bytes",
                "Their encoded size.",
                status.queue.bytes as f64,
            ),
            (
                "last_reload_successful",
                "0 if the latest reload was rejected.",
                status.reloads.error.is_none().into(),
            ),
        ] {
            self.put(name, help, [([], value)])?;
        }
        let mut faulty: Vec<_> = status
            .faults
            .iter()
            .map(|fault| &*fault.component)
            .collect();
        faulty.sort_unstable();
        faulty.dedup();
        let faults = faulty.into_iter().map(|name| ([("component", name)], 1.0));
        self.put(
            "fault",
            "Present while this component is not working.",
            faults,
        )?;
        let reloads = [
            ("applied", status.reloads.applied),
            ("rejected", status.reloads.rejected),
        ];
        let reloads = reloads.map(|(outcome, count)| ([("outcome", outcome)], count as f64));
        self.put("reloads_total", "Reloads of the configuration.", reloads)
    }

    fn in_view(&mut self, in_view: &InView) -> fmt::Result {
        let help = "People in view now, each counted once.";
        self.put("people_in_view", help, [([], in_view.people.into())])?;
        for (label, places) in [("camera", &in_view.cameras), ("area", &in_view.areas)] {
            let series = places
                .iter()
                .map(|place| ([(label, &*place.id)], place.people.into()));
            self.put(&format!("{label}_people_in_view"), help, series)?;
        }
        Ok(())
    }

    fn quality(&mut self, status: &Status) -> fmt::Result {
        let cameras = &status.quality.cameras;
        let mut each = |name, help, value: fn(&Figures) -> Option<f64>| {
            let series = (cameras.iter()).filter_map(|camera| {
                Some(([("camera", camera.id.as_str())], value(&camera.figures)?))
            });
            self.put(name, help, series)
        };
        each(
            "camera_linked_ratio",
            "The share of tracks linked to another.",
            |figures| figures.linked,
        )?;
        each(
            "camera_wrong_links_ratio",
            "The expected share of wrong links.",
            |figures| figures.wrong_links,
        )?;
        each(
            "camera_missed_links_ratio",
            "The expected share of missed links.",
            |figures| figures.missed_links,
        )?;
        let notices = status.quality.notices().map(|(camera, notice)| {
            (
                [("camera", camera.as_str()), ("cause", notice.cause.name())],
                1.0,
            )
        });
        self.put(
            "camera_notice",
            "Present while the camera stands out.",
            notices,
        )?;
        let learnt = status.learning.current.as_ref();
        self.put(
            "learnt_model_timestamp_seconds",
            "When the learnt model in force was first taken.",
            learnt.map(|learnt| ([], seconds(learnt.time))),
        )
    }

    fn cameras(&mut self, cameras: &[CameraStatus]) -> fmt::Result {
        let outcomes = cameras.iter().flat_map(|CameraStatus { id, tally, .. }| {
            let refused = tally.refused.values().sum();
            [
                ("accepted", tally.accepted),
                ("repeated", tally.repeated),
                ("refused", refused),
            ]
            .map(|(outcome, count)| {
                (
                    [("camera", id.as_str()), ("outcome", outcome)],
                    count as f64,
                )
            })
        });
        self.put("crops_total", "Crops, by what became of them.", outcomes)?;
        let refusals = cameras.iter().flat_map(|CameraStatus { id, tally, .. }| {
            (tally.refused.iter()).map(|(reason, count)| {
                ([("camera", id.as_str()), ("reason", reason)], *count as f64)
            })
        });
        self.put(
            "crops_refused_total",
            "Crops refused, skipped or pushed back.",
            refusals,
        )?;

        let videos = cameras.iter().filter(|camera| camera.feed == "video");
        let frames = videos.flat_map(|CameraStatus { id, tally, .. }| {
            tally.frames.counts().map(|(outcome, count)| {
                (
                    [("camera", id.as_str()), ("outcome", outcome)],
                    count as f64,
                )
            })
        });
        self.put(
            "frames_total",
            "Frames of video, by what became of them.",
            frames,
        )?;

        let mut each = |name, help, value: fn(&CropCounts) -> Option<f64>| {
            let series = (cameras.iter()).filter_map(|camera| {
                Some(([("camera", camera.id.as_str())], value(&camera.tally)?))
            });
            self.put(name, help, series)
        };
        each(
            "crops_colourless_total",
            "Accepted crops with no colour.",
            |tally| Some(tally.colourless as f64),
        )?;
        each(
            "crops_redated_total",
            "Accepted crops that were dated ahead.",
            |tally| Some(tally.redated as f64),
        )?;
        each(
            "placeholder_ids_total",
            "Crops and ends of tracks whose track id only meant no track.",
            |tally| Some(tally.placeholder_ids as f64),
        )?;
        each(
            "shared_ids_total",
            "Crops whose track showed someone else at the same instant.",
            |tally| Some(tally.shared_ids as f64),
        )?;
        each(
            "crops_thinned_total",
            "Accepted crops that the network did not describe.",
            |tally| Some(tally.thinned as f64),
        )?;
        each(
            "crops_thinned_for_overload_total",
            "Of those, the ones left out because the queue was filling.",
            |tally| Some(tally.thinned_for_overload as f64),
        )?;
        each(
            "tracks_ended_by_limit_total",
            "Tracks ended because their camera had too many open.",
            |tally| Some(tally.too_many_tracks as f64),
        )?;
        each("camera_silent", "1 while the camera is silent.", |tally| {
            Some(tally.silent.into())
        })?;
        each(
            "camera_last_crop_timestamp_seconds",
            "When a crop was last committed.",
            |tally| tally.last_crop.map(seconds),
        )?;
        each(
            "camera_delay_seconds",
            "From the latest crop's time to its arrival.",
            |tally| tally.delay_seconds,
        )
    }

    fn flow(&mut self, status: &Status) -> fmt::Result {
        for (name, help, label, counts) in [
            ("events_total", "Events committed.", "type", &status.events),
            (
                "departures_total",
                "Identities that left the gallery.",
                "reason",
                &status.departures,
            ),
        ] {
            self.put(
                name,
                help,
                counts
                    .iter()
                    .map(|(key, count)| ([(label, &**key)], *count as f64)),
            )?;
        }
        let dropped = status.dropped.iter().flat_map(|(feed, reasons)| {
            (reasons.iter())
                .map(|(reason, count)| ([("feed", &**feed), ("reason", reason)], *count as f64))
        });
        self.put(
            "messages_dropped_total",
            "Messages dropped before their camera was known.",
            dropped,
        )?;

        let followers = || {
            status
                .followers
                .iter()
                .map(|one| ([("follower", &*one.name)], one))
        };
        let lags = followers().map(|(labels, one)| (labels, one.lag as f64));
        self.put("follower_lag_events", "Events not yet delivered.", lags)?;
        let misses = followers().map(|(labels, one)| (labels, one.missed as f64));
        self.put(
            "follower_missed_events_total",
            "Events lost to retention.",
            misses,
        )?;

        let stages = status.stages;
        let stages = [
            ("decode", stages.decode),
            ("embed", stages.embed),
            ("match", stages.matching),
            ("commit", stages.commit),
        ];
        let time = stages.map(|(name, stage)| ([("stage", name)], stage.seconds));
        self.put("stage_seconds_total", "Time spent in each stage.", time)?;
        let runs = stages.map(|(name, stage)| ([("stage", name)], stage.count as f64));
        self.put(
            "stage_runs_total",
            "Crops through each stage; for commit, transactions.",
            runs,
        )
    }
}
