//! SIGKILL at random moments under load. `REIDD_KILLS` sets how many.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::harness::{Daemon, Reply, Signal, Site, now_millis, of_type, picture, wait_until};
use crate::probes::{files_in, first_decisions};

const CONFIG: &str = "workers: 2
matching: { track_gap: 1s }
gallery: { max_identities: 50 }
cameras:
  - { id: spool, folder: { path: spool, pattern: '{track}_{time}.jpg', after: delete } }
  - { id: kept, folder: { path: kept, pattern: '{track}_{time}.jpg' } }
  - { id: gate }
";

/// Uploads numbered tracks of one crop until the daemon dies, or up to `last`. Only the one in
/// doubt is ever sent again, with the same key.
fn upload(daemon: &Daemon, sender: usize, acknowledged: &mut usize, last: usize) {
    while *acknowledged < last {
        let track = format!("{sender}-{acknowledged}");
        let request = daemon.upload_request(
            "gate",
            &format!("track={track}&end=true"),
            picture(*acknowledged, sender),
        );
        let Ok(reply) = Reply::to(request.header("Idempotency-Key", track)) else {
            return;
        };
        reply.ok();
        *acknowledged += 1;
    }
}

fn write_files(site: &Site, written: &mut usize) {
    for folder in ["spool", "kept"] {
        site.write(
            &format!("{folder}/{written}_{}.jpg", now_millis()),
            picture(*written, 0),
        );
    }
    *written += 1;
}

#[test]
fn nothing_acknowledged_is_lost_and_nothing_is_decided_twice() {
    let kills = std::env::var("REIDD_KILLS").map_or(30, |kills| kills.parse().unwrap());
    let site = Site::new(CONFIG);
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut written, mut acknowledged) = (0, [0; 2]);
    for kill in 0..kills {
        (0..3).for_each(|_| write_files(&site, &mut written));
        // The pauses pick the moment of the kill, and nothing depends on their length.
        let moment = Duration::from_micros(random.random_range(0..150_000));
        if kill % 5 == 0 {
            let _starting = Daemon::spawn(&mut site.command(&["run"]));
            thread::sleep(moment);
            continue;
        }
        let (daemon, killed) = (site.start(), AtomicBool::new(false));
        thread::scope(|scope| {
            for (sender, acknowledged) in acknowledged.iter_mut().enumerate() {
                let daemon = &daemon;
                scope.spawn(move || upload(daemon, sender, acknowledged, usize::MAX));
            }
            scope.spawn(|| {
                while !killed.load(Ordering::Relaxed) {
                    write_files(&site, &mut written);
                    thread::sleep(Duration::from_millis(10));
                }
            });
            thread::sleep(moment);
            daemon.signal(Signal::KILL);
            killed.store(true, Ordering::Relaxed);
        });
    }

    let daemon = site.start();
    let mut expected = BTreeMap::new();
    for (sender, acknowledged) in acknowledged.iter_mut().enumerate() {
        upload(&daemon, sender, acknowledged, *acknowledged + 1);
        expected.extend((0..*acknowledged).map(|number| (format!("gate {sender}-{number}"), 1)));
    }
    expected.extend((0..written).flat_map(|number| {
        [
            (format!("spool {number}"), 1),
            (format!("kept {number}"), 1),
        ]
    }));
    wait_until("the spool to empty", || {
        files_in(&site.path("spool")).is_empty()
    });
    site.wait_for_events("track.ended", expected.len());
    daemon.stop();

    let events = site.assert_log_equals_store();
    let (mut decided, mut crops) = (BTreeMap::new(), BTreeMap::new());
    let name = |data: &serde_json::Value| {
        format!(
            "{} {}",
            data["camera"].as_str().unwrap(),
            data["track"].as_str().unwrap()
        )
    };
    for event in first_decisions(&events) {
        *decided.entry(name(&event["data"])).or_insert(0) += 1;
    }
    for event in of_type(&events, "track.ended") {
        *crops.entry(name(&event["data"])).or_insert(0) += event["data"]["crops"].as_u64().unwrap();
    }
    for counts in [decided, crops] {
        let wrong = Vec::from_iter(
            expected
                .keys()
                .chain(counts.keys())
                .filter(|name| counts.get(*name) != expected.get(*name)),
        );
        assert!(wrong.is_empty(), "lost or doubled: {wrong:?}");
    }
    #[allow(clippy::print_stdout)]
    {
        println!(
            "{kills} kills, {} crops, {} events",
            expected.len(),
            events.len()
        );
    }
}
