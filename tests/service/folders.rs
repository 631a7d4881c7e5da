//! Folder feeds.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::harness::{Site, now_millis, picture, wait_until};
use crate::probes::{files_in, first_decisions};

fn site_with(folder: &str) -> Site {
    let site = Site::new(&format!(
        "matching: {{ track_gap: 1s }}\ncameras: [{{ id: a, folder: {{ path: in, {folder} }} }}]"
    ));
    fs::create_dir(site.path("in")).unwrap();
    site
}

fn set_age(site: &Site, path: &str, age: Duration) {
    File::open(site.path(path))
        .unwrap()
        .set_modified(SystemTime::now() - age)
        .unwrap();
}

/// Each example in the manual is a block of configuration, then a block of the paths that it
/// reads, each with its camera and track.
#[test]
fn the_examples_in_the_manual_read_what_their_producers_write() {
    let page = include_str!("../../docs/how-to/folders.md");
    let blocks: Vec<&str> = page.split("```").skip(1).step_by(2).collect();
    let examples = blocks.windows(2).filter_map(|pair| {
        pair[0]
            .strip_prefix("yaml")
            .zip(pair[1].strip_prefix("text"))
    });
    let mut count = 0;
    for (yaml, listing) in examples {
        let site = Site::new(&format!(
            "matching: {{ track_gap: 200ms }}\n{}",
            yaml.replace("/srv/", "")
        ));
        let rows: Vec<Vec<&str>> = listing
            .trim()
            .lines()
            .skip(1)
            .map(|row| row.split_whitespace().collect())
            .collect();
        for (place, row) in rows.iter().enumerate() {
            let path = row[0].replace("/srv/", "");
            site.write(&path, picture(place, 0));
            set_age(&site, &path, Duration::from_secs(100 - 10 * place as u64));
        }
        let _daemon = site.start();
        let read = Vec::from_iter(rows.iter().filter(|row| row[1] != "none"));
        site.wait_for_events("track.ended", read.len());
        let events = site.events();
        assert_eq!(first_decisions(&events).len(), read.len(), "{yaml}");
        for row in read {
            let is_from_row =
                |event: &&Value| row[0].ends_with(event["data"]["crop"]["path"].as_str().unwrap());
            let data = &first_decisions(&events)
                .into_iter()
                .find(is_from_row)
                .expect(row[0])["data"];
            assert_eq!(data["camera"], row[1]);
            assert!(
                data["track"]
                    .as_str()
                    .unwrap()
                    .starts_with(&row[2].replace("none", "auto-")),
                "{data}"
            );
        }
        count += 1;
    }
    assert_eq!(count, 4);
}

#[test]
fn a_backlog_is_read_across_cameras_in_capture_order_with_time_following_it() {
    let folder = |id| {
        format!(
            "{{ id: {id}, folder: {{ path: {id}, pattern: '{{track}}_{{time}}.jpg', start: backlog }} }}"
        )
    };
    let site = Site::new(&format!("cameras: [{}, {}]", folder("a"), folder("b")));
    let start = now_millis() - 10 * 3_600_000;
    for number in 0..6 {
        let camera = ["b", "a"][number % 2];
        site.write(
            &format!(
                "{camera}/{}_{}.jpg",
                9 - number,
                start + number as i64 * 3_600_000
            ),
            picture(0, 0),
        );
    }
    let _daemon = site.start();
    site.wait_for_events("identity.expired", 6);
    let events = site.events();
    let kinds = Vec::from_iter(events.iter().map(|event| event["type"].as_str().unwrap()));
    assert_eq!(
        kinds,
        [
            "reidd.identity.created",
            "reidd.track.ended",
            "reidd.visit.started",
            "reidd.visit.ended",
            "reidd.identity.expired"
        ]
        .repeat(6)
    );
    let tracks = Vec::from_iter(
        first_decisions(&events)
            .iter()
            .map(|event| &event["data"]["track"]),
    );
    assert_eq!(tracks, ["9", "8", "7", "6", "5", "4"]);
}

