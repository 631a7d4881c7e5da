//! State and an event log written by the first release, which every later one must still read.
//!
//! A fixture is made by a released binary, and never changed. A new format gets one of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::harness::{Site, of_type, picture, read_log, reidd, simulate};
use crate::probes::files_in;

/// Nothing in the fixtures may expire, however long after they were made they are opened.
pub const CONFIG: &str = "gallery: { retention: 36500d, max_age: 36500d }
events: { retention: 36500d }
descriptors: { keep: true, retention: 36500d }
thumbnails: true
cameras: [id: lobby, id: lifts, id: corridor, id: canteen]
";

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

/// A model of a few kilobytes: grey pixels of very small crops.
pub fn write_tiny_model(path: &Path) {
    static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let dir = tempfile::tempdir().unwrap();
        for crop in simulate(dir.path(), &["--scenario", "office", "--duration", "20s"]) {
            let small = image::load_from_memory(&crop.jpeg)
                .unwrap()
                .thumbnail_exact(8, 16);
            small.save(dir.path().join(crop.path)).unwrap();
        }
        let options = [
            "--descriptor",
            "pixels",
            "--method",
            "nfst",
            "--out",
            "model",
        ];
        let output = reidd()
            .current_dir(dir.path())
            .args(["train", "manifest.csv"])
            .args(options)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        fs::read(dir.path().join("model")).unwrap()
    });
    fs::write(path, &*MODEL).unwrap();
}

#[test]
fn the_state_and_log_of_format_1_carry_on() {
    let site = Site::new(CONFIG);
    site.write(
        "state/reidd.db",
        fs::read(fixture("state-1/reidd.db")).unwrap(),
    );
    for (path, bytes) in files_in(&fixture("events-1")) {
        site.write(
            &format!("state/events/{}", path.file_name().unwrap().display()),
            bytes,
        );
    }
    let old = read_log(&fixture("events-1"));
    let live: Vec<i64> = site.query("SELECT id FROM identities WHERE state = 'live'");
    let tracks = site.query::<i64>("SELECT max(track_key) FROM descriptors")[0];

    let daemon = site.start();
    assert!(!live.is_empty() && daemon.status()["identities"].as_u64() > Some(0));
    let served = daemon.get("/v1/events?after=0&limit=1000").ok()["events"].take();
    let served = served.as_array().unwrap();
    assert!(!of_type(served, "redacted").is_empty());
    assert!(
        old.iter()
            .zip(served)
            .all(|(old, served)| old == served || served["type"] == "reidd.redacted")
    );
    let receipt = daemon
        .upload("lobby", "track=new&end=true", picture(0, 1))
        .ok();
    assert_eq!(receipt["track_key"], (tracks + 1).to_string());
    daemon.stop();

    let events = site.events();
    crate::probes::assert_no_gap(&events);
    // The log has caught up with the erasure that the store had made.
    assert_eq!(events[..old.len()], served[..old.len()]);
    assert_eq!(events.last().unwrap()["source"], old[0]["source"]);
    let ended = of_type(&events[old.len()..], "track.ended");
    assert!(ended.iter().any(|event| event["data"]["track"] == "new"));
}
