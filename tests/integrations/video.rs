//! The video feed. The ignored tests need ffmpeg, ONNX Runtime in `ORT_DYLIB_PATH`,
//! `REIDD_PETS_FRAMES`, and `networks/yolox-nano.onnx` in `REIDD_DATA`.

use std::fs;
use std::net::TcpListener;
use std::process::Child;

use rustix::process::{Pid, kill_process};

use crate::brokers::Broker;
use crate::harness::video::{H264, PETS, detector_yaml, ffmpeg, ffmpeg_command};
use crate::harness::{Signal, complaint_of, json_of, of_type};
use crate::*;

/// With characters that mean something in a URL.
pub const PASSWORD: &str = "hunter2@#+&";

/// A site with the detector and these cameras, and three seconds of people in `clip.mp4`.
pub fn site(cameras: &str) -> Site {
    let site = Site::new("");
    configure(&site, cameras);
    site.write("right", PASSWORD);
    site.write("wrong", "hunter2/'?");
    ffmpeg(&site, &format!("{PETS} -t 3 {H264} clip.mp4"));
    site
}

pub fn configure(site: &Site, cameras: &str) {
    site.configure(&format!("{}cameras: [{cameras}]", detector_yaml()));
}

fn camera(id: &str, server: &Broker, keys: &str) -> String {
    let url = format!("rtsp://127.0.0.1:{}/yard", server.port);
    format!("{{ id: {id}, video: {{ url: '{url}', user: viewer, {keys} }} }}")
}

/// Sends `clip.mp4` to a server over and over, as a camera would, until it is dropped.
pub struct Publisher(Child);

impl Publisher {
    pub fn start(site: &Site, server: &Broker) -> Self {
        let words = format!(
            "-re -stream_loop -1 -i clip.mp4 -c copy -loglevel quiet -rtsp_transport tcp \
             -f rtsp rtsp://127.0.0.1:{}/yard",
            server.port
        );
        Self(ffmpeg_command(site, &words).spawn().unwrap())
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The ids of a daemon's child processes.
fn children(daemon: &Daemon) -> Vec<String> {
    let parent = format!("\nPPid:\t{}\n", daemon.pid());
    let ids = fs::read_dir("/proc").unwrap().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().into_string().ok());
    let is_child = |id: &String| {
        fs::read_to_string(format!("/proc/{id}/status"))
            .is_ok_and(|status| status.contains(&parent))
    };
    ids.filter(is_child).collect()
}

/// Empty once the process has ended.
fn arguments(id: &str) -> String {
    fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default()
}

pub fn count(daemon: &Daemon, camera: &str, pointer: &str) -> u64 {
    daemon
        .camera(camera)
        .pointer(pointer)
        .unwrap()
        .as_u64()
        .unwrap()
}

#[track_caller]
fn wait_for_more(daemon: &Daemon, camera: &str, pointer: &str) {
    let before = count(daemon, camera, pointer);
    wait_until(&format!("{pointer} of {camera} to grow"), || {
        count(daemon, camera, pointer) > before
    });
}

#[test]
#[ignore = "needs mediamtx, ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_server_that_is_killed_or_stalls_is_a_fault_until_it_is_back() {
    let mut server = Broker::mediamtx(PASSWORD).started();
    let site = site(&camera(
        "yard",
        &server,
        "password: { file: right }, timeout: 2s",
    ));
    let publisher = Publisher::start(&site, &server);
    let daemon = site.start();
    let created = site.wait_for_events("identity.created", 1);
    assert!(created[0]["data"]["crop"]["box"]["h"].is_u64());
    wait_until_ready(&daemon);

    server.end(Signal::KILL);
    drop(publisher);
    wait_for_fault(&daemon, "Connection refused");
    assert_eq!(daemon.status()["faults"][0]["component"], "video yard");
    wait_until("its tracks to end", || {
        let events = site.events();
        let ended = of_type(&events, "track.ended");
        ended
            .iter()
            .any(|event| event["data"]["track"] == created[0]["data"]["track"])
    });

    server.start();
    let publisher = Publisher::start(&site, &server);
    wait_until_ready(&daemon);
    wait_for_more(&daemon, "yard", "/accepted");