#[test]
fn old_files_are_skipped_and_counted_once() {
    let site = site_with("after: delete, rescan: 50ms");
    for (name, minutes) in [("in/old.jpg", 31), ("in/recent.jpg", 29)] {
        site.write(name, picture(0, 0));
        set_age(&site, name, Duration::from_secs(60 * minutes));
    }
    let daemon = site.start();
    daemon.wait_for_accepted("a", 1);
    site.write("late.jpg", picture(0, 1));
    set_age(&site, "late.jpg", Duration::from_secs(3600));
    fs::rename(site.path("late.jpg"), site.path("in/late.jpg")).unwrap();
    daemon.wait_for_refused("a", "too_late", 1);
    daemon.wait_for_refused("a", "before_horizon", 1);
    daemon.stop();
    assert_eq!(
        Vec::from_iter(files_in(&site.path("in")).into_keys()),
        [site.path("in/old.jpg")]
    );
    assert_eq!(site.start().camera("a")["refused"], serde_json::json!({}));
}

#[test]
fn files_that_arrive_while_it_is_stopped_are_read_however_long_that_is() {
    let site =
        Site::new("gallery: { retention: 500ms }\ncameras: [{ id: a, folder: { path: in } }]");
    fs::create_dir(site.path("in")).unwrap();
    site.start().stop();
    site.write("in/a.jpg", picture(0, 0));
    let written = now_millis();
    wait_until("retention to pass", || now_millis() > written + 1000);
    site.start().wait_for_accepted("a", 1);
}

#[test]
fn a_kept_file_is_read_once_and_its_mark_goes_with_the_horizon() {
    let yaml = |retention| {
        format!(
            "gallery: {{ retention: {retention} }}\ncameras: [{{ id: a, folder: {{ path: in, rescan: 20ms }} }}]"
        )
    };
    let site = Site::new(&yaml("30m"));
    site.write("in/x/one.png", picture(0, 0));
    for ignored in ["in/.two.jpg", "in/two.jpg.part", "in/notes.txt"] {
        site.write(ignored, picture(0, 1));
    }
    site.start().wait_for_accepted("a", 1);

    set_age(&site, "in/x/one.png", Duration::from_secs(5));
    site.write("in/three.JPG", picture(0, 2));
    let daemon = site.start();
    daemon.wait_for_accepted("a", 1);
    site.configure(&yaml("100ms"));
    assert!(daemon.reload());
    wait_until("the marks to go", || {
        site.query::<i64>("SELECT count(*) FROM files") == [0]
    });
    daemon.stop();

    site.configure(&yaml("30m"));
    site.write("in/four.jpg", picture(0, 3));
    let daemon = site.start();
    daemon.wait_for_accepted("a", 1);
    assert_eq!(daemon.camera("a")["refused"], serde_json::json!({}));
}

#[test]
fn refused_files_are_counted_and_moved_like_the_rest() {
    let site =
        site_with("pattern: '{track}/{time:%Y%m%d%H%M%S}.jpg', after: move, move_to: in/done");
    let daemon = site.start();
    let name = format!(
        "{}.jpg",
        jiff::Timestamp::now()
            .to_zoned_datetime(jiff::tz::TimeZone::system())
            .strftime("%Y%m%d%H%M%S")
    );
    site.write(&format!("in/good/{name}"), picture(0, 0));
    site.write(&format!("in/text/{name}"), "no picture");
    site.write("in/date/20241399000000.jpg", picture(0, 0));
    site.write("in/stray.jpg", picture(0, 0));
    site.write(&format!("in/huge/{name}"), vec![0; (16 << 20) + 1]);
    for reason in ["not_an_image", "bad_name", "unmatched", "too_many_bytes"] {
        daemon.wait_for_refused("a", reason, 1);
    }
    wait_until("the files to move", || {
        files_in(&site.path("in/done")).len() == 4
    });
    assert!(daemon.log().contains("limit of 16 MiB"));

    site.write(&format!("in/good/{name}"), picture(0, 1));
    daemon.wait_for_accepted("a", 2);
    wait_until("both to be kept", || {
        files_in(&site.path("in/done/good")).len() == 2
    });
    assert!(site.path("in/stray.jpg").exists());
}

