//! Trails and pairs of cameras, to records of the newest format and back.

use super::v3;
use crate::domain::Timestamp;
use crate::identity::gallery::{
    Alignment, Correspondence, FloorMap, Homography, Overlap, Spot, Track, Trail, TrailPoint,
};

pub fn save_spot(spot: Spot) -> v3::Spot {
    [spot.x, spot.y, spot.width, spot.height]
}

pub fn load_spot([x, y, width, height]: v3::Spot) -> Spot {
    Spot {
        x,
        y,
        width,
        height,
    }
}

pub fn save_trail(track: &Track) -> Option<v3::Trail> {
    let (mut points, mut before) = (Vec::new(), 0);
    for point in &track.trail.0 {
        let millis = point.time.as_millis();
        points.push((millis - before, save_spot(point.spot), point.joined));
        before = millis;
    }
    let is_scrap = track.is_scrap;
    (is_scrap || !points.is_empty()).then_some(v3::Trail { points, is_scrap })
}

pub fn load_trail(trail: &v3::Trail) -> Trail {
    let mut millis = 0_i64;
    let point = |&(since, spot, joined)| {
        millis = millis.saturating_add(since);
        TrailPoint {
            time: Timestamp::from_millis(millis),
            spot: load_spot(spot),
            joined,
        }
    };
    Trail(trail.points.iter().map(point).collect())
}

fn save_alignment(alignment: Alignment) -> v3::Alignment {
    (alignment.homography.0, alignment.offset)
}

fn load_alignment((rows, offset): v3::Alignment) -> Alignment {
    Alignment {
        homography: Homography(rows),
        offset,
    }
}

fn save_map(map: &FloorMap) -> v3::FloorMap {
    let anchor = |pair: &Correspondence| (pair.spots.map(save_spot), pair.velocity, pair.offset);
    v3::FloorMap {
        alignment: save_alignment(map.alignment),
        anchors: map.anchors.iter().map(anchor).collect(),
        from: map.from,
        found: map.found,
        confirmed: map.confirmed,
        checked: map.checked,
        coverage: map.coverage,
        doubt: map.doubt,
    }
}

fn load_map(map: v3::FloorMap) -> FloorMap {
    let anchor = |(spots, velocity, offset): ([v3::Spot; 2], _, _)| Correspondence {
        spots: spots.map(load_spot),
        velocity,
        offset,
    };
    let anchors = map.anchors.into_iter().map(anchor).collect();
    FloorMap {
        from: map.from,
        confirmed: map.confirmed,
        checked: map.checked,
        coverage: map.coverage,
        doubt: map.doubt,
        ..FloorMap::new(load_alignment(map.alignment), anchors, map.found)
    }
}

pub fn save_overlap(overlap: &Overlap) -> v3::Overlap {
    v3::Overlap {
        votes: overlap.votes,
        wins: overlap.wins,
        losses: overlap.losses,
        searched: overlap.searched,
        failures: overlap.failures,
        guess: overlap.guess.map(save_alignment),
        search_from: overlap.search_from,
        map: overlap.map.as_ref().map(save_map),
        former: overlap.former.as_ref().map(save_map),
    }
}

/// `None` if it is damaged.
pub fn load_overlap(overlap: v3::Overlap) -> Option<Overlap> {
    let mut maps = overlap.map.iter().chain(&overlap.former);
    maps.all(|map| !map.anchors.is_empty()).then(|| Overlap {
        votes: overlap.votes,
        wins: overlap.wins,
        losses: overlap.losses,
        searched: overlap.searched,
        failures: overlap.failures,
        guess: overlap.guess.map(load_alignment),
        search_from: overlap.search_from,
        map: overlap.map.map(load_map),
        former: overlap.former.map(load_map),
    })
}
