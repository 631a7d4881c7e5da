//! What recorders export: many files for each camera, odd clocks, squeezed pixels and large frames.

use std::collections::BTreeSet;
use std::fs;

use crate::files::{Line, marked, replay, run};
use crate::harness::video::{H264, PETS, ffmpeg};
use crate::harness::{Site, complaint_of, of_type, read_log};

const PATTERN: &str = "--pattern {camera}_{time:%Y%m%d_%H%M%S%z}.avi";

/// The times of a replay's first and last sighting.
fn span(site: &Site) -> [jiff::Timestamp; 2] {
    let events = read_log(&site.path("out/events"));
    let times = of_type(&events, "track.ended")
        .into_iter()
        .flat_map(|track| {
            ["first", "last"].map(|key| {
                track["data"][key]
                    .as_str()
                    .unwrap()
                    .parse::<jiff::Timestamp>()
                    .unwrap()
            })
        });
    let times = BTreeSet::from_iter(times);
    [*times.first().unwrap(), *times.last().unwrap()]
}

fn seconds_spanned(site: &Site) -> f64 {
    let [first, last] = span(site);
    last.duration_since(first).as_secs_f64()
}

/// Ids are random, so each becomes the index of its first line.
fn with_numbered_identities(mut lines: Vec<Line>) -> Vec<Line> {
    let ids = Vec::from_iter(lines.iter().map(|line| line.identity.clone()));
    for line in &mut lines {
        line.identity = ids
            .iter()
            .position(|id| *id == line.identity)
            .unwrap()
            .to_string();
    }
    lines
}

