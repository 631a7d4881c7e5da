//! What the matcher learns from its own decisions: each camera's mean appearance (its look), the
//! routes between cameras, and the usual similarities. Tracks that never moved are left out.

use std::collections::BTreeMap;

use super::{Editor, Record};
use crate::domain::TrackKey;
use crate::identity::gallery::vector::{add_scaled, scale};
use crate::identity::gallery::{
    AWAY_SECONDS, Baselines, BinPosition, CameraIndex, Look, MAX_LINKS, Routes, TrackSlot, View,
    ZoneAssociation, ZoneLook,
};
use crate::identity::settings::MatcherPart;
use crate::model::Departures;

/// Looks are updated in batches, since every vector in the zone must then be corrected again. A
/// batch is this share of the zone's people, up to a limit.
const BATCH_SHARE: f32 = 1.0 / 16.0;
const MAX_BATCH: f32 = 96.0;
/// A zone's mean is shrunk towards zero as if by this many more people.
const PRIOR_PEOPLE: f32 = 3.0;
/// The transits that come with a model count as this many tracks a camera at most.
const KNOWN_TRACKS: f32 = 100.0;

/// A track that may have been the one before another, of the same person.
pub struct Predecessor {
    pub track: TrackSlot,
    pub likeness: f32,
    pub probability: f32,
}

impl Editor {
    /// Queues a track for its camera's look. Each person counts once, however often they pass. A
    /// track that is skipped for that reason may be added later, if it moves to another identity.
    pub fn learn_look(&mut self, slot: TrackSlot) {
        let (gallery, track) = (&self.gallery, &self.gallery[slot]);
        let known = track.identity.is_some_and(|identity| {
            let learnt =
                |&other: &TrackSlot| gallery[other].learnt && gallery[other].view() == track.view();
            gallery[identity].released > 0 || gallery[identity].tracks.iter().any(learnt)
        });
        if known
            || track.is_scrap
            || track.path.is_still()
            || !gallery.settings.uses(MatcherPart::Centring)
        {
            return;
        }
        let (camera, key, noise) = (track.camera, track.key, track.appearance.noise);
        self.track_mut(slot).learnt = true;
        let zone = self.zone_mut(camera);
        if let Some(noise) = noise {
            zone.usual.noise.add(noise, 1.0);
        }
        zone.waiting.push(key);
        if zone.waiting.len() as f32 >= (BATCH_SHARE * zone.look.people).clamp(1.0, MAX_BATCH) {
            self.update_looks(camera);
        }
    }

    /// Takes the tracks that wait in a camera's zone into their looks.
    pub(super) fn update_looks(&mut self, camera: CameraIndex) {
        let mut batches = BTreeMap::<View, Vec<_>>::new();
        for key in std::mem::take(&mut self.zone_mut(camera).waiting) {
            let track = &self.gallery[self.gallery.track_by_key[&key]];
            batches
                .entry(track.view())
                .or_default()
                .push(track.appearance.direction.unit());
        }
        for (view, units) in batches {
            self.look_mut(view).learn(&units);
        }
        self.pool_looks(self.gallery[camera].zone);
    }

    pub(super) fn look_mut(&mut self, view: View) -> &mut Look {
        self.journal.note(Record::Look(view));
        &mut self.gallery.cameras[view.camera.0 as usize].looks[usize::from(view.colourless)]
    }

    /// Works out a zone's look from its cameras', as a new generation.
    pub(super) fn pool_looks(&mut self, zone: usize) {
        self.generations += 1;
        let mut pooled = ZoneLook {
            generation: self.generations,
            ..ZoneLook::default()
        };
        let (mut scatter, mut differences) = (0.0, 0.0);
        for (kind, mean) in pooled.means.iter_mut().enumerate() {
            let mut people = 0.0;
            for &camera in &self.gallery.zones[zone].cameras {
                let look = &self.gallery[camera].looks[kind];
                mean.resize(mean.len().max(look.sum.len()), 0.0);
                add_scaled(mean, 1.0, &look.sum);
                people += look.people;
                scatter += look.scatter;
                differences += (look.people - 1.0).max(0.0);
            }
            scale(mean, (people + PRIOR_PEOPLE).recip());
            pooled.people += people;
        }
        pooled.variety = (differences > 0.5).then(|| scatter / differences);
        self.gallery.zones[zone].look = pooled;
    }

