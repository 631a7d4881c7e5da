//! Faults that take root or another program to bring about. Each is confined to the daemon under
//! test: its own mount namespace, its own idea of the time, or its own user.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::faults::{UPLOADS_AND_SPOOL, ride_out_a_full_disk};
use crate::harness::{
    BINARY, Daemon, Site, complaint_of, now_millis, of_type, picture, read_log, wait_until,
};
use crate::probes::{GATE, files_in};

const DAEMON_USER: u32 = 60_001;
const OTHER_USER: u32 = 60_002;

/// Starts the daemon with a small file system of its own at `folder`.
fn start_with_disk(site: &Site, folder: &str) -> (Daemon, std::path::PathBuf) {
    fs::create_dir_all(site.path("in")).unwrap();
    fs::create_dir(site.path(folder)).unwrap();
    let script =
        format!("mount -t tmpfs -o size=32m tmpfs {folder} && exec \"$0\" run --config reidd.yaml");
    let daemon = Daemon::start(
        Command::new("unshare")
            .args(["--mount", "sh", "-c", &script, BINARY])
            .current_dir(site.path("")),
    );
    let disk = format!("/proc/{}/root{}", daemon.pid(), site.path(folder).display());
    (daemon, disk.into())
}

#[test]
#[ignore = "needs root, to mount a small file system"]
fn a_full_disk_loses_nothing() {
    let site = Site::new(UPLOADS_AND_SPOOL);
    let (daemon, disk) = start_with_disk(&site, "state");
    let filler = disk.join("filler");
    let fill = || {
        let filled = io::copy(
            &mut io::Read::take(io::repeat(1), 64 << 20),
            &mut File::create(&filler).unwrap(),
        );
        assert_eq!(filled.unwrap_err().kind(), io::ErrorKind::StorageFull);
    };
    ride_out_a_full_disk(&site, &daemon, "is full", fill, || {
        fs::remove_file(&filler).unwrap()
    });
    wait_until("the log to catch up", || {
        daemon.status()["followers"][0]["lag"] == 0
    });
    crate::probes::assert_no_gap(&read_log(&disk.join("events")));
}

#[test]
#[ignore = "needs root, to mount a small file system"]
fn files_move_to_another_file_system() {
    let site = Site::new("cameras: [{ id: a, folder: { path: in, after: move, move_to: done } }]");
    let (_daemon, disk) = start_with_disk(&site, "done");
    site.write("in/7/a.jpg", picture(0, 0));
    wait_until("the file to go", || files_in(&site.path("in")).is_empty());
    assert_eq!(
        Vec::from_iter(files_in(&disk)),
        [(disk.join("7/a.jpg"), picture(0, 0).to_vec())]
    );
}

#[test]
#[ignore = "needs libfaketime (Debian: libfaketime)"]
fn a_clock_that_steps_either_way_expires_no_one_and_stops_no_deadline() {
    let library = format!(
        "/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1",
        std::env::consts::ARCH
    );
    assert!(fs::exists(&library).unwrap(), "install libfaketime");
    let site = Site::new(&format!("matching: {{ track_gap: 500ms }}\n{GATE}"));
    site.write("offset", "+0");
    let offset = site.path("offset");
    let daemon = Daemon::start(site.command(&["run"]).env("LD_PRELOAD", library).envs([
        ("FAKETIME_TIMESTAMP_FILE", offset.to_str().unwrap()),
        ("FAKETIME_NO_CACHE", "1"),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
    ]));
    daemon.show("gate", "first", picture(0, 0));
    for (ended, days, way) in [(2, 10, "forward"), (3, -10, "back")] {
        site.write("next", format!("{days:+}d"));
        fs::rename(site.path("next"), site.path("offset")).unwrap();
        daemon.wait_for_trouble("notices", &format!("the host clock stepped {way}"));
        let time = now_millis() + days * 86_400_000;
        daemon
            .upload("gate", &format!("track={way}&time={time}"), picture(0, 1))
            .ok();
        let track = site.wait_for_events("track.ended", ended).pop().unwrap();
        let dated: jiff::Timestamp = track["time"].as_str().unwrap().parse().unwrap();
        assert_eq!(dated.as_millisecond(), time, "events follow the host clock");
    }
    daemon.stop();
    let events = site.assert_log_equals_store();
    assert!(of_type(&events, "identity.expired").is_empty());
}

/// A site that belongs to an ordinary user, and a command that runs reidd as that user.
fn unprivileged(yaml: &str) -> (Site, impl Fn(&str) -> Command + use<>) {
    let site = Site::new(yaml);
    fs::set_permissions(site.path(""), Permissions::from_mode(0o755)).unwrap();
    chown(site.path(""), Some(DAEMON_USER), Some(DAEMON_USER)).expect("run this as root");
    // The build folder may be closed to that user.
    assert!(
        Command::new("cp")
            .arg(BINARY)
            .arg(site.path("reidd"))
            .status()
            .unwrap()
            .success()
    );
    let dir = site.path("");
    let command = move |name: &str| {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            "umask 077 && exec ./reidd $0 --config reidd.yaml",
            name,
        ]);
        command.current_dir(&dir).uid(DAEMON_USER).gid(DAEMON_USER);
        command
    };
    (site, command)
}

#[test]
#[ignore = "needs root, to act as other users"]
fn a_member_of_the_group_reads_the_log_but_not_the_state() {
    let (site, command) = unprivileged(&format!("events: {{ dir: log }}\n{GATE}"));
    let daemon = Daemon::start(&mut command("run"));
    daemon.show("gate", "1", picture(0, 0));
    fs::set_permissions(site.path("log"), Permissions::from_mode(0o550)).unwrap();
    daemon.wait_for_trouble("faults", "cannot write the event log");
    fs::set_permissions(site.path("log"), Permissions::from_mode(0o750)).unwrap();
    daemon.wait_until_ready();
    daemon.stop();

    let can_read = |files: &str, group| {
        let mut cat = Command::new("sh");
        cat.args(["-c", &format!("cat {files}")])
            .current_dir(site.path(""))
            .uid(OTHER_USER)
            .gid(group);
        cat.output().unwrap().status.success()
    };
    assert!(can_read("log/*.jsonl", DAEMON_USER));
    assert!(!can_read("log/*.jsonl", OTHER_USER));
    assert!(!can_read("state/reidd.db", DAEMON_USER));
}

#[test]
#[ignore = "needs root, to act as another user"]
fn denied_access_to_a_folder_names_the_drop_in_and_clears_once_granted() {
    let (site, command) = unprivileged("cameras: [{ id: a, folder: { path: in, after: delete } }]");
    site.write("in/a.jpg", picture(0, 0));
    let said = complaint_of(command("check").output().unwrap(), 78);
    assert!(
        said.contains("ReadWritePaths=") && said.contains("SupplementaryGroups="),
        "{said}"
    );

    let daemon = Daemon::start(&mut command("run"));
    daemon.wait_for_trouble("faults", "ReadWritePaths=");
    chown(site.path("in"), Some(DAEMON_USER), None).unwrap();
    daemon.wait_until_ready();
    assert!(files_in(&site.path("in")).is_empty());
    assert_eq!(daemon.camera("a")["accepted"], 1);
}
