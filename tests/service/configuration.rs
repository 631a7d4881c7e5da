//! `check`, and the configurations that ship.

use std::fs;
use std::path::Path;

use crate::harness::{Site, complaint_of, json_of, picture};
use crate::probes::{GATE, files_in};

#[test]
fn the_shipped_examples_are_valid() {
    let examples = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("config"));
    assert!(examples.len() >= 2);
    for (path, text) in examples {
        let site = Site::new("");
        site.write(
            "reidd.yaml",
            String::from_utf8(text)
                .unwrap()
                .replace(" /var/", " var/")
                .replace(" /srv/", " srv/"),
        );
        for folder in ["srv/crops/lobby", "srv/crops/warehouse"] {
            fs::create_dir_all(site.path(folder)).unwrap();
        }
        assert!(
            json_of(site.run(&["check", "--json"]))["cameras"].as_u64() > Some(0),
            "{path:?}"
        );
    }
}

#[test]
fn a_bad_configuration_exits_with_78_and_names_the_key() {
    for (yaml, complaint, commands) in [
        (
            "cameras: [{ id: a, foldr: x }]",
            "reidd.yaml: cameras[0].foldr: unknown key: did you mean `folder`?",
            &["check", "run"][..],
        ),
        (
            "cameras: [id: a]\nmodel: reidd.yaml",
            "reidd.yaml: model: cannot use",
            &["check", "run"],
        ),
        (
            "cameras: [id: a]\nstate_dir: reidd.yaml/x",
            "reidd.yaml is not a folder",
            &["check", "run"],
        ),
        (
            "cameras: [{ id: a, folder: { path: none } }]",
            "cameras[0].folder: cannot read",
            &["check"],
        ),
    ] {
        for command in commands {
            let said = complaint_of(Site::new(yaml).run(&[command]), 78);
            assert!(said.contains(complaint), "{said}");
        }
    }
    let site = Site::new(GATE);
    fs::remove_file(site.path("reidd.yaml")).unwrap();
    assert!(complaint_of(site.run(&["run"]), 78).contains("cannot read the configuration"));
}

#[test]
fn check_changes_nothing() {
    let site = Site::new(GATE);
    assert!(json_of(site.run(&["check", "--json"]))["store"].is_null());
    assert!(!site.path("state").exists());
    let daemon = site.start();
    daemon.show("gate", "1", picture(0, 0));
    assert_eq!(
        json_of(site.run(&["check", "--json"]))["store"],
        daemon.status()["store"]
    );
    daemon.stop();
    let before = files_in(&site.path(""));
    json_of(site.run(&["check", "--json"]));
    assert!(files_in(&site.path("")) == before);
}
