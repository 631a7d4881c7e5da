//! `reidd replay --keep` and `reidd open`.

use std::fs;

use image::{RgbImage, imageops};
use reqwest::Method;
use serde_json::{Value, json};

use crate::files::{replay, run};
use crate::harness::video::{H264, PETS, ffmpeg};
use crate::harness::{Daemon, Reply, Site, complaint_of, json_of, picture, reidd, simulate};

fn open(site: &Site) -> Daemon {
    Daemon::start(
        reidd()
            .current_dir(site.path(""))
            .args(["open", "out", "--port", "0"]),
    )
}

fn identities(daemon: &Daemon) -> Vec<Value> {
    let page = daemon.get("/v1/identities?limit=1000").ok();
    page["identities"].as_array().unwrap().clone()
}

fn post(daemon: &Daemon, path: &str, body: &Value) -> Value {
    Reply::to(daemon.request(Method::POST, path).json(body))
        .unwrap()
        .ok()
}

#[test]
fn everyone_in_a_kept_replay_can_be_searched_and_corrected_however_long_ago_they_left() {
    let site = Site::new("");
    let mut manifest = "path,camera,time,track\n".to_owned();
    for hour in 0..4 {
        site.write(&format!("{hour}.jpg"), picture(hour % 2, 0));
        manifest += &format!("{hour}.jpg,gate,2020-01-01T0{hour}:00:00Z,{hour}\n");
    }
    site.write("manifest.csv", manifest);
    let plain = json_of(run(&site, "manifest.csv"));
    let assignments = fs::read(site.path("out/assignments.csv")).unwrap();
    let output = reidd()
        .current_dir(site.path(""))
        .args(["open", "out"])
        .output();
    assert!(complaint_of(output.unwrap(), 2).contains("--keep"));
    assert_eq!(
        json_of(run(&site, "manifest.csv --keep"))["events"],
        plain["events"]
    );
    assert_eq!(
        fs::read(site.path("out/assignments.csv")).unwrap(),
        assignments
    );

    assert!(complaint_of(run(&site, "manifest.csv"), 1).contains("may hold corrections"));

    let daemon = open(&site);
    let visitors =
        |daemon: &Daemon| daemon.get("/v1/reports/visitors").ok()["total"]["identities"].take();
    assert_eq!(
        (identities(&daemon).len(), visitors(&daemon)),
        (4, json!(4))
    );
    let search = daemon
        .request(Method::POST, "/v1/search")
        .body(picture(0, 0));
    let found = Reply::to(search).unwrap().ok();
    let best = [0, 1].map(|rank| &found["matches"][rank]["track"]);
    assert!(
        best.iter()
            .all(|track| track["track"] == "0" || track["track"] == "2"),
        "{found}"
    );
    let thumbnail = format!(
        "/v1/tracks/{}/thumbnail",
        best[0]["track_key"].as_str().unwrap()
    );
    assert_eq!(daemon.get(&thumbnail).status, 200);
    let merge = format!(
        "/v1/identities/{}/merge",
        best[0]["identity"].as_str().unwrap()
    );
    post(&daemon, &merge, &json!({ "from": best[1]["identity"] }));
    assert_eq!(daemon.upload("gate", "", picture(0, 0)).status, 409);
    daemon.stop();

    let daemon = open(&site);
    assert_eq!(
        (identities(&daemon).len(), visitors(&daemon)),
        (3, json!(3))
    );
    let forget = daemon.request(Method::DELETE, merge.trim_end_matches("/merge"));
    Reply::to(forget).unwrap().ok();
    assert_eq!(
        (daemon.get(&thumbnail).status, visitors(&daemon)),
        (404, json!(2))
    );
}