/// Writes so many seconds of PETS, from a second on, without changing a pixel.
fn cut(site: &Site, from: u32, seconds: u32, name: &str) {
    let (first, frames) = (10 * from + 1, 10 * seconds);
    ffmpeg(
        site,
        &format!("-start_number {first} {PETS} -frames:v {frames} -c copy {name}"),
    );
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn four_files_give_what_the_whole_does_by_pattern_or_by_manifest() {
    let site = Site::new("");
    cut(&site, 0, 20, "door.avi");
    let whole =
        with_numbered_identities(replay(&site, "YOLOX door.avi --start 2026-12-29T14:00:00Z").1);

    let mut manifest = "path,camera,time\n".to_owned();
    fs::create_dir(site.path("export")).unwrap();
    for (from, seconds) in [(15, 5), (0, 5), (5, 6), (11, 4)] {
        let name = format!("export/door_20261229_1400{from:02}+0000.avi");
        cut(&site, from, seconds, &name);
        manifest += &format!("{name},door,2026-12-29T14:00:{from:02}Z\n");
    }
    site.write("videos.csv", manifest);
    for words in [
        format!("YOLOX export {PATTERN}"),
        "YOLOX videos.csv".to_owned(),
    ] {
        assert_eq!(
            with_numbered_identities(replay(&site, &words).1),
            whole,
            "{words}"
        );
        assert!(
            span(&site)[0]
                .to_string()
                .starts_with("2026-12-29T14:00:00")
        );
    }
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn an_overlap_is_played_once_a_gap_is_kept_and_a_broken_file_is_left_out() {
    let site = Site::new("");
    let name = |time: &str| format!("door_20261229_14{time}+0000.avi");
    cut(&site, 0, 4, &name("0000"));
    cut(&site, 2, 4, &name("0002"));
    site.write(&name("0500"), "not a video");
    cut(&site, 6, 2, &name("1000"));
    let (summary, _) = replay(&site, &format!("YOLOX . --fps 10 {PATTERN}"));
    assert_eq!(summary["frames"], 80);
    assert!((601.0..602.0).contains(&seconds_spanned(&site)));
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_camera_may_change_its_size_between_files() {
    let site = Site::new("");
    for (second, size) in [(0, "768x576"), (1, "640x480")] {
        ffmpeg(
            &site,
            &format!("{PETS} -t 1 -s {size} door_20261229_14000{second}+0000.avi"),
        );
    }
    let (_, lines) = replay(&site, &format!("YOLOX . {PATTERN}"));
    assert!(lines[0].frame < 10 && lines[lines.len() - 1].frame > 10);
}

#[test]
fn names_that_differ_only_by_time_are_given_their_pattern() {
    let site = Site::new("");
    for name in [
        "door_20261229_140040",
        "door_20261229_140540",
        "yard_20261229_140040",
    ] {
        site.write(&format!("export/{name}.mp4"), "");
    }
    let complaint = complaint_of(run(&site, "export"), 2);
    assert!(
        complaint.contains(r#"--pattern "{camera}_{time:%Y%m%d_%H%M%S}.mp4""#),
        "{complaint}"
    );
    let complaint = complaint_of(
        run(&site, "export --pattern {camera}_{time:%Y%m%d_%H%M%S}.mp4"),
        2,
    );
    assert!(complaint.contains("needs --detector"), "{complaint}");
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_files_own_start_is_used_if_asked_for_and_otherwise_told_of() {
    let site = Site::new("");
    ffmpeg(
        &site,
        &format!("{PETS} -t 1 {H264} -metadata creation_time=2026-03-04T05:06:07Z door.mp4"),
    );
    let said = String::from_utf8(run(&site, "YOLOX door.mp4").stderr).unwrap();
    assert!(
        said.contains("2026-03-04T05:06:07") && said.contains("--start recorded"),
        "{said}"
    );
    replay(&site, "YOLOX door.mp4 --start recorded");
    assert_eq!(span(&site)[0].to_string(), "2026-03-04T05:06:07Z");
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn an_hours_pause_is_kept_in_any_container() {
    let site = Site::new("");
    for name in ["door.mkv", "door.ts"] {
        let pause = "-vf setpts='PTS+gte(N,10)*3600/TB' -fps_mode passthrough";
        ffmpeg(&site, &format!("{PETS} -frames:v 20 {pause} {H264} {name}"));
        replay(&site, &format!("YOLOX {name}"));
        assert!((3601.0..3602.0).contains(&seconds_spanned(&site)), "{name}");
    }
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_bare_stream_with_no_frame_rate_is_refused_until_it_is_given_one() {
    let site = Site::new("");
    let codec = "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none";
    ffmpeg(
        &site,
        &format!("{PETS} -t 3 {codec}:vui-timing-info=0 bare.h265"),
    );
    assert!(complaint_of(run(&site, "YOLOX bare.h265"), 2).contains("--source-fps"));
    ffmpeg(&site, &format!("{PETS} -t 3 {codec} timed.h265"));
    for words in ["YOLOX bare.h265 --source-fps 10", "YOLOX timed.h265"] {
        replay(&site, words);
        assert!((2.7..3.0).contains(&seconds_spanned(&site)), "{words}");
    }
}

/// The share of the marked boxes that were found, in the frames that were looked at.
fn share_found(lines: &[Line]) -> f64 {
    let frames = BTreeSet::from_iter(lines.iter().map(|line| line.frame));
    let marked = Vec::from_iter(
        marked()
            .into_iter()
            .filter(|seen| frames.contains(&seen.frame)),
    );
    let found = lines
        .iter()
        .filter_map(|line| Some((line.frame, line.person(&marked, line.frame)?)));
    assert!(frames.len() >= 65, "{} frames have boxes", frames.len());
    BTreeSet::from_iter(found).len() as f64 / marked.len() as f64
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn squeezed_pixels_are_stretched_as_the_file_or_the_user_says() {
    let site = Site::new("");
    for (ratio, words) in [(2, "--render"), (1, "--aspect 4:3 --render")] {
        ffmpeg(
            &site,
            &format!("{PETS} -t 10 -vf scale=384:576,setsar={ratio} {H264} door.mp4"),
        );
        let share = share_found(&replay(&site, &format!("YOLOX door.mp4 {words}")).1);
        assert!(share >= 0.8, "{words}: {share}");
        let drawn = ffmpeg(
            &site,
            "-i out/door.identities.mp4 -frames:v 1 -f rawvideo -pix_fmt gray -",
        );
        assert_eq!(drawn.len(), 768 * 576);
    }
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn small_people_are_found_in_a_large_frame() {
    let site = Site::new("");
    for (size, least) in [("1920:1080", 0.8), ("3840:2160", 0.7)] {
        ffmpeg(
            &site,
            &format!("{PETS} -t 10 -vf pad={size}:600:300 {H264} door.mp4"),
        );
        let lines = replay(&site, "YOLOX door.mp4").1.into_iter();
        let share = share_found(&Vec::from_iter(lines.map(|line| line.moved_by(-600, -300))));
        assert!(share >= least, "{size}: {share}");
    }
}
