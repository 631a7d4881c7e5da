//! What real scenes do to a camera: its light changes, and it sees things that look like people.
//! These need ffmpeg, ONNX Runtime in `ORT_DYLIB_PATH`, and `networks/yolox-nano.onnx` in `REIDD_DATA`.

use std::fs;

use serde_json::Value;

use crate::files::replay;
use crate::harness::video::{H264, PETS, detector_yaml, ffmpeg};
use crate::harness::{Site, of_type, read_log};

/// The seconds into the first minute of the day at which something happened.
fn second(time: &Value) -> f64 {
    let seconds = time.as_str().unwrap().strip_prefix("2024-05-06T00:00:");
    seconds.unwrap().trim_end_matches('Z').parse().unwrap()
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_change_of_light_cuts_no_track() {
    const CHANGE: f64 = 10.0;
    for filter in ["hue=s=0", "colorchannelmixer=rr=1.15:bb=0.75"] {
        let site = Site::new("");
        let from_then_on = format!("{filter}:enable='gte(t,{CHANGE})'");
        ffmpeg(
            &site,
            &format!("{PETS} -t 15 -vf {from_then_on} {H264} pets.mp4"),
        );
        replay(&site, "YOLOX pets.mp4 --start 2024-05-06T00:00:00Z");
        let events = read_log(&site.path("out/events"));
        let tracks = of_type(&events, "track.ended");
        let (mut in_view, mut cut) = (0, Vec::new());
        for track in tracks.iter().map(|event| &event["data"]) {
            let (first, last) = (second(&track["first"]), second(&track["last"]));
            in_view += usize::from(first < CHANGE && last > CHANGE);
            if track["reason"] == "switched" && (last - CHANGE).abs() < 1.0 {
                cut.push(track);
            }
        }
        assert!(cut.is_empty(), "{filter}: {cut:?}");
        assert!(in_view >= 4, "{filter}: only {in_view} were in view");
    }
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn the_sign_in_pets_is_no_visitor_and_the_mask_in_its_notice_hides_it() {
    let site = Site::new("");
    ffmpeg(&site, &format!("{PETS} -t 15 -c copy pets.avi"));
    let visitors = || {
        let report = fs::read(site.path("out/reports/visitors.json")).unwrap();
        let report: Value = serde_json::from_slice(&report).unwrap();
        report["total"]["identities"].as_u64().unwrap()
    };
    let (summary, lines) = replay(&site, "YOLOX pets.avi");
    assert_eq!(summary["identities"], visitors() + 1);
    assert!(lines.iter().any(|line| line.is_on_the_sign()));

    let notice = &summary["quality"]["cameras"][0]["notice"];
    assert_eq!(notice["cause"], "still_object");
    let message = notice["message"].as_str().unwrap();
    let mask = &message[message.find("mask: ").unwrap()..];
    let camera = format!("cameras: [{{ id: pets, video: {{ url: pets.avi, {mask} }} }}]");
    site.configure(&(detector_yaml() + &camera));
    let (summary, lines) = replay(&site, "pets.avi --config reidd.yaml");
    assert!(!lines.iter().any(|line| line.is_on_the_sign()));
    assert!(summary["quality"]["cameras"][0]["notice"].is_null());
    assert_eq!(summary["identities"], visitors());
}
