//! The event log.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::{Site, complaint_of, picture, read_log, wait_until};
use crate::probes::{GATE, files_in, id_of};

#[test]
fn a_torn_last_line_is_trimmed_and_written_again() {
    let site = Site::new(GATE);
    let daemon = site.start();
    (0..5).for_each(|track| drop(daemon.show("gate", &track.to_string(), picture(track, 0))));
    daemon.stop();
    let (path, whole) = files_in(&site.path("state/events")).pop_last().unwrap();
    fs::write(&path, &whole[..whole.len() - 40]).unwrap();

    let daemon = site.start();
    daemon.wait_for_trouble("notices", "trimmed a torn last line");
    daemon.stop();
    site.assert_log_equals_store();
    let trimmed = fs::read(&path).unwrap();
    assert!(
        trimmed.len() < whole.len() && whole.starts_with(&trimmed),
        "it was only trimmed"
    );
}

#[test]
fn a_folder_that_cannot_be_written_is_caught_up_with_once_it_can() {
    let site = Site::new(GATE);
    let daemon = site.start();
    daemon.show("gate", "1", picture(0, 0));
    site.wait_for_events("track.ended", 1);
    // Root can write to any folder, but not to one that is a file.
    fs::rename(site.path("state/events"), site.path("away")).unwrap();
    site.write("state/events", "");
    daemon.show("gate", "2", picture(1, 0));
    daemon.wait_for_trouble("faults", "cannot write the event log");
    assert!(daemon.status()["followers"][0]["lag"].as_u64() >= Some(2));

    fs::remove_file(site.path("state/events")).unwrap();
    daemon.wait_until_ready();
    daemon.stop();
    site.assert_log_equals_store();
}

#[test]
fn a_log_that_falls_behind_retention_reports_the_gap_and_carries_on() {
    let site = Site::new(&format!("events: {{ dir: log, retention: 1h }}\n{GATE}"));
    let daemon = site.start();
    daemon.show("gate", "1", picture(0, 0));
    daemon.stop();
    let written = files_in(&site.path("log"));

    site.configure(&format!(
        "events: {{ dir: elsewhere, retention: 100ms }}\n{GATE}"
    ));
    let daemon = site.start();
    daemon.show("gate", "2", picture(1, 0));
    wait_until("the events to go", || {
        site.query::<i64>("SELECT count(*) FROM events") == [0]
    });
    let last = daemon.status()["last_event"]
        .as_str()
        .unwrap()
        .parse::<u64>()
        .unwrap();
    daemon.stop();

    site.configure(&format!("events: {{ dir: log, retention: 1h }}\n{GATE}"));
    assert!(files_in(&site.path("log")) == written);
    let daemon = site.start();
    daemon.wait_for_trouble("notices", "missed events");
    daemon.show("gate", "3", picture(2, 0));
    assert_eq!(daemon.status()["followers"][0]["missed"], last - 2);
    daemon.stop();
    assert_eq!(id_of(&read_log(&site.path("log"))[0]), last + 1);
}

#[test]
fn events_leave_the_store_and_the_log_by_age() {
    let site = Site::new(&format!(
        "events: {{ retention: 1s }}\ngallery: {{ retention: 100ms }}\n{GATE}"
    ));
    let daemon = site.start();
    let identity = daemon.show("gate", "1", picture(0, 0));
    wait_until("the history to go", || {
        daemon.get(&format!("/v1/identities/{identity}")).status == 404
    });
    wait_until("the log to empty", || {
        files_in(&site.path("state/events")).is_empty()
    });
    daemon.stop();

    site.configure(GATE);
    let daemon = site.start();
    daemon.show("gate", "2", picture(0, 0));
    assert_eq!(
        id_of(&site.wait_for_events("identity.created", 1)[0]),
        6,
        "ids carry on"
    );
}

#[test]
fn segments_are_bounded_in_all_and_long_enough_for_shippers() {
    let site = Site::new(&format!("events: {{ max_bytes: 8KB }}\n{GATE}"));
    let daemon = site.start();
    (0..40).for_each(|track| drop(daemon.show("gate", &track.to_string(), picture(track, 0))));
    wait_until("the store to shrink", || {
        site.query::<i64>("SELECT sum(length(line)) FROM events")[0] < 9000
    });
    daemon.stop();

    let segments = Vec::from_iter(files_in(&site.path("state/events")));
    assert!(
        segments.len() > 3 && segments.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() <= 8000
    );
    for (place, (path, bytes)) in segments.iter().enumerate() {
        let first: serde_json::Value =
            serde_json::from_slice(bytes.split(|byte| *byte == b'\n').next().unwrap()).unwrap();
        assert_eq!(path.file_stem().unwrap(), first["id"].as_str().unwrap());
        assert!(bytes.len() >= 1024 || place + 1 == segments.len());
    }
    assert!(
        site.events()
            .windows(2)
            .all(|pair| id_of(&pair[1]) == id_of(&pair[0]) + 1)
    );
}

#[test]
fn an_events_folder_belongs_to_one_store() {
    let site = Site::new(&format!("state_dir: other\n{GATE}"));
    site.start().stop();
    site.configure(GATE);
    let daemon = site.start();
    daemon.show("gate", "1", picture(0, 0));
    daemon.stop();
    site.configure(&format!(
        "state_dir: other\nevents: {{ dir: state/events }}\n{GATE}"
    ));
    for command in ["run", "check"] {
        assert!(complaint_of(site.run(&[command]), 1).contains("belongs to another store"));
    }
}

#[test]
fn the_state_is_private_and_the_log_is_for_the_group() {
    let site = Site::new(&format!("events: {{ dir: log }}\n{GATE}"));
    let daemon = site.start();
    daemon.show("gate", "1", picture(0, 0));
    wait_until("a segment", || !read_log(&site.path("log")).is_empty());
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    for (dir, folder_mode, file_mode) in [("state", 0o700, 0o600), ("log", 0o750, 0o640)] {
        assert_eq!(mode(&site.path(dir)), folder_mode);
        assert!(
            files_in(&site.path(dir))
                .keys()
                .all(|file| mode(file) == file_mode)
        );
    }
}
