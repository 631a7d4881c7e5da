//! `reidd import`: a model of someone else's network, and a check of how it is fed.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::TrainingError;
use super::files::read_item;
use crate::crop::Crop;
use crate::dataset::Item;
use crate::descriptor::{Descriptor, Source};
use crate::domain::Progress;
use crate::identity::vector::{add_scaled, cosine};
use crate::metric::Classes;
use crate::network::{Colours, Convention, Graph, MAX_BYTES, Network, NetworkError, Scaling};

/// The check takes at most this many crops, and this many of one person.
const CROPS: usize = 64;
const CROPS_OF_ONE: usize = 4;
/// With fewer people it can tell nothing.
const FEWEST_PEOPLE: usize = 4;
/// Another preprocessing is reported if it separates people this many times better.
const FAR_BETTER: f32 = 1.15;
/// Two ways that are this close are as good as each other.
const AS_GOOD: f32 = 0.98;

/// Reads an ONNX file, and the side files that it names.
pub fn read_graph(path: &Path) -> Result<Graph, TrainingError> {
    let unusable = |cause| TrainingError::Network {
        file: path.to_owned(),
        cause,
    };
    let bytes = read_bounded(path).map_err(|cause| TrainingError::Read {
        file: path.to_owned(),
        cause,
    })?;
    if bytes.len() > MAX_BYTES {
        return Err(unusable(NetworkError::TooLarge));
    }
    let side_file =
        |name: &str| read_bounded(&path.with_file_name(name)).map_err(|cause| cause.to_string());
    Graph::gather(&bytes, side_file).map_err(unusable)
}

/// Reads one byte past the limit at most.
fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// How well a network tells some people apart under one preprocessing.
#[derive(Debug, Clone, Serialize)]
pub struct Trial {
    /// The flags that ask for it.
    pub flags: String,
    /// How much more alike two crops of one person are than two of strangers, in standard deviations.
    pub separation: f32,
}

/// The way that was asked for, and then each other usual one.
pub struct Trials(pub Vec<Trial>);

impl Trials {
    /// Tries a network on some crops. Where no one has two, each is paired with an altered copy.
    pub fn run(
        network: &Network,
        items: &[Item],
        progress: &dyn Progress,
    ) -> Result<Self, TrainingError> {
        let (crops, people) = choose_crops(items)?;
        let mut scalings = vec![network.wiring().input.scaling];
        for convention in Convention::ALL {
            for colours in [Colours::Rgb, Colours::Bgr] {
                let scaling = Scaling {
                    colours,
                    ..convention.scaling()
                };
                if !scalings.contains(&scaling) {
                    scalings.push(scaling);
                }
            }
        }
        progress.begin("Trying each input", scalings.len());
        let trial = |&scaling: &Scaling| {
            let rows = Descriptor::from(Source::Network(network.with_scaling(scaling)))
                .describe_all(&crops)?;
            progress.advance(1);
            Ok(Trial {
                flags: scaling.to_string(),
                separation: separation(rows, &people),
            })
        };
        let trials: Result<_, TrainingError> = scalings.par_iter().map(trial).collect();
        Ok(Self(trials?))
    }

    /// The best way, if it is far better than the one asked for.
    pub fn far_better(&self) -> Option<&Trial> {
        let best = self
            .0
            .iter()
            .map(|trial| trial.separation)
            .fold(0.0, f32::max);
        let as_good = self
            .0
            .iter()
            .filter(|trial| trial.separation >= AS_GOOD * best);
        // A network that normalises its own input scores the same under any scaling.
        let simplest = as_good.min_by_key(|trial| trial.flags.len())?;
        (best > FAR_BETTER * self.0[0].separation.max(0.0)).then_some(simplest)
    }
}

/// Some crops, and the number of each one's person.
fn choose_crops(items: &[Item]) -> Result<(Vec<Crop>, Vec<usize>), TrainingError> {
    let labels = items
        .iter()
        .enumerate()
        .map(|(place, item)| item.person.as_ref().ok_or(place));
    let mut groups = Classes::new(labels).members();
    if groups.iter().filter(|group| group.len() > 1).count() >= FEWEST_PEOPLE {
        groups.retain(|group| group.len() > 1);
    }
    if groups.len() < FEWEST_PEOPLE {
        return Err(TrainingError::TooFewToCheck {
            people: groups.len(),
            least: FEWEST_PEOPLE,
        });
    }
    let (mut crops, mut people) = (Vec::new(), Vec::new());
    let step = (groups.len() * CROPS_OF_ONE / CROPS).max(1);
    for (person, group) in groups
        .iter()
        .step_by(step)
        .take(CROPS / CROPS_OF_ONE)
        .enumerate()
    {
        for &place in group.iter().step_by(group.len().div_ceil(CROPS_OF_ONE)) {
            crops.push(read_item(&items[place])?);
        }
        if group.len() == 1 {
            crops.push(altered(&crops[crops.len() - 1]));
        }
        people.resize(crops.len(), person);
    }
    Ok((crops, people))
}

/// The crop as another camera might have taken it: mirrored, boxed more tightly, dimmer and warmer.
fn altered(crop: &Crop) -> Crop {
    let (width, height) = (crop.width() as usize, crop.height() as usize);
    let (left, top) = (width / 8, height / 12);
    let mut pixels = Vec::new();
    for row in crop.flipped().rgb().chunks_exact(3 * width).skip(top) {
        for &[r, g, b] in &row.as_chunks().0[left..] {
            pixels.extend(
                [(r, 0.85), (g, 0.75), (b, 0.62)]
                    .map(|(value, gain)| (f32::from(value) * gain) as u8),
            );
        }
    }
    Crop::from_rgb((width - left) as u32, (height - top) as u32, pixels)
}

fn separation(mut rows: Vec<Vec<f32>>, people: &[usize]) -> f32 {
    let mut mean = vec![0.0; rows[0].len()];
    for row in &rows {
        add_scaled(&mut mean, (rows.len() as f32).recip(), row);
    }
    rows.iter_mut().for_each(|row| add_scaled(row, -1.0, &mean));
    let (mut same, mut different) = (Vec::new(), Vec::new());
    for a in 0..rows.len() {
        for b in 0..a {
            let kind = if people[a] == people[b] {
                &mut same
            } else {
                &mut different
            };
            kind.push(cosine(&rows[a], &rows[b]));
        }
    }
    let [same, different] = [same, different].map(ndarray::Array1::from);
    let gap = same.mean().unwrap_or(0.0) - different.mean().unwrap_or(0.0);
    let separation = gap / different.std(0.0);
    if separation.is_finite() {
        separation
    } else {
        0.0
    }
}
