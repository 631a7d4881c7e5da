//! From records of the newest format to the gallery. A record that does not fit the rest is damaged.

use super::association::{load_association, load_histogram, load_zone_association};
use super::floor::{load_overlap, load_spot, load_trail};
use super::{RestoreError, decode, v2, v3};
use crate::domain::{CropRef, Timestamp, TrackKey};
use crate::identity::apply::{Editor, IdSource};
use crate::identity::gallery::vector::Direction;
use crate::identity::gallery::{
    Appearance, Average, Baselines, Camera, CameraIndex, CameraPair, Gallery, Identity, Link, Look,
    Origin, Path, Pin, Routes, Sample, Samples, Stage, Sum, Timeline, Track, Traffic, Trail, Zone,
    ZoneRoutes,
};

pub fn editor(mut records: Vec<(v3::Key, Vec<u8>)>) -> Result<Editor, RestoreError> {
    records.sort_by(|a, b| a.0.cmp(&b.0));
    let site = records.partition_point(|record| {
        use v3::Key::{Camera, Ledger, Look, Node, Version, Zone};
        matches!(
            record.0,
            Version | Ledger | Camera(_) | Node(_) | Look(_) | Zone(_)
        )
    });
    let (mut gallery, mut counters) = (Gallery::default(), (IdSource::new(0), 0));
    for (key, value) in &records[..site] {
        site_record(&mut gallery, &mut counters, key, value)
            .ok_or_else(|| RestoreError::damaged(key))?;
    }
    let mut editor = Editor::new(gallery, counters.0, counters.1);
    for (key, value) in &records[site..] {
        later_record(&mut editor, key, value).ok_or_else(|| RestoreError::damaged(key))?;
    }
    match editor
        .gallery()
        .identities
        .values()
        .find(|identity| identity.tracks.is_empty())
    {
        Some(empty) => Err(RestoreError::damaged(&v3::Key::Identity(empty.id))),
        None => Ok(editor),
    }
}

fn site_record(
    gallery: &mut Gallery,
    counters: &mut (IdSource, u64),
    key: &v3::Key,
    value: &[u8],
) -> Option<()> {
    let cameras = gallery.cameras.len();
    match *key {
        v3::Key::Ledger => {
            let v2::Ledger {
                now,
                tracks,
                seed,
                drawn,
                dimensions,
            } = decode(value)?;
            (gallery.now, gallery.dimensions) = (now, dimensions);
            *counters = (IdSource { seed, drawn }, tracks);
        }
        v3::Key::Camera(number) => {
            let v2::Camera {
                id,
                heard,
                silent,
                tracks,
                counted,
                began,
            } = decode(value).filter(|_| number as usize == cameras)?;
            let traffic = Traffic {
                tracks,
                counted,
                began,
            };
            gallery.cameras.push(Camera {
                heard,
                silent,
                traffic,
                ..Camera::new(id)
            });
        }
        v3::Key::Node(number) => {
            gallery.cameras.get_mut(number as usize)?.routes = routes(decode(value)?, cameras)?
        }
        v3::Key::Look((number, colourless)) => {
            let v2::Look {
                people,
                sum,
                scatter,
                axes,
                scatters,
            } = decode(value)?;
            let fits = sum.is_empty() || Some(sum.len()) == gallery.dimensions;
            (fits && axes.len() == scatters.len() * sum.len()).then_some(())?;
            let looks = &mut gallery.cameras.get_mut(number as usize)?.looks;
            looks[usize::from(colourless)] = Look {
                people,
                sum,
                scatter,
                axes,
                scatters,
            };
        }
        v3::Key::Zone(ref name) => gallery.zones.push(zone(name.clone(), decode(value)?)?),
        _ => {}
    }
    Some(())
}

fn later_record(editor: &mut Editor, key: &v3::Key, value: &[u8]) -> Option<()> {
    if let v3::Key::Identity(id) = *key {
        let v2::Identity {
            created,
            released,
            released_until,
        } = decode(value)?;
        editor.insert_identity(Identity {
            released,
            released_until,
            ..Identity::new(id, created)
        });
    } else if let v3::Key::Track(key) = *key {
        editor.insert_track(track(editor.gallery(), key, decode(value)?)?);
    } else if let v3::Key::Pins(id) = *key {
        let pin = |(key, placed)| (key, if placed { Pin::Placed } else { Pin::Left });
        let pins = decode::<v2::Pins>(value)?.into_iter().map(pin);
        editor.set_pins(*editor.gallery().identity_by_id.get(&id)?, pins.collect());
    } else if let v3::Key::Trail(key) = *key {
        let (slot, trail) = (*editor.gallery().track_by_key.get(&key)?, decode(value)?);
        *editor.trail_mut(slot) = load_trail(&trail);
        editor.set_scrap(slot, trail.is_scrap);
    } else if let v3::Key::Overlap(first, second) = *key {
        (first < second && (second as usize) < editor.gallery().cameras.len()).then_some(())?;
        let pair = CameraPair(CameraIndex(first), CameraIndex(second));
        editor.add_overlap(pair, load_overlap(decode(value)?)?);
    } else if let v3::Key::Association(key) = *key {
        let slot = *editor.gallery().track_by_key.get(&key)?;
        editor.set_association(slot, load_association(decode(value)?));
    } else if let v3::Key::ZoneAssociation(name) = key {
        let zone = editor
            .gallery()
            .zones
            .iter()
            .position(|zone| zone.name == *name)?;
        *editor.zone_association_mut(zone) = load_zone_association(decode(value)?)?;
    }
    Some(())
}