#[test]
fn a_half_written_file_is_waited_for() {
    let site = site_with("after: delete");
    let daemon = site.start();
    let (first, second) = picture(0, 0).split_at(picture(0, 0).len() / 2);
    let mut file = File::create(site.path("in/a.jpg")).unwrap();
    file.write_all(first).unwrap();
    daemon.wait_for_trouble("notices", "half-written file");
    file.write_all(second).unwrap();
    drop(file);
    daemon.wait_for_accepted("a", 1);
    assert_eq!(daemon.camera("a")["refused"], serde_json::json!({}));
}

#[test]
fn a_file_that_was_half_written_before_the_start_is_waited_for_longer_than_a_closed_one() {
    let site = site_with("after: delete");
    let (first, second) = picture(0, 0).split_at(picture(0, 0).len() / 2);
    let mut file = File::create(site.path("in/open.jpg")).unwrap();
    file.write_all(first).unwrap();
    let daemon = site.start();
    // Each closed file is given up after 5 s.
    for count in 1..=2 {
        site.write("in/closed.jpg", first);
        wait_until("the closed file to go", || {
            !site.path("in/closed.jpg").exists()
        });
        daemon.wait_for_refused("a", "damaged", count);
    }
    file.write_all(second).unwrap();
    drop(file);
    daemon.wait_for_accepted("a", 1);
}

#[test]
fn a_reused_name_is_a_new_crop() {
    for after in ["keep", "delete"] {
        let site = site_with(&format!("after: {after}"));
        let daemon = site.start();
        for number in 1..=3 {
            site.write("in/latest.jpg", picture(number, 0));
            daemon.wait_for_accepted("a", number as u64);
            wait_until("the file to go", || {
                after == "keep" || !site.path("in/latest.jpg").exists()
            });
        }
        if after == "keep" {
            daemon.wait_for_trouble("notices", "a file name was reused");
        }
    }
}

#[test]
fn a_folder_that_vanishes_is_a_fault_until_it_returns() {
    let site = site_with("rescan: 1h");
    site.write("in/1.jpg", picture(0, 0));
    let daemon = site.start();
    daemon.wait_for_accepted("a", 1);
    fs::rename(site.path("in"), site.path("away")).unwrap();
    daemon.wait_for_trouble("faults", "create or mount the folder");

    site.write("away/2.jpg", picture(0, 1));
    fs::rename(site.path("away"), site.path("in")).unwrap();
    daemon.wait_until_ready();
    daemon.wait_for_accepted("a", 2);

    // Made again at once, a folder may get its old inode back, but its watch is gone.
    fs::remove_dir_all(site.path("in")).unwrap();
    site.write("in/3.jpg", picture(0, 2));
    daemon.wait_for_accepted("a", 3);
    site.write("in/4.jpg", picture(0, 3));
    daemon.wait_for_accepted("a", 4);
}

#[test]
fn links_lead_nowhere() {
    let site = site_with("after: delete, rescan: 20ms");
    site.write("outside/private.jpg", picture(0, 0));
    symlink(site.path("outside"), site.path("in/before")).unwrap();
    let daemon = site.start();
    symlink(site.path("outside"), site.path("in/after")).unwrap();
    symlink(site.path("outside/private.jpg"), site.path("in/link.jpg")).unwrap();
    site.write("outside/later.jpg", picture(0, 1));
    site.write("in/real.jpg", picture(1, 0));
    site.wait_for_events("track.ended", 1);
    assert_eq!(daemon.camera("a")["accepted"], 1);
    daemon.stop();
    assert_eq!(files_in(&site.path("outside")).len(), 2);
}