    /// Keeps a track that is to be erased from going into its camera's look.
    pub(super) fn unlearn(&mut self, slot: TrackSlot) {
        let (camera, key) = (self.gallery[slot].camera, self.gallery[slot].key);
        self.zone_mut(camera).waiting.retain(|&other| other != key);
    }

    pub(super) fn clear_looks(&mut self, camera: CameraIndex) {
        for colourless in [false, true] {
            *self.look_mut(View { camera, colourless }) = Look::default();
        }
    }

    /// Drops all that was learnt of one model's embeddings. The gallery must be empty.
    pub fn unlearn_appearance(&mut self) {
        self.gallery.dimensions = None;
        for camera in self.gallery.camera_indexes() {
            self.clear_looks(camera);
            self.zone_mut(camera).usual = Baselines::default();
            *self.zone_association_mut(self.gallery[camera].zone) = ZoneAssociation::default();
        }
        (0..self.gallery.zones.len()).for_each(|zone| self.pool_looks(zone));
    }

    /// Updates the routes from a track's possible predecessors. Each is weighted by its
    /// probability, so even a link that was too unsure to report contributes.
    pub fn learn_arrival(&mut self, slot: TrackSlot, origins: &[Predecessor], spread: Option<f32>) {
        if self.gallery[slot].path.is_still() {
            return;
        }
        let to = self.gallery[slot].camera;
        let known: f32 = origins.iter().map(|origin| origin.probability).sum();
        let transits = self.gallery.settings.uses(MatcherPart::Transits);
        if transits {
            self.zone_mut(to).routes.count_track();
            self.routes_mut(to).count_track((1.0 - known).max(0.0));
        }
        let mut returns = 0.0;
        for origin in origins {
            let (earlier, share) = (
                &self.gallery[origin.track],
                origin.probability / known.max(1.0),
            );
            let (from, seconds) = (earlier.camera, self.gallery[slot].transit_from(earlier));
            let (kind, place) = (usize::from(from == to), BinPosition::of(seconds));
            returns += share * f32::from(seconds > AWAY_SECONDS);
            self.zone_mut(to).usual.likeness[kind].add(origin.likeness, share);
            if transits {
                self.zone_mut(to).routes.transits[kind].add(place, share);
                if let Some(dropped) = self.routes_mut(from).count_transit(to, place, share) {
                    self.gallery.learnt.remove(&(dropped, from));
                }
                self.gallery.learnt.insert((to, from));
            }
        }
        let zone = self.zone_mut(to);
        zone.returns.add(returns, 1.0);
        if let Some(spread) = spread {
            zone.usual.spread.add(spread, 1.0);
        }
    }

    /// The next track of a camera's zone to be looked at again, going round them all in turn.
    pub fn next_to_revisit(&mut self, camera: CameraIndex) -> Option<TrackSlot> {
        let zone = self.zone_mut(camera);
        let later = zone.tracks.range(TrackKey::new(zone.revisited.get() + 1)..);
        let (&key, &slot) = later.chain(&zone.tracks).next()?;
        zone.revisited = key;
        Some(slot)
    }

    /// Starts a camera that nothing has been learnt of from the transits that came with a model.
    /// They count as few tracks, so the present soon outweighs them.
    pub fn seed_routes(&mut self, camera: CameraIndex, known: &Departures) {
        let tracks = (known.tracks as f32).clamp(1.0, KNOWN_TRACKS);
        let worth = |count: u32| tracks * (count as f32 / known.tracks as f32).min(1.0);
        let mut routes = Routes {
            tracks,
            newcomers: worth(known.newcomers),
            ..Routes::default()
        };
        for link in known.links.iter().take(MAX_LINKS) {
            let (to, each) = (
                self.camera(&link.to),
                worth(link.count) / link.seconds.len() as f32,
            );
            for &seconds in &link.seconds {
                routes.count_transit(to, BinPosition::of(seconds), each);
            }
        }
        self.set_routes(camera, routes);
    }

    fn routes_mut(&mut self, camera: CameraIndex) -> &mut Routes {
        self.journal.note(Record::Routes(camera));
        &mut self.gallery.cameras[camera.0 as usize].routes
    }

    pub(super) fn set_routes(&mut self, camera: CameraIndex, routes: Routes) {
        let links = Vec::from_iter(routes.links.keys().map(|&to| (to, camera)));
        for to in std::mem::replace(self.routes_mut(camera), routes)
            .links
            .into_keys()
        {
            self.gallery.learnt.remove(&(to, camera));
        }
        self.gallery.learnt.extend(links);
    }
}
