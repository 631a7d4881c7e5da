//! What the daemon tells of its own accuracy.

use reqwest::Method;
use serde_json::json;

use crate::harness::{Daemon, Site, json_of, now_millis, picture, reidd, simulate, wait_until};

#[test]
fn a_frozen_camera_is_named_everywhere_and_the_daemon_stays_ready() {
    let site = Site::new("cameras: [id: lobby, id: gate]");
    let daemon = site.start();
    for second in 0..40 {
        let time = now_millis() - 1000 * (60 - second);
        daemon
            .upload("gate", &format!("track=1&time={time}"), picture(0, 0))
            .ok();
    }
    let cameras = &daemon.get("/v1/quality").ok()["cameras"];
    assert!(cameras[0]["notice"].is_null());
    assert_eq!(cameras[1]["notice"]["cause"], "frozen_picture");
    let status = daemon.status();
    assert_eq!(
        (&status["ready"], &status["notices"][0]["component"]),
        (&true.into(), &"camera gate".into())
    );
    let metrics = daemon.request(Method::GET, "/metrics").send().unwrap();
    let series = r#"reidd_camera_notice{camera="gate",cause="frozen_picture"} 1"#;
    assert!(metrics.text().unwrap().contains(series));
    daemon.wait_for_log("likely frozen");

    daemon.stop();
    let daemon = site.start();
    let cause = || daemon.get("/v1/quality").ok()["cameras"][1]["notice"]["cause"].take();
    assert_eq!(cause(), "frozen_picture");
    daemon.upload("gate", "track=1", picture(0, 0)).ok();
    assert_eq!(cause(), "frozen_picture");
    daemon.upload("gate", "track=1", picture(0, 1)).ok();
    assert!(cause().is_null());
}

#[test]
fn a_camera_whose_crops_are_refused_stays_so_through_a_stop_and_a_crash() {
    let site = Site::new("cameras: [id: gate]");
    let daemon = site.start();
    let refuse = |daemon: &Daemon| {
        assert_eq!(daemon.upload("gate", "ref=private", b"text").status, 415);
    };
    daemon.show("gate", "1", picture(0, 0));
    (0..3).for_each(|_| refuse(&daemon));
    daemon.stop();

    let daemon = site.start();
    let camera = daemon.camera("gate");
    assert_eq!(camera["latest"], json!([true, false, false, false]));
    assert_eq!(
        camera["last_refusal"],
        "not_an_image, before reidd last started"
    );
    let saved = || site.query::<String>("SELECT value FROM positions WHERE name = 'refusals gate'");
    let before = saved();
    refuse(&daemon);
    wait_until("the refusal to be saved", || saved() != before);
    drop(daemon);

    let daemon = site.start();
    assert_eq!(
        daemon.camera("gate")["latest"],
        json!([true, false, false, false, false])
    );
    for number in 0..10 {
        daemon.upload("gate", "track=2", picture(0, number)).ok();
    }
    daemon.stop();
    assert!(site.start().camera("gate")["last_refusal"].is_null());
}

#[test]
fn uniforms_are_expected_to_be_linked_worse_than_everyday_clothes() {
    let errors = |scenario: &str| {
        let site = Site::new("");
        simulate(&site.path("site"), &["--scenario", scenario]);
        let mut command = reidd();
        command.args(["replay", "site/manifest.csv", "--out", "out", "--json"]);
        let report = json_of(command.current_dir(site.path("")).output().unwrap());
        let figures = &report["quality"]["site"];
        assert_eq!(figures["tracks"], report["tracks"]);
        figures["wrong_links"].as_f64().unwrap() + figures["missed_links"].as_f64().unwrap()
    };
    assert!(errors("uniforms") > 2.0 * errors("entrance"));
}
