//! What kind of site a track is on.

use super::{UNKNOWN, log_distance};
use crate::identity::gallery::vector::length;
use crate::identity::gallery::{Gallery, View};
use crate::identity::settings::MatcherPart;

numbers! {
    /// The track's zone and camera, as they have been lately.
    Site {
        identities,
        tracks_an_identity,
        cameras,
        /// The people that the zone's looks rest on, and the camera's alone.
        zone_people,
        camera_people,
        /// The length of the zone's mean embedding.
        mean_length,
        /// How far two people on one camera differ, and two crops of one track.
        variety,
        noise,
        /// The spread of a track's likenesses to the gallery.
        spread,
        /// The likeness of one person's tracks: on two cameras, and on one.
        usual_across,
        usual_within,
        /// The shares of tracks followed by another: on another camera, and on the same.
        followed_across,
        followed_within,
        /// The shares of tracks that are someone new, and someone back after a long absence.
        newcomers,
        returns,
    }
}

impl Site {
    /// Whether two people differ less than two crops of one track do.
    pub fn is_in_uniform(&self) -> bool {
        self.variety < self.noise
    }

    pub fn of(gallery: &Gallery, view: View) -> Self {
        let zone = gallery.zone(view.camera);
        let (identities, usual) = (zone.by_seen.len() as f32, &zone.usual);
        let scales = gallery.settings.uses(MatcherPart::Scales);
        let scale = |value: Option<f32>| value.filter(|_| scales).unwrap_or(UNKNOWN);
        Self {
            identities: identities.ln_1p(),
            tracks_an_identity: (zone.tracks.len() as f32 / (identities + 1.0)).ln_1p(),
            cameras: (zone.cameras.len().min(16) as f32).ln(),
            zone_people: zone.look.people.min(2000.0).ln_1p(),
            camera_people: gallery.look(view).people.ln_1p(),
            mean_length: length(&zone.look.means[usize::from(view.colourless)]),
            variety: zone.look.variety.map_or(UNKNOWN, log_distance),
            noise: usual.noise.get().map_or(UNKNOWN, log_distance),
            spread: scale(usual.spread.get()),
            usual_across: scale(usual.likeness[0].get()),
            usual_within: scale(usual.likeness[1].get()),
            followed_across: zone.routes.followed(false),
            followed_within: zone.routes.followed(true),
            newcomers: gallery.transit_model(view.camera).newcomers().ln(),
            returns: zone.returns.get().unwrap_or(UNKNOWN),
        }
    }
}
