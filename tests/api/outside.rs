//! Checks that need other programs: promtool, and a browser.

use std::fs::File;
use std::process::Command;

use crate::harness::printed;
use crate::harness::{BINARY, Site, picture};
use crate::repository;

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics_and_the_alerts() {
    let site = Site::new(r#"cameras: [{id: 'a "b" \ {c}'}, {id: gate}]"#);
    let daemon = site.start();
    daemon
        .upload(
            r#"a "b" \ {c}"#,
            &format!("time={}", crate::harness::now_millis()),
            picture(0, 0),
        )
        .ok();
    daemon.upload("gate", "", b"text");
    daemon.upload("attic", "", b"text");
    site.write("metrics", daemon.metrics());
    let page = File::open(site.path("metrics")).unwrap();
    printed(
        Command::new("promtool")
            .args(["check", "metrics"])
            .stdin(page)
            .output()
            .unwrap(),
    );
    let rules = repository("examples/alerts.yaml");
    printed(
        Command::new("promtool")
            .args(["check", "rules"])
            .arg(rules)
            .output()
            .unwrap(),
    );
}

#[test]
#[ignore = "needs chromium, firefox-esr, node, `npm ci` in tests/console, and what the video tests need"]
fn the_console_works_in_chromium_and_firefox() {
    for browser in ["chromium", "firefox-esr"] {
        let output = Command::new("node")
            .arg(repository("tests/console/console.test.js"))
            .env("REIDD", BINARY)
            .env("REIDD_BROWSER", browser)
            .output()
            .unwrap();
        let said = [output.stdout, output.stderr].concat();
        let said = String::from_utf8_lossy(&said);
        assert!(output.status.success(), "in {browser}: {said}");
    }
}
