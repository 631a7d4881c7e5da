//! The camera graph of a recording whose people are known, or believed to be.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::time::Duration;

use super::recording::Pass;
use crate::dataset::LabelledSet;
use crate::domain::{CameraId, TrackKey};
use crate::identity::Settings;
use crate::model::{Departures, Transits};

/// A link's times are stored as at most this many quantiles.
const QUANTILES: usize = 24;
/// A link taken less often than this may be chance, or one person's habit.
const FEWEST: usize = 3;

#[derive(Default)]
struct Counts<'a> {
    tracks: u32,
    newcomers: u32,
    seconds: BTreeMap<&'a CameraId, Vec<f32>>,
}

/// Takes passes in order, each with its person. Someone unseen for `retention` is new again.
pub fn transits<'a, P: Hash + Eq>(
    passes: impl IntoIterator<Item = (&'a Pass, P)>,
    retention: Duration,
) -> Vec<Departures> {
    let (mut latest, mut cameras) = (HashMap::<P, &Pass>::new(), BTreeMap::<_, Counts>::new());
    for (pass, person) in passes {
        let before = latest
            .insert(person, pass)
            .filter(|before| pass.first <= before.last + retention);
        let counts = cameras.entry(&pass.camera).or_default();
        counts.tracks += 1;
        counts.newcomers += u32::from(before.is_none());
        if let Some(before) = before {
            let times = cameras
                .entry(&before.camera)
                .or_default()
                .seconds
                .entry(&pass.camera);
            times
                .or_default()
                .push(pass.first.seconds_since(before.last) as f32);
        }
    }
    let departures = |(camera, counts): (&CameraId, Counts)| {
        let mut links: Vec<_> = counts.seconds.into_iter().filter_map(link).collect();
        links.sort_by_key(|link| std::cmp::Reverse(link.count));
        Departures {
            camera: camera.clone(),
            tracks: counts.tracks,
            newcomers: counts.newcomers,
            links,
        }
    };
    cameras.into_iter().map(departures).collect()
}

/// The transits of the labelled people in those sets that are streams.
pub fn true_transits(sets: &[LabelledSet]) -> Vec<Departures> {
    let Settings {
        track_gap,
        retention,
        ..
    } = Settings::default();
    let (mut passes, mut open) = (Vec::<(Pass, _)>::new(), HashMap::<_, usize>::new());
    for (set, stream) in sets
        .iter()
        .filter_map(|set| set.stream.as_ref())
        .enumerate()
    {
        for row in stream.rows.iter().filter(|row| row.person.is_some()) {
            let (person, track) = ((set, &row.person), (&row.camera, &row.track));
            match open.get(&(person, track)) {
                Some(&place) if row.time <= passes[place].0.last + track_gap => {
                    passes[place].0.last = row.time
                }
                _ => {
                    open.insert((person, track), passes.len());
                    let key = TrackKey::new(passes.len() as u64);
                    passes.push((Pass::new(key, row.camera.clone(), row.time), person));
                }
            }
        }
    }
    transits(
        passes.iter().map(|(pass, person)| (pass, person)),
        retention,
    )
}

fn link((to, mut seconds): (&CameraId, Vec<f32>)) -> Option<Transits> {
    seconds.sort_by(f32::total_cmp);
    let (count, kept) = (seconds.len(), seconds.len().min(QUANTILES));
    (count >= FEWEST).then(|| Transits {
        to: to.clone(),
        count: count as u32,
        seconds: (0..kept)
            .map(|k| seconds[(2 * k + 1) * count / (2 * kept)])
            .collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Timestamp;

    #[test]
    fn transits_run_from_last_crop_to_first_and_stop_at_retention() {
        let pass = |camera: &str, start: i64| Pass {
            key: TrackKey::new(0),
            camera: camera.parse().unwrap(),
            first: Timestamp::from_millis(1000 * start),
            last: Timestamp::from_millis(1000 * (start + 2)),
            crops: Vec::new(),
        };
        let passes: Vec<_> = (0..4)
            .flat_map(|person| {
                let (start, walk) = (1000 * person, [10, 30, 20, 500][person as usize]);
                [
                    (pass("a", start), person),
                    (pass("b", start + 2 + walk), person),
                ]
            })
            .collect();
        let found = transits(
            passes.iter().map(|(pass, person)| (pass, person)),
            Duration::from_secs(60),
        );
        assert_eq!(found[0].links[0].seconds, [10.0, 20.0, 30.0]);
        assert_eq!(
            (found[0].newcomers, found[1].newcomers, found[1].tracks),
            (4, 1, 4)
        );
        assert!(found[1].links.is_empty());
    }
}
