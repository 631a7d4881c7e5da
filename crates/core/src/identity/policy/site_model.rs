//! The rule, recalibrated for a model that was learnt on site with no labels.
//!
//! Such a model is fitted to reidd's own links, the wrong ones too, and to few people. So it makes
//! some strangers look more alike than the rule expects. The correction is Platt scaling: log odds are
//! multiplied by a slope, and a shift is added. Both were chosen on Market-1501's training stream, and
//! `benches/learning.py --only calibration` measures what error is left.

use std::sync::{Arc, LazyLock};

use super::rule::{Question, Rule};

const SLOPE: f32 = 0.8;

/// The answers that are stated, with their shifts. A link has none, so what was likelier than not
/// stays so. `Link` is left alone, since it is an input of `Choice`.
const SHIFTS: [(Question, f32); 4] = [
    (Question::Choice, 0.0),
    (Question::Merge, 0.0),
    (Question::Split, 0.0),
    (Question::New, 0.5),
];

impl Rule {
    /// The bundled rule, calibrated for a model with or without an addition learnt on site.
    pub fn calibrated(has_addition: bool) -> Arc<Self> {
        static SCALED: LazyLock<Arc<Rule>> = LazyLock::new(|| {
            let mut rule = Rule::clone(&Rule::bundled());
            for (question, shift) in SHIFTS {
                let network = rule.networks.get_mut(&question).expect("the rule is whole");
                let output = network.layers.last_mut().expect("a network has layers");
                for weight in &mut output.weights {
                    *weight *= SLOPE;
                }
                output.biases[0] = SLOPE * output.biases[0] + shift;
            }
            Arc::new(rule)
        });
        if has_addition {
            SCALED.clone()
        } else {
            Self::bundled()
        }
    }
}
