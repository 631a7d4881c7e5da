//! A method, its settings, and what is done to the descriptors before it sees them.

use std::collections::BTreeMap;

use ndarray::Array1;

use crate::dataset::LabelledSet;
use crate::descriptor::Descriptor;
use crate::metric::{Method, Scaling, Settings};

/// The widest int8 model of `lomo-plus` that stays under 8 MB. More dimensions rank no better.
const DIMENSIONS: usize = 192;
/// As many kernel anchors as then still fit.
const ANCHORS: usize = 320;
/// With fewer people than this, a model of them alone ranks no better than the bundled one.
const FEW_PEOPLE: usize = 100;

/// How to fit a model.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Recipe {
    pub method: Method,
    pub settings: Settings,
    /// Whether each track is averaged to one row, each crop with its mirror image, and the
    /// blocks of `lomo-plus` are weighted.
    pub tuned: bool,
    /// Whether the bundled model's directions join the training people. A few people then refine
    /// that model, and many replace it.
    pub blend: bool,
}

impl Recipe {
    /// The method as its paper has it.
    pub fn paper(method: Method) -> Self {
        Self {
            method,
            settings: Settings::default(),
            tuned: false,
            blend: false,
        }
    }

    /// The best recipe found for serving.
    pub fn tuned(method: Method) -> Self {
        let settings = Settings {
            relaxation: 2.0,
            kernel_width: if method == Method::Nk3ml { 16.0 } else { 1.0 },
            ..Settings::default()
        };
        let recipe = Self {
            settings,
            tuned: true,
            ..Self::paper(method)
        };
        match method {
            // These have rules of their own for the number of dimensions.
            Method::Dpca | Method::None => recipe,
            _ => recipe.with_dimensions(DIMENSIONS),
        }
    }

    /// A tuned recipe builds on the bundled model if the sets are a site's own recordings, or too
    /// small to stand alone. On recordings it whitens, which costs rank-1 but makes fewer wrong links.
    #[must_use]
    pub fn suited_to(mut self, sets: &[LabelledSet], descriptor: &Descriptor) -> Self {
        let people: usize = sets.iter().map(|set| set.people().len()).sum();
        let needs_a_base = people < FEW_PEOPLE || all_streams(sets);
        self.blend = self.tuned && needs_a_base && can_blend(descriptor, self.method);
        if self.tuned && all_streams(sets) {
            self.settings.whitening = 0.4;
        }
        self
    }

    /// This recipe with at most this many dimensions.
    #[must_use]
    pub fn with_dimensions(mut self, dimensions: usize) -> Self {
        self.settings.dimensions = Some(dimensions);
        let anchors = (dimensions.saturating_mul(ANCHORS) / DIMENSIONS).max(ANCHORS);
        self.settings.anchors = self.tuned.then_some(anchors);
        self
    }

    /// What each of a descriptor's values is multiplied by.
    pub(super) fn weights(&self, descriptor: &Descriptor) -> Array1<f32> {
        match self.takes_weights() {
            true => descriptor.weights().into(),
            false => Array1::ones(descriptor.len()),
        }
    }

    /// Weights end up in the linear stage, so a method that has none takes none.
    fn takes_weights(&self) -> bool {
        self.tuned && !matches!(self.method, Method::Knfst | Method::None)
    }

    /// The most rows to fit to. A Cholesky factor costs a thirtieth of an eigenproblem.
    pub(super) fn max_rows(&self) -> usize {
        match self.method {
            Method::Nk3ml | Method::Nfst if self.settings.relaxation >= 0.01 => 7000,
            _ => 4000,
        }
    }

    /// Whether two recipes that differ only in their method make the same rows of this many crops.
    pub(super) fn has_same_rows(&self, other: &Self, crops: usize) -> bool {
        let rows = |recipe: &Self| (recipe.takes_weights(), recipe.max_rows().min(crops));
        rows(self) == rows(other)
    }

    /// The settings that the method uses, for a model's provenance.
    pub(super) fn summary(&self) -> BTreeMap<String, String> {
        use Method::{Dlda, Dpca, Knfst, Nfst, Nk3ml};
        let settings = &self.settings;
        let used = |by: &[Method], value: String| by.contains(&self.method).then_some(value);
        let scaling = match settings.scaling {
            Scaling::Mean => "mean",
            Scaling::Max => "max",
        };
        let entries = [
            (
                "recipe",
                Some(if self.tuned { "tuned" } else { "paper" }.into()),
            ),
            ("blend", self.blend.then(|| "bundled".into())),
            (
                "relaxation",
                used(&[Nk3ml, Nfst, Knfst], settings.relaxation.to_string()),
            ),
            (
                "kernel-width",
                used(&[Nk3ml, Knfst], settings.kernel_width.to_string()),
            ),
            ("whitening", used(&[Nk3ml], settings.whitening.to_string())),
            (
                "drop",
                settings
                    .dropped
                    .and_then(|m| used(&[Dlda, Dpca], m.to_string())),
            ),
            ("scaling", used(&[Dpca], scaling.into())),
        ];
        (entries
            .into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value?))))
        .collect()
    }
}

pub(super) fn can_blend(descriptor: &Descriptor, method: Method) -> bool {
    matches!(method, Method::Nk3ml | Method::Nfst) && descriptor.is_lomo_plus()
}

/// Whether every set is a recording, with cameras and times.
pub(super) fn all_streams(sets: &[LabelledSet]) -> bool {
    sets.iter().all(|set| set.stream.is_some())
}
