//! From the gallery to records of the newest format.

use super::association::{save_association, save_histogram, save_zone_association};
use super::floor::{save_overlap, save_spot, save_trail};
use super::{encode, v2, v3};
use crate::domain::CropRef;
use crate::identity::apply::{Editor, Record};
use crate::identity::gallery::{
    Camera, Gallery, Look, Origin, Pin, Routes, Sample, Stage, Timeline, Track, Zone,
};

/// A record's key, and its value unless it is gone.
pub fn record(editor: &Editor, record: Record) -> (v3::Key, Option<Vec<u8>>) {
    let gallery = editor.gallery();
    match record {
        Record::Counters => {
            let ledger = v2::Ledger {
                now: editor.clocks.now(Timeline::Slowest),
                tracks: editor.tracks,
                seed: editor.ids.seed,
                drawn: editor.ids.drawn,
                dimensions: gallery.dimensions,
            };
            (v3::Key::Ledger, Some(encode(&ledger)))
        }
        Record::Camera(index) => (
            v3::Key::Camera(index.0),
            Some(encode(&camera(&gallery[index]))),
        ),
        Record::Routes(index) => (
            v3::Key::Node(index.0),
            Some(encode(&node(&gallery[index].routes))),
        ),
        Record::Look(view) => {
            let key = v3::Key::Look((view.camera.0, view.colourless));
            (key, Some(encode(&look(gallery.look(view)))))
        }
        Record::Zone(name) => {
            let found = gallery.zones.iter().find(|zone| zone.name == name);
            (v3::Key::Zone(name), found.map(|found| encode(&zone(found))))
        }
        Record::Identity(id) => {
            let identity = gallery.identity_by_id.get(&id).map(|&slot| v2::Identity {
                created: gallery[slot].created,
                released: gallery[slot].released,
                released_until: gallery[slot].released_until,
            });
            (v3::Key::Identity(id), identity.as_ref().map(encode))
        }
        Record::Pins(id) => {
            let pins = gallery.identity_by_id.get(&id).map(|&slot| {
                let pins = gallery[slot].pins.iter();
                v2::Pins::from_iter(pins.map(|(&key, &pin)| (key, pin == Pin::Placed)))
            });
            let pins = pins.filter(|pins| !pins.is_empty());
            (v3::Key::Pins(id), pins.as_ref().map(encode))
        }
        Record::Trail(key) => {
            let found = gallery.track_by_key.get(&key);
            let trail = found.and_then(|&slot| save_trail(&gallery[slot]));
            (v3::Key::Trail(key), trail.as_ref().map(encode))
        }
        Record::Overlap(pair) => {
            let overlap = gallery.overlaps.get(&pair).map(save_overlap);
            (
                v3::Key::Overlap(pair.0.0, pair.1.0),
                overlap.as_ref().map(encode),
            )
        }
        Record::Association(key) => {
            let found = gallery.track_by_key.get(&key);
            let found = found.and_then(|&slot| gallery[slot].association.as_ref());
            (
                v3::Key::Association(key),
                found.map(|found| encode(&save_association(found))),
            )
        }
        Record::ZoneAssociation(name) => {
            let found = gallery.zones.iter().find(|zone| zone.name == name);
            let value = found.map(|zone| encode(&save_zone_association(&zone.association)));
            (v3::Key::ZoneAssociation(name), value)
        }
        Record::Track(key) => {
            let found = gallery.track_by_key.get(&key);
            (
                v3::Key::Track(key),
                found.map(|&slot| encode(&track(gallery, &gallery[slot]))),
            )
        }
    }
}

fn camera(camera: &Camera) -> v2::Camera {
    v2::Camera {
        id: camera.id.clone(),
        heard: camera.heard,
        silent: camera.silent,
        tracks: camera.traffic.tracks,
        counted: camera.traffic.counted,
        began: camera.traffic.began,
    }
}

fn node(routes: &Routes) -> v2::Node {
    let links = routes.links.iter();
    v2::Node {
        departures: routes.tracks,
        newcomers: routes.newcomers,
        onward: save_histogram(&routes.onward),
        links: links
            .map(|(to, link)| (to.0, (link.count, save_histogram(&link.times))))
            .collect(),
    }
}

fn look(look: &Look) -> v2::Look {
    let Look {
        people,
        sum,
        scatter,
        axes,
        scatters,
    } = look.clone();
    v2::Look {
        people,
        sum,
        scatter,
        axes,
        scatters,
    }
}

fn zone(zone: &Zone) -> v2::Zone {
    let (usual, [across, within]) = (&zone.usual, zone.usual.likeness);
    v2::Zone {
        routes: v2::Site {
            tracks: zone.routes.tracks,
            transits: zone.routes.transits.each_ref().map(save_histogram),
        },
        averages: [usual.noise, usual.spread, across, within, zone.returns]
            .map(|average| (average.sum, average.weight)),
        waiting: zone.waiting.clone(),
        revisited: zone.revisited,
    }
}

fn picture(crop: &CropRef) -> v2::Picture {
    (crop.path.clone(), crop.reference.clone(), crop.region)
}

fn sample(sample: &Sample) -> v2::Sample {
    v2::Sample {
        time: sample.time.as_millis(),
        until: sample.until.as_millis(),
        crops: sample.crops,
        direction: sample.direction.bytes().to_vec(),
        quality: sample.quality,
        position: sample.position,
        overlap: sample.overlap,
        picture: picture(&sample.picture),
    }
}

fn track(gallery: &Gallery, track: &Track) -> v2::Track {
    let (appearance, earlier, points) = (
        &track.appearance,
        &track.samples.earlier,
        track.path.0.iter(),
    );
    v2::Track {
        id: track.id.clone(),
        origin: match track.origin {
            Origin::Producer => v2::Origin::Producer,
            Origin::MadeUp => v2::Origin::MadeUp,
            Origin::SharedId => v2::Origin::SharedId,
        },
        camera: track.camera.0,
        first: track.first,
        last: track.last,
        crops: track.crops,
        stage: match track.stage {
            Stage::Open { opened, heard } => v2::Stage::Open { opened, heard },
            Stage::Ended { at } => v2::Stage::Ended { at },
            Stage::Settled => v2::Stage::Settled,
        },
        starts_at_cut: track.starts_at_cut,
        ends_at_cut: track.ends_at_cut,
        direction: appearance.direction.bytes().to_vec(),
        samples: appearance.samples,
        noise: appearance.noise,
        quality: appearance.quality,
        picture: picture(&appearance.picture),
        earlier: (earlier.values.clone(), earlier.weight, earlier.count),
        recent: track.samples.recent.iter().map(sample).collect(),
        path: points
            .map(|(time, spot)| (time.as_millis(), save_spot(*spot)))
            .collect(),
        traffic: track.traffic,
        commonness: track.commonness,
        learnt: track.learnt,
        identity: track.identity.map(|slot| gallery[slot].id),
        moves: track.moves,
    }
}
