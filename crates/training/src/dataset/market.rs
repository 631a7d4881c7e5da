//! Market-1501 (Zheng et al., ICCV 2015), as a ranking set and as two camera streams.
//!
//! An image is named for its person, camera, recording and frame. Frame numbers restart in each
//! recording, so a camera's recordings are laid end to end at 25 frames a second, each as long as
//! its last frame in the training and test folders together. The cameras' clocks then agree to about
//! a minute. A track is one person's crops on one camera with no gap over 30 s.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::images::{Naming, images, item, name};
use super::{DatasetError, Fault, Item, Place, Role, Row};
use crate::domain::Timestamp;

pub const TRAIN: &str = "bounding_box_train";
const TEST: &str = "bounding_box_test";
const QUERY: &str = "query";

/// 2024-05-06T08:00:00Z. The set gives no date.
const START_MILLIS: i64 = 1_714_982_400_000;
const FRAMES_PER_SECOND: f64 = 25.0;
const TRACK_GAP_SECONDS: f64 = 30.0;
/// Camera 6 was off for this long after its first recording.
const CAMERA_6_PAUSE_SECONDS: f64 = 3225.0;

struct Shot {
    file: PathBuf,
    /// 0 is a distractor, and -1 a junk box.
    person: i32,
    camera: u8,
    recording: u8,
    frame: u32,
}

fn shots(folder: &Path) -> Result<Vec<Shot>, DatasetError> {
    let pattern = r"^(-?\d+)_c(\d)s(\d)_(\d+)";
    let naming = Naming::new("Market-1501", "0002_c1s1_000451_03.jpg", pattern);
    let read = |file: &PathBuf| {
        naming.read(file, |parts| {
            Some(Shot {
                file: file.clone(),
                person: parts[1].parse().ok()?,
                camera: parts[2].parse().ok()?,
                recording: parts[3].parse().ok()?,
                frame: parts[4].parse().ok()?,
            })
        })
    };
    images(folder)?.iter().map(read).collect()
}

/// The standard split, without junk boxes.
pub fn ranking_set(top: &Path) -> Result<Vec<Item>, DatasetError> {
    let mut items = Vec::new();
    for (folder, role) in [
        (TRAIN, Role::Train),
        (QUERY, Role::Probe),
        (TEST, Role::Gallery),
    ] {
        for shot in shots(&top.join(folder))?
            .iter()
            .filter(|shot| shot.person >= 0)
        {
            let person = (shot.person > 0).then(|| shot.person.to_string());
            items.push(item(
                top,
                &shot.file,
                person,
                &format!("c{}", shot.camera),
                role,
            ));
        }
    }
    Ok(items)
}

/// The labelled crops of the training or test folder as a stream, or `None` for any other folder.
pub fn rows(folder: &Path) -> Result<Option<Vec<Row>>, DatasetError> {
    let place = Place::of(folder);
    let whole = std::path::absolute(folder).map_err(|error| place.error(error))?;
    let other = match name(&whole).as_str() {
        TRAIN => whole.with_file_name(TEST),
        TEST => whole.with_file_name(TRAIN),
        _ => return Ok(None),
    };
    let own = shots(folder)?;
    let others = if other.is_dir() {
        shots(&other)?
    } else {
        Vec::new()
    };
    let mut lengths = BTreeMap::<(u8, u8), u32>::new();
    for shot in own.iter().chain(&others) {
        let length = lengths.entry((shot.camera, shot.recording)).or_default();
        *length = shot.frame.max(*length);
    }
    let seconds = |shot: &Shot| {
        let earlier = lengths.range((shot.camera, 0)..(shot.camera, shot.recording));
        let frames: f64 = earlier.map(|(_, &length)| f64::from(length)).sum();
        let pause = f64::from(shot.camera == 6 && shot.recording > 1) * CAMERA_6_PAUSE_SECONDS;
        frames / FRAMES_PER_SECOND + pause + f64::from(shot.frame) / FRAMES_PER_SECOND
    };
    let labelled = own.into_iter().filter(|shot| shot.person > 0);
    let mut timed: Vec<(f64, Shot)> = labelled.map(|shot| (seconds(&shot), shot)).collect();
    timed.sort_by(|(a, x), (b, y)| {
        (a.total_cmp(b)).then_with(|| (x.camera, &x.file).cmp(&(y.camera, &y.file)))
    });
    if timed.is_empty() {
        return Err(place.error(Fault::Empty));
    }

    let (mut open, mut tracks) = (HashMap::new(), 0_u32);
    let row = |(seconds, shot): (f64, Shot)| {
        let (track, last) = (open.entry((shot.person, shot.camera))).or_insert((0, f64::MIN));
        if seconds - *last > TRACK_GAP_SECONDS {
            tracks += 1;
            *track = tracks;
        }
        *last = seconds;
        Row {
            path: name(&shot.file),
            camera: format!("c{}", shot.camera)
                .parse()
                .expect("the name is valid"),
            time: Timestamp::from_millis(START_MILLIS + (seconds * 1000.0).round() as i64),
            track: track.to_string().parse().ok(),
            region: None,
            position: None,
            first_seen: None,
            last_seen: None,
            person: Some(shot.person.to_string()),
            file: shot.file,
            place: place.clone(),
        }
    };
    Ok(Some(timed.into_iter().map(row).collect()))
}
