//! Posters, signs and mannequins are not visitors, and people who keep still are.

use std::fmt::Write;
use std::fs;

use serde_json::{Value, json};

use crate::harness::{Daemon, Site, json_of, now_millis, picture, reidd, wait_until};

/// A manifest of one camera.
struct Scene {
    site: Site,
    rows: String,
}

impl Scene {
    fn new() -> Self {
        let rows = "path;camera;time;track;position\n".to_owned();
        let site = Site::new("");
        Self { site, rows }
    }

    /// A crop of a person at each of some seconds. `place` gives the position at each.
    fn track(
        &mut self,
        (person, track): (usize, &str),
        seconds: impl IntoIterator<Item = i32>,
        place: impl Fn(i32) -> String,
    ) {
        let path = format!("{person}.jpg");
        self.site.write(&path, picture(person, 0));
        for second in seconds {
            let (time, place) = (1_714_982_400 + second, place(second));
            writeln!(self.rows, "{path};hall;{time};{track};{place}").unwrap();
        }
    }

    /// The identities in the visitors report, and the camera's notice of still objects.
    fn replay(&self) -> (Value, Option<Value>) {
        self.site.write("manifest.csv", &self.rows);
        let mut command = reidd();
        command.args(["replay", "manifest.csv", "--out", "out", "--json"]);
        let summary = json_of(command.current_dir(self.site.path("")).output().unwrap());
        let total = |name: &str| {
            let text = fs::read(self.site.path(&format!("out/reports/{name}.json"))).unwrap();
            serde_json::from_slice::<Value>(&text).unwrap()["total"]["identities"].take()
        };
        assert_eq!(total("visitors"), total("dwell"));
        (total("visitors"), notice_in(&summary["quality"]))
    }
}

fn notice_in(quality: &Value) -> Option<Value> {
    let mut notices = quality["cameras"][0]["notices"].as_array().unwrap().iter();
    notices
        .find(|notice| notice["cause"] == "still_object")
        .cloned()
}

fn walking(second: i32) -> String {
    format!("{},200,40,100", 100 + 30 * second.min(10))
}

/// A box that jitters, and whose lower half a passer-by hides now and then.
fn poster(second: i32) -> String {
    let height = if second % 7 == 3 { 50 } else { 100 };
    format!("{},50,40,{height}", 600 + second % 3)
}

#[test]
fn a_poster_is_not_counted_even_if_its_track_keeps_breaking() {
    let mut scene = Scene::new();
    scene.track((0, "walker"), 0..10, walking);
    for start in (0..120).step_by(10) {
        scene.track((1, &format!("poster-{start}")), start..start + 6, poster);
    }
    let (visitors, notice) = scene.replay();
    assert_eq!(visitors, 1);
    let notice = notice.unwrap();
    assert_eq!(notice["boxes"][0]["y"], 50);
    assert!(notice["mask"].is_null(), "the frame's size is not known");
}

#[test]
fn someone_who_walks_in_and_sits_for_an_hour_is_one_visitor() {
    let mut whole = Scene::new();
    whole.track((0, "1"), (0..10).chain((10..3600).step_by(20)), walking);
    assert_eq!(whole.replay(), (json!(1), None));

    let mut broken = Scene::new();
    broken.track((0, "1"), 0..12, walking);
    broken.track((0, "2"), (60..3600).step_by(20), walking);
    assert_eq!(broken.replay(), (json!(1), None));
}

#[test]
fn tracks_that_cannot_show_movement_are_counted() {
    for place in ["", "0,0,64,128"] {
        let mut scene = Scene::new();
        scene.track((0, "1"), 0..30, |_| place.to_owned());
        assert_eq!(scene.replay(), (json!(1), None), "{place}");
    }
    let mut snapshots = Scene::new();
    for second in [0, 20, 40] {
        snapshots.track((0, &second.to_string()), [second], poster);
    }
    assert_eq!(snapshots.replay(), (json!(1), None));
}

#[test]
fn an_open_track_is_left_out_through_a_restart_until_it_moves() {
    let site = Site::new("cameras: [id: hall]");
    let start = now_millis() - 20_000;
    let show = |daemon: &Daemon, second: i64, x: i32| {
        let time = start + 1000 * second;
        let query = format!("track=1&time={time}&position={x},50,40,100");
        daemon.upload("hall", &query, picture(0, 0)).ok();
    };
    let visitors = |daemon: &Daemon| daemon.get("/v1/reports/visitors").ok()["total"].take();
    let notice = |daemon: &Daemon| notice_in(&daemon.get("/v1/quality").ok());

    let daemon = site.start();
    (0..15).for_each(|second| show(&daemon, second, 600));
    assert_eq!(visitors(&daemon)["identities"], 0);
    daemon.stop();

    let daemon = site.start();
    assert!(notice(&daemon).is_some());
    assert_eq!(daemon.status()["notices"][0]["component"], "camera hall");
    show(&daemon, 15, 600);
    assert_eq!(visitors(&daemon)["identities"], 0);
    show(&daemon, 16, 560);
    assert_eq!(visitors(&daemon)["identities"], 1);
    wait_until("the notice to go", || notice(&daemon).is_none());
}

#[test]
fn an_expired_poster_is_not_added_to_the_totals() {
    let mut scene = Scene::new();
    scene.track((1, "poster"), 0..30, poster);
    // By then the poster has expired, and so has its notice.
    scene.track((0, "walker"), 7200..7210, |second| walking(second - 7200));
    assert_eq!(scene.replay(), (json!(1), None));
}
