//! Pictures that need much memory, and a daemon that has too little.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use image::{ImageFormat, Rgb, RgbImage};
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::faults::UPLOADS_AND_SPOOL;
use crate::harness::{BINARY, Daemon, Site, complaint_of, picture, wait_until};
use crate::probes::files_in;

/// A progressive 4:4:4 JPEG of 40 megapixels and 8 MB. Its one scan gives each block a level, which
/// steps once, and comments make up the size.
fn huge_jpeg() -> Vec<u8> {
    let (width, height) = (5000_u16, 8000_u16);
    let segment = |marker: u8, body: &[u8]| {
        [
            &[0xFF, marker][..],
            &(body.len() as u16 + 2).to_be_bytes(),
            body,
        ]
        .concat()
    };
    let components = [3, 1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0];
    let frame = [
        &[8][..],
        &height.to_be_bytes(),
        &width.to_be_bytes(),
        &components,
    ]
    .concat();
    // The code 0 is for no change, and 10 for one of five bits.
    let codes = [&[0, 1, 1][..], &[0; 14], &[0, 5]].concat();
    let mut levels = vec![0; usize::from(width / 8) * usize::from(height / 8) * 3 / 8];
    levels.insert(levels.len() / 2, 0b1011_1110);
    [
        vec![0xFF, 0xD8],
        segment(0xFE, &[b' '; 65_000]).repeat(120),
        segment(0xDB, &[&[0][..], &[8; 64]].concat()),
        segment(0xC2, &frame),
        segment(0xC4, &codes),
        segment(0xDA, &[3, 1, 0, 2, 0, 3, 0, 0, 0, 0]),
        levels,
        vec![0xFF, 0xD9],
    ]
    .concat()
}

#[test]
#[allow(clippy::print_stderr)]
fn thirty_two_of_the_largest_pictures_stay_under_500_mb_with_as_many_workers() {
    let site = Site::new(&format!("workers: 32\n{UPLOADS_AND_SPOOL}"));
    let jpeg = huge_jpeg();
    for number in 0..32 {
        site.write(&format!("in/{number}.jpg"), &jpeg);
    }
    let daemon = site.start();
    for count in 1..=32 {
        wait_until("another picture", || {
            daemon.camera("gate")["accepted"].as_u64() >= Some(count)
        });
    }
    let peak = daemon.memory("VmHWM") * 1024;
    eprintln!("the peak was {} MB", peak / 1_000_000);
    assert!(peak < 500_000_000, "{peak} bytes");
}

#[test]
fn a_passing_shortage_of_memory_costs_no_picture() {
    let site = Site::new(UPLOADS_AND_SPOOL);
    fs::create_dir(site.path("in")).unwrap();
    let mut png = std::io::Cursor::new(Vec::new());
    RgbImage::from_fn(5000, 8000, |_, y| Rgb([(y / 32) as u8, 0, 0]))
        .write_to(&mut png, ImageFormat::Png)
        .unwrap();
    let pictures = [huge_jpeg(), png.into_inner()];
    let daemon = site.start();
    daemon.show("gate", "small", picture(0, 0));
    let limit = |current| {
        let limit = Rlimit {
            current,
            maximum: None,
        };
        prlimit(Pid::from_raw(daemon.pid() as i32), Resource::Data, limit).unwrap();
    };
    limit(Some(daemon.memory("VmData") * 1024 + 100_000_000));
    for (number, picture) in pictures.iter().enumerate() {
        let reply = daemon.upload("gate", "track=up", picture);
        assert_eq!(
            (reply.status, &reply.body["reason"]),
            (503, &"out_of_memory".into())
        );
        site.write(&format!("in/{number}.jpg"), picture);
    }
    wait_until("the files to be tried", || {
        daemon.camera("gate")["refused"]["out_of_memory"].as_u64() >= Some(4)
    });
    assert_eq!(files_in(&site.path("in")).len(), 2);
    limit(None);
    daemon.wait_for_accepted("gate", 3);
    assert_eq!(
        daemon.camera("gate")["refused"].as_object().unwrap().len(),
        1
    );
}

#[test]
fn a_manifest_that_would_not_fit_in_a_gigabyte_is_refused_and_a_small_one_is_not() {
    let site = Site::new("");
    site.write("a.jpg", picture(0, 0));
    let replay = |rows: usize, limit: &str| {
        let body = "a.jpg,gate,1714983265,1,ann\n".repeat(rows);
        site.write(
            "manifest.csv",
            format!("path,camera,time,track,person\n{body}"),
        );
        let script = format!(
            "ulimit {limit} 1000000 && exec \"$0\" replay manifest.csv --workers 1 --out out"
        );
        let mut command = Command::new("sh");
        command
            .args(["-c", &script, BINARY])
            .current_dir(site.path(""));
        command.output().unwrap()
    };
    for limit in ["-v", "-d"] {
        let complaint = complaint_of(replay(3_000_000, limit), 1);
        assert!(
            complaint.contains("manifest.csv: it needs about 2"),
            "{complaint}"
        );
        assert!(replay(3, limit).status.success());
    }
}

#[cfg(debug_assertions)]
#[test]
fn a_file_that_kills_the_daemon_is_set_aside_and_not_deleted() {
    let site = Site::new(UPLOADS_AND_SPOOL);
    site.write("in/fatal.jpg", "misbehave: die");
    let command = || {
        let mut command = site.command(&["run"]);
        command.env("REIDD_TEST_FAULTS", "1");
        command
    };
    for _ in 0..3 {
        assert_eq!(Daemon::spawn(&mut command()).wait().code(), None);
    }
    for number in 0..2 {
        site.write(&format!("in/{number}.jpg"), picture(number, 0));
        let daemon = Daemon::start(&mut command());
        daemon.wait_for_refused("gate", "set_aside", 1);
        daemon.wait_for_trouble("notices", "fatal.jpg");
        daemon.wait_for_accepted("gate", 1);
        daemon.stop();
        let left = Vec::from_iter(files_in(&site.path("in")).into_keys());
        assert_eq!(left, [site.path("in/fatal.jpg")]);
    }
}
