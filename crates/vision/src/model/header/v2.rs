//! The header of format 2, frozen: never edit these types. It is that of format 1 with one more key,
//! for a descriptor that is not reidd's own. Its file may also hold what a site has added. A model
//! that needs neither is written as format 1.

use serde::{Deserialize, Serialize};

use super::v1;

#[derive(Serialize, Deserialize)]
pub struct Header {
    #[serde(flatten)]
    pub rest: v1::Header,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Imported {
    pub name: String,
    pub length: usize,
    /// Without this, the values come from a producer.
    pub network: Option<Network>,
}

/// Its graph is the tensor `network.graph`, and each side file is `network.file.` and its name.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Network {
    pub width: u16,
    pub height: u16,
    pub colours_first: bool,
    pub element: Element,
    pub batch: u8,
    pub bgr: bool,
    pub mean: [f32; 3],
    pub std: [f32; 3],
    pub output: String,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    F32,
    F16,
    U8,
}
