//! A model file's JSON header. Each format has its own frozen types, and converts to the next. The
//! working type meets only the newest.

mod v1;
pub mod v2;

use serde::Deserialize;

use super::{Calibration, Departures, ModelError, Provenance, Transits};

#[derive(Debug, Clone)]
pub struct Header {
    /// Of the file that it was read from.
    pub format: u32,
    pub checksum: String,
    pub descriptor: String,
    pub descriptor_version: u32,
    pub resize_filter: String,
    pub imported: Option<v2::Imported>,
    pub calibration: Calibration,
    pub provenance: Provenance,
}

/// All that every format is sure to have.
#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

impl Header {
    pub fn parse(text: &str) -> Result<Self, ModelError> {
        let Versioned { format } = serde_json::from_str(text).map_err(ModelError::damaged)?;
        let v2::Header {
            rest: newest,
            imported,
        } = match format {
            0 => return Err(ModelError::damaged("there is no format 0")),
            1 => v2::Header {
                rest: serde_json::from_str(text).map_err(ModelError::damaged)?,
                imported: None,
            },
            2 => serde_json::from_str(text).map_err(ModelError::damaged)?,
            _ => return Err(ModelError::Newer { format }),
        };
        let link = |v1::Transits { to, count, seconds }| Transits { to, count, seconds };
        let departures = |stored: v1::Departures| Departures {
            camera: stored.camera,
            tracks: stored.tracks,
            newcomers: stored.newcomers,
            links: stored.links.into_iter().map(link).collect(),
        };
        let v1::Provenance {
            method,
            data,
            crops,
            people,
            settings,
        } = newest.provenance;
        Ok(Self {
            format,
            checksum: newest.checksum,
            descriptor: newest.descriptor,
            descriptor_version: newest.descriptor_version,
            resize_filter: newest.resize_filter,
            imported,
            calibration: Calibration {
                transits: newest
                    .calibration
                    .transits
                    .into_iter()
                    .map(departures)
                    .collect(),
                has_addition: false,
            },
            provenance: Provenance {
                method,
                data,
                crops,
                people,
                settings,
            },
        })
    }

    pub fn into_text(self) -> String {
        let link = |Transits { to, count, seconds }| v1::Transits { to, count, seconds };
        let departures = |known: Departures| v1::Departures {
            camera: known.camera,
            tracks: known.tracks,
            newcomers: known.newcomers,
            links: known.links.into_iter().map(link).collect(),
        };
        let Provenance {
            method,
            data,
            crops,
            people,
            settings,
        } = self.provenance;
        let rest = v1::Header {
            format: self.format,
            checksum: self.checksum,
            descriptor: self.descriptor,
            descriptor_version: self.descriptor_version,
            resize_filter: self.resize_filter,
            calibration: v1::Calibration {
                transits: self
                    .calibration
                    .transits
                    .into_iter()
                    .map(departures)
                    .collect(),
            },
            provenance: v1::Provenance {
                method,
                data,
                crops,
                people,
                settings,
            },
        };
        let newest = v2::Header {
            rest,
            imported: self.imported,
        };
        serde_json::to_string(&newest).expect("a header is plain data")
    }
}
