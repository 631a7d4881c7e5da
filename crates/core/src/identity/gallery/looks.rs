//! Cameras' looks under a model that is not yet in force, learnt all at once from kept tracks.

use std::collections::BTreeMap;

use super::look::Look;
use super::vector::normalise;
use crate::domain::CameraId;

/// A look takes in this many people at a time, and older ones than these would have faded.
const BATCH: usize = 64;
const LATEST: usize = 512;

/// A camera, and whether it is without colour.
pub type ViewName = (CameraId, bool);

#[derive(Default)]
pub struct Looks(pub(in crate::identity) BTreeMap<ViewName, Look>);

impl Looks {
    /// Takes an embedding for each person in each view, the oldest first.
    pub fn learn(people: impl IntoIterator<Item = (ViewName, Vec<f32>)>) -> Self {
        let mut views = BTreeMap::<_, Vec<_>>::new();
        for (view, mut values) in people {
            normalise(&mut values);
            views.entry(view).or_default().push(values);
        }
        let learn = |(view, units): (ViewName, Vec<Vec<f32>>)| {
            let mut look = Look::default();
            let latest = &units[units.len().saturating_sub(LATEST)..];
            latest.chunks(BATCH).for_each(|batch| look.learn(batch));
            (view, look)
        };
        Self(views.into_iter().map(learn).collect())
    }

    /// An embedding as the matcher would compare it, at unit length.
    pub fn correct(&self, view: &ViewName, mut values: Vec<f32>) -> Vec<f32> {
        normalise(&mut values);
        if let Some(look) = self.0.get(view) {
            look.centre(&mut values, &[]);
            look.whiten(&mut values);
            normalise(&mut values);
        }
        values
    }
}