#[test]
fn a_sighting_that_is_moved_and_then_forgotten_leaves_the_visit_that_it_was_in() {
    let site = Site::new("");
    site.write("a.jpg", picture(0, 0));
    site.write(
        "manifest.csv",
        "path,camera,time,track\na.jpg,gate,1600000000,1\na.jpg,gate,1600000020,moved",
    );
    assert_eq!(json_of(run(&site, "manifest.csv --keep"))["identities"], 1);
    let daemon = open(&site);
    let visits = || daemon.get("/v1/visits").ok().to_string();
    assert!(visits().contains("moved"));
    let moved = post(&daemon, "/v1/tracks/2/move", &json!({ "identity": null }));
    let path = format!(
        "/v1/identities/{}",
        moved["identity"]["id"].as_str().unwrap()
    );
    Reply::to(daemon.request(Method::DELETE, &path))
        .unwrap()
        .ok();
    assert!(!visits().contains("moved"));
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_late_sighting_is_shown_where_it_was_in_a_file_that_starts_between_key_frames() {
    let site = Site::new("");
    // Three people walk in after 8 s of grey.
    let video = ffmpeg(
        &site,
        &format!("{PETS} -t 10 -vf tpad=start_duration=8:color=gray {H264} -f mpegts -"),
    );
    site.write("door.ts", [&video[..188 * 3], &video[188 * 20..]].concat());
    let (_, lines) = replay(&site, "YOLOX door.ts --fps 10 --keep");
    let own = lines.iter().find(|line| !line.is_on_the_sign()).unwrap();
    let daemon = open(&site);
    let clip = daemon.request(
        Method::GET,
        &format!("/v1/identities/{}/video?blur=false", own.identity),
    );
    site.write("clip.mp4", clip.send().unwrap().bytes().unwrap());
    let first = ffmpeg(
        &site,
        "-i clip.mp4 -frames:v 1 -f rawvideo -pix_fmt rgb24 -",
    );
    assert!(
        detail(&RgbImage::from_raw(768, 576, first).unwrap(), own.inside()) > 2.0,
        "it is grey"
    );
}

#[test]
fn a_whole_site_opens_with_the_identities_of_its_replay() {
    let site = Site::new("");
    simulate(&site.path("site"), &["--people", "30"]);
    let summary = json_of(run(&site, "site/manifest.csv --keep"));
    assert_eq!(summary["identities"], identities(&open(&site)).len());
}

/// The mean difference between neighbouring pixels in a box.
fn detail(frame: &RgbImage, [x, y, width, height]: [u32; 4]) -> f64 {
    let part = imageops::crop_imm(frame, x, y, width, height).to_image();
    let steps = part
        .iter()
        .zip(&part.as_raw()[3..])
        .map(|(a, b)| f64::from(a.abs_diff(*b)));
    steps.sum::<f64>() / part.len() as f64
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_journey_is_cut_from_the_original_files_with_everyone_else_blurred() {
    let site = Site::new("");
    ffmpeg(&site, &format!("{PETS} -t 2 {H264} <b>.mp4"));
    let (_, lines) = replay(&site, "YOLOX <b>.mp4 --fps 10 --keep");
    let together = Vec::from_iter(
        lines
            .iter()
            .filter(|line| line.frame == 11 && !line.is_on_the_sign()),
    );
    let (own, other) = (together[0], together[1]);
    let daemon = open(&site);
    let fetch = |path: &str| {
        let reply = daemon.request(Method::GET, path).send().unwrap();
        assert_eq!(reply.status(), 200, "{:?}", reply.text());
        reply.bytes().unwrap()
    };
    let identity = format!("/v1/identities/{}", own.identity);
    let key = daemon.get(&identity).ok()["tracks"][0]["track_key"].take();
    let frame = fetch(&format!("/v1/tracks/{}/frame", key.as_str().unwrap()));
    assert_eq!(image::load_from_memory(&frame).unwrap().width(), 768);

    let [blurred, sharp] = ["", "?blur=false"].map(|query| {
        site.write("journey.mp4", fetch(&format!("{identity}/video{query}")));
        let frames = ffmpeg(
            &site,
            "-i journey.mp4 -vf fps=10 -f rawvideo -pix_fmt rgb24 -",
        );
        let frames = Vec::from_iter(frames.chunks(768 * 576 * 3));
        assert_eq!(frames.len(), 19, "from the track's second frame on");
        RgbImage::from_raw(768, 576, frames[9].to_vec()).unwrap()
    });
    let kept =
        |line: &crate::files::Line| detail(&blurred, line.inside()) / detail(&sharp, line.inside());
    assert!(
        kept(own) > 0.8 && kept(other) < 0.5,
        "{} and {}",
        kept(own),
        kept(other)
    );

    let page = String::from_utf8(fetch(&format!("{identity}/page")).into()).unwrap();
    assert!(page.contains("<bdi>&#60;b&#62;</bdi>") && page.contains("data:image/jpeg"));
    assert_eq!(
        daemon.get("/v1/audit").ok()["entries"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    fs::remove_file(site.path("<b>.mp4")).unwrap();
    let reply = daemon.get(&format!("{identity}/video"));
    let boxes = || fs::read_to_string(site.path("out/store/boxes-0.json")).unwrap();
    let own_key = format!("\"track_key\":{key}");
    assert!(boxes().contains(&own_key));
    Reply::to(daemon.request(Method::DELETE, &identity))
        .unwrap()
        .ok();
    assert!(!boxes().contains(&own_key) && boxes().contains("\"track_key\":\""));
    assert!(
        reply.body["detail"]
            .as_str()
            .unwrap()
            .contains("is no longer there")
    );
}