fn routes(node: v2::Node, cameras: usize) -> Option<Routes> {
    let link = |(to, (count, times)): (u32, _)| {
        let link = Link {
            count,
            times: load_histogram(times)?,
        };
        ((to as usize) < cameras).then_some((CameraIndex(to), link))
    };
    Some(Routes {
        tracks: node.departures,
        newcomers: node.newcomers,
        onward: load_histogram(node.onward)?,
        links: node.links.into_iter().map(link).collect::<Option<_>>()?,
    })
}

fn zone(name: Option<String>, zone: v2::Zone) -> Option<Zone> {
    let [noise, spread, across, within, returns] =
        zone.averages.map(|(sum, weight)| Average { sum, weight });
    let [elsewhere, again] = zone.routes.transits.map(load_histogram);
    Some(Zone {
        name,
        routes: ZoneRoutes {
            tracks: zone.routes.tracks,
            transits: [elsewhere?, again?],
        },
        usual: Baselines {
            noise,
            spread,
            likeness: [across, within],
        },
        returns,
        waiting: zone.waiting,
        revisited: zone.revisited,
        ..Zone::default()
    })
}

fn picture((path, reference, region): v2::Picture) -> CropRef {
    CropRef {
        path,
        reference,
        region,
    }
}

fn track(gallery: &Gallery, key: TrackKey, track: v2::Track) -> Option<Track> {
    let direction = |bytes: Vec<i8>| {
        (Some(bytes.len()) == gallery.dimensions).then(|| Direction::from_bytes(bytes.into_iter()))
    };
    let sample = |sample: v2::Sample| {
        Some(Sample {
            time: Timestamp::from_millis(sample.time),
            until: Timestamp::from_millis(sample.until),
            crops: sample.crops,
            direction: direction(sample.direction)?,
            quality: sample.quality,
            position: sample.position,
            overlap: sample.overlap,
            picture: picture(sample.picture),
        })
    };
    let point = |(time, spot)| (Timestamp::from_millis(time), load_spot(spot));
    let (values, weight, count) = track.earlier;
    let whole = match track.stage {
        v2::Stage::Open { .. } => !track.recent.is_empty(),
        v2::Stage::Ended { .. } | v2::Stage::Settled => track.identity.is_some(),
    };
    (whole && (track.camera as usize) < gallery.cameras.len()).then_some(())?;
    Some(Track {
        key,
        id: track.id,
        origin: match track.origin {
            v2::Origin::Producer => Origin::Producer,
            v2::Origin::MadeUp => Origin::MadeUp,
            v2::Origin::SharedId => Origin::SharedId,
        },
        camera: CameraIndex(track.camera),
        first: track.first,
        last: track.last,
        crops: track.crops,
        stage: match track.stage {
            v2::Stage::Open { opened, heard } => Stage::Open { opened, heard },
            v2::Stage::Ended { at } => Stage::Ended { at },
            v2::Stage::Settled => Stage::Settled,
        },
        timeline: Timeline::Slowest,
        starts_at_cut: track.starts_at_cut,
        ends_at_cut: track.ends_at_cut,
        appearance: Appearance {
            direction: direction(track.direction)?,
            samples: track.samples,
            noise: track.noise,
            quality: track.quality,
            picture: picture(track.picture),
        },
        samples: Samples {
            earlier: Sum {
                values,
                weight,
                count,
            },
            recent: track
                .recent
                .into_iter()
                .map(sample)
                .collect::<Option<_>>()?,
        },
        path: Path(track.path.into_iter().map(point).collect()),
        trail: Trail::default(),
        is_scrap: false,
        traffic: track.traffic,
        commonness: track.commonness,
        association: None,
        learnt: track.learnt,
        identity: match track.identity {
            Some(id) => Some(*gallery.identity_by_id.get(&id)?),
            None => None,
        },
        moves: track.moves,
    })
}
