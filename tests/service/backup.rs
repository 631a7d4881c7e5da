//! `backup` and `restore`.

use std::os::unix::fs::PermissionsExt;

use crate::harness::{Site, complaint_of, json_of, picture, reidd};
use crate::probes::{GATE, files_in};

#[test]
fn a_backup_of_a_running_daemon_restores_under_a_new_store_id() {
    let site = Site::new(GATE);
    let daemon = site.start();
    let identity = daemon.show("gate", "1", picture(0, 0));
    let old = daemon.status()["store"].clone();
    json_of(site.run(&["backup", "local.db", "--json"]));
    json_of(
        reidd()
            .arg("backup")
            .arg(site.path("remote.db"))
            .args(["--json", "--url", &daemon.url])
            .output()
            .unwrap(),
    );
    assert!(complaint_of(site.run(&["backup", "local.db"]), 2).contains("exists"));
    daemon.show("gate", "lost", picture(1, 0));
    assert!(
        complaint_of(site.run(&["restore", "local.db"]), 1)
            .contains("another reidd is using the state")
    );
    drop(daemon);

    for backup in ["local.db", "remote.db"] {
        assert_eq!(
            site.path(backup).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
        let restored = json_of(site.run(&["restore", backup, "--json"]));
        assert_ne!(restored["store"], old);
        assert!(
            restored["set_aside"]
                .as_array()
                .unwrap()
                .iter()
                .all(|dir| !files_in(dir.as_str().unwrap().as_ref()).is_empty())
        );
        let daemon = site.start();
        assert_eq!(
            daemon.get(&format!("/v1/identities/{identity}")).ok()["state"],
            "live"
        );
        assert_eq!(
            daemon
                .upload("gate", "track=2&end=true", picture(2, 0))
                .ok()["track_key"],
            "2"
        );
        daemon.stop();
        let stores = site.events().into_iter().map(|event| {
            event["source"]
                .as_str()
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap()
                .to_owned()
        });
        let expected =
            [&old, &old, &restored["store"], &restored["store"]].map(|id| id.as_str().unwrap());
        assert_eq!(Vec::from_iter(stores.take(4)), expected);
    }
}

#[test]
fn a_damaged_backup_replaces_nothing() {
    let site = Site::new(GATE);
    assert!(complaint_of(site.run(&["backup", "none.db"]), 1).contains("there is no store"));
    site.start().stop();
    json_of(site.run(&["backup", "whole.db", "--json"]));
    let whole = std::fs::read(site.path("whole.db")).unwrap();
    site.write("half.db", &whole[..whole.len() / 2]);
    let before = files_in(&site.path("state"));
    for damaged in ["half.db", "reidd.yaml"] {
        assert!(complaint_of(site.run(&["restore", damaged]), 1).contains("is damaged"));
    }
    assert!(files_in(&site.path("state")) == before);
}
