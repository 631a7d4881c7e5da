//! Models of someone else's network, and of a producer's vectors.
//!
//! The ignored tests need ONNX Runtime in `ORT_DYLIB_PATH`. Some also need `REIDD_DATA` to name a
//! folder with `viper`, and with `retail-0286.onnx` and `yolox-nano.onnx` in `networks`.

mod detectors;
mod exports;
#[path = "../harness/mod.rs"]
mod harness;
mod offline;
mod onnx;
mod real;
mod serving;
mod vectors;

use std::path::Path;
use std::process::Output;

use harness::{Site, reidd};

/// `reidd WORDS --json`, in the site's folder.
fn run(site: &Site, words: &str) -> Output {
    let mut command = reidd();
    command.current_dir(site.path("")).args(words.split(' '));
    command.arg("--json").output().unwrap()
}

fn load(path: &Path) -> reidd::Model {
    reidd::Model::from_bytes(&std::fs::read(path).unwrap()).unwrap()
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}