    kill_process(Pid::from_child(&publisher.0), Signal::STOP).unwrap();
    wait_for_fault(&daemon, "stalled");
    kill_process(Pid::from_child(&publisher.0), Signal::CONT).unwrap();
    wait_until_ready(&daemon);
    wait_for_more(&daemon, "yard", "/accepted");

    // With nothing to write, ffmpeg would not notice that its reader has gone.
    let running = children(&daemon);
    assert_eq!(running.len(), 1);
    let id = Pid::from_raw(running[0].parse().unwrap()).unwrap();
    kill_process(id, Signal::STOP).unwrap();
    daemon.signal(Signal::KILL);
    wait_until("ffmpeg to end", || arguments(&running[0]).is_empty());
}

#[test]
#[ignore = "needs mediamtx, ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_wrong_password_costs_one_camera_shows_nowhere_and_is_mended_by_a_reload() {
    let server = Broker::mediamtx(PASSWORD).started();
    let [good, bad] = [("good", "right"), ("bad", "wrong")]
        .map(|(id, file)| camera(id, &server, &format!("password: {{ file: {file} }}")));
    let site = site(&format!("{good}, {bad}"));
    let _publisher = Publisher::start(&site, &server);
    let daemon = start_talkative(&site);
    wait_for_fault(&daemon, "refused the login");
    site.wait_for_events("identity.created", 1);
    let status = daemon.status();
    assert_eq!(status["faults"].as_array().unwrap().len(), 1);
    assert_eq!(status["faults"][0]["component"], "video bad");

    let before = children(&daemon);
    let listed = String::from_iter(before.iter().map(|id| arguments(id)));
    assert!(listed.contains("ffmpeg"));
    let events = Value::from(site.events()).to_string();
    for text in [
        listed,
        daemon.log(),
        status.to_string(),
        daemon.metrics(),
        events,
    ] {
        assert!(!text.contains("hunter2"), "{text}");
    }

    site.write("wrong", PASSWORD);
    assert!(daemon.reload());
    wait_for_more(&daemon, "bad", "/accepted");
    configure(&site, &good);
    assert!(daemon.reload());
    let left = children(&daemon);
    assert!(
        left.len() == 1 && before.contains(&left[0]),
        "{before:?} became {left:?}"
    );

    site.configure(&format!(
        "detector: {{ model: absent, format: yolox }}\ncameras: [{good}]"
    ));
    assert!(!daemon.reload());
    wait_for_more(&daemon, "good", "/accepted");
    daemon.stop();
    assert_eq!(arguments(&left[0]), "");
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_stream_that_ends_or_changes_size_is_tried_again_and_a_still_one_is_spared_the_detector() {
    let cameras = ["short", "resized", "still"]
        .map(|id| format!("{{ id: {id}, video: {{ url: {id}.ts }} }}"));
    let site = site(&cameras.join(", "));
    let grey = |size: &str, seconds: f32| {
        let input = format!("-f lavfi -i color=gray:size={size}:rate=10:duration={seconds}");
        ffmpeg(&site, &format!("{input} {H264} -f mpegts -"))
    };
    site.write("short.ts", grey("64x48", 0.5));
    site.write(
        "resized.ts",
        [grey("64x48", 0.5), grey("96x64", 2.0)].concat(),
    );
    site.write("still.ts", grey("64x48", 120.0));
    let daemon = site.start();
    daemon.wait_for_log("short.ts: the stream ended");
    daemon.wait_for_log("resized.ts: the stream changed size, from 64x48 to 96x64");
    // The first frame of each connection is detected, and no other.
    for id in ["short", "resized"] {
        wait_until("another connection", || {
            count(&daemon, id, "/frames/detected") > 1
        });
    }
    wait_for_more(&daemon, "still", "/frames/still");
    assert!(
        daemon
            .metrics()
            .contains("reidd_frames_total{camera=\"still\",outcome=\"detected\"} 1")
    );
    assert_eq!(count(&daemon, "still", "/frames/detected"), 1);
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn frames_that_there_is_no_time_for_are_dropped_and_counted() {
    // They share the one session that one worker allows.
    let cameras = ["a", "b", "c", "d", "e", "f"]
        .map(|id| format!("{{ id: {id}, video: {{ url: fast.mp4, fps: 60 }} }}"));
    let site = site(&cameras.join(", "));
    ffmpeg(
        &site,
        &format!("-r 60 -stream_loop 60 -i clip.mp4 -s 384x288 {H264} fast.mp4"),
    );
    let daemon = site.start();
    for id in ["a", "f"] {
        wait_for_more(&daemon, id, "/frames/dropped");
        wait_for_more(&daemon, id, "/frames/detected");
    }
    daemon.wait_for_log("the host cannot keep up");
    let status = reidd_status(&daemon);
    assert!(
        status.contains("frames on a: ") && status.contains(" dropped"),
        "{status}"
    );
    daemon.stop();
}

fn reidd_status(daemon: &Daemon) -> String {
    let output = harness::reidd()
        .args(["status", "--url", &daemon.url])
        .output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs nats-server, ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn an_edge_watches_and_a_hub_with_no_detector_matches() {
    let broker = Broker::nats("").started();
    let hub = Site::new(&(broker.yaml("nats", "") + "hub: {}\ncameras: [{ id: yard }]"));
    let edge = site("");
    let cameras = "edge: {}\ncameras: [{ id: yard, video: { url: clip.mp4 } }]";
    edge.configure(&(broker.yaml("nats", "") + &detector_yaml() + cameras));
    let _running = (hub.start(), edge.start());
    let created = hub.wait_for_events("identity.created", 2);
    assert!(created[0]["data"]["crop"]["box"]["h"].is_u64());
    assert!(hub.wait_for_events("track.ended", 2)[0]["data"]["crops"].as_u64() > Some(0));
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn check_runs_the_detector_and_looks_for_files() {
    let site = site("{ id: yard, video: { url: clip.mp4 } }");
    assert_eq!(json_of(site.run(&["check", "--json"]))["cameras"], 1);
    fs::remove_file(site.path("clip.mp4")).unwrap();
    assert!(complaint_of(site.run(&["check"]), 78).contains("cameras[0].video.url: "));
    let other = detector_yaml().replace("format: yolox", "format: yolov8");
    site.configure(&(other + "cameras: [{ id: yard, video: { url: clip.mp4 } }]"));
    assert!(complaint_of(site.run(&["check"]), 78).contains("detector.format: "));
    site.configure("cameras: [{ id: yard, video: { url: clip.mp4 } }]");
    assert!(complaint_of(site.run(&["check"]), 78).contains("reidd fetch yolox-nano"));
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_port_in_use_ends_the_start_cleanly_though_a_video_has_begun() {
    let (site, taken) = (site(""), TcpListener::bind("127.0.0.1:0").unwrap());
    site.configure(&format!(
        "{}listen: {}\ncameras: [{{ id: yard, video: {{ url: clip.mp4 }} }}]",
        detector_yaml(),
        taken.local_addr().unwrap()
    ));
    let complaint = complaint_of(site.run(&["run"]), 1);
    assert!(complaint.contains("cannot listen on"), "{complaint}");
    assert!(!complaint.contains("panicked"), "{complaint}");
}

#[test]
fn with_no_ffmpeg_it_does_not_start_and_says_how_to_get_it() {
    let site = Site::new(
        "detector: { model: d, format: yolox }\ncameras: [{ id: yard, video: { url: a.mp4 } }]",
    );
    for command in ["check", "run"] {
        let output = site.command(&[command]).env("PATH", site.path("")).output();
        assert!(complaint_of(output.unwrap(), 78).contains("apt install ffmpeg"));
    }
    assert!(!site.path("state").exists());
}

#[test]
fn a_mirror_with_another_file_gives_no_default_detector() {
    let (url, _) = crate::video_cameras::serve(|mut stream| {
        std::io::Write::write_all(&mut stream, b"HTTP/1.1 200 OK\r\n\r\nsomething else")
    });
    let site = Site::new("");
    let mut fetch = harness::reidd();
    fetch
        .args(["fetch", "yolox-nano", "--from", &url])
        .env("XDG_CACHE_HOME", site.path("cache"));
    assert!(complaint_of(fetch.output().unwrap(), 1).contains("not the expected file"));
    assert!(!site.path("cache").exists());
}
