//! Mistakes in zones, which silently keep cameras from matching each other.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::{Camera, Config, Problem};
use crate::domain::CameraId;

impl Config {
    /// The zone of each camera that has one.
    pub fn zones(&self) -> HashMap<CameraId, String> {
        let zoned = |camera: &Camera| Some((camera.id.clone(), camera.zone.clone()?));
        self.cameras.iter().filter_map(zoned).collect()
    }

    /// Finds two spellings of one zone, or a link that no one can take. A daemon runs despite
    /// either, and tells of it.
    pub fn check_zones(&self) -> Result<(), Problem> {
        let mut spellings = HashMap::new();
        for (place, camera) in self.cameras.iter().enumerate() {
            let Some(zone) = &camera.zone else { continue };
            let plain: String = zone.trim().to_lowercase().nfc().collect();
            let (first, other) = *spellings.entry(plain).or_insert((place, zone));
            if other != zone {
                let message = format!(
                    "{zone:?} and {other:?}, the zone of cameras[{first}], are two zones, whose \
                     cameras never match: spell them alike, or rename one"
                );
                return Err(Problem::new(format!("cameras[{place}].zone"), message));
            }
        }
        for (place, link) in self.links.iter().enumerate() {
            let zone = |id| self.camera(id).map(|camera| &camera.zone);
            if zone(&link.from) != zone(&link.to) {
                let message = format!(
                    "{:?} and {:?} are in different zones, which never match: give both one \
                     `zone`, or remove the link",
                    link.from.as_str(),
                    link.to.as_str()
                );
                return Err(Problem::new(format!("links[{place}]"), message));
            }
        }
        Ok(())
    }
}
