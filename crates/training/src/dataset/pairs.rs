//! Lists of pairs to verify, in the form of ToyCars (Nowak and Jurie, CVPR 2007): `pairs.txt`
//! beside a folder `imstdsize` of numbered PNG images.

use std::collections::HashMap;
use std::path::Path;

use super::images::PAIRS;
use super::table::read_text;
use super::{DatasetError, Fault, Item, LabelledSet, Place, Role};

const IMAGES: &str = "imstdsize";

/// Two images to be told the same or different, as indices into the set's items.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pair {
    pub items: [usize; 2],
    pub same: bool,
}

/// A verification benchmark.
#[derive(Debug, Clone, PartialEq)]
pub struct PairList {
    /// Every image, with its object as the person. Those of training pairs have the role `train`.
    pub set: LabelledSet,
    /// The testing pairs.
    pub pairs: Vec<Pair>,
    /// Images of training pairs that are not there. Copies of ToyCars often lack some.
    pub absent: Vec<Item>,
}

impl PairList {
    /// Reads `pairs.txt`, named itself or by its folder. Any other path gives `None`.
    pub fn read(path: &Path) -> Result<Option<Self>, DatasetError> {
        let file = if path.is_dir() {
            &path.join(PAIRS)
        } else {
            path
        };
        if !(file.ends_with(PAIRS) && file.is_file()) {
            return Ok(None);
        }
        let place = Place::of(file);
        let (mut items, mut pairs, mut absent) = (Vec::new(), Vec::new(), Vec::new());
        let (mut indices, mut trained) = (HashMap::new(), HashMap::new());
        for (line, number) in read_text(&place)?.lines().zip(1..) {
            if line.trim().is_empty() || line.trim().starts_with('#') {
                continue;
            }
            let place = place.at(number);
            let fields: Result<Vec<i64>, _> = line.split_whitespace().map(str::parse).collect();
            let Ok(&[a, b, of_a, of_b, _, _, same @ (0 | 1), training @ (0 | 1)]) =
                fields.as_deref()
            else {
                return Err(place.error(Fault::MalformedPair));
            };
            let mut ends = [0; 2];
            for (end, (image, object)) in ends.iter_mut().zip([(a, of_a), (b, of_b)]) {
                let person = object.to_string();
                if *trained.entry(object).or_insert(training) != training {
                    return Err(place.error(Fault::TrainedAndTested { person }));
                }
                *end = *indices.entry((image, object)).or_insert_with(|| {
                    let item = Item {
                        file: place.folder().join(IMAGES).join(format!("{image}.png")),
                        person: Some(person),
                        camera: None,
                        role: (training == 1).then_some(Role::Train),
                        place: place.clone(),
                    };
                    let index = items.len();
                    if training == 1 && !item.file.exists() {
                        absent.push(item);
                    } else {
                        items.push(item);
                    }
                    index
                });
            }
            if training == 0 {
                pairs.push(Pair {
                    items: ends,
                    same: same == 1,
                });
            }
        }
        if pairs.iter().all(|pair| pair.same) || pairs.iter().all(|pair| !pair.same) {
            return Err(place.error(Fault::OneSidedPairs));
        }
        let set = LabelledSet {
            place,
            items,
            stream: None,
        };
        Ok(Some(Self { set, pairs, absent }))
    }
}
