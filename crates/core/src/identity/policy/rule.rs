//! The fitted rule: one network for each question. `reidd fit-rule` makes its file.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::network::Network;

/// The version of the file's layout.
pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// Is this track that identity's person, taking the two by themselves?
    Link,
    /// And given the other candidates?
    Choice,
    /// Is it no one in the gallery?
    New,
    /// Are these two identities one person?
    Merge,
    /// Are the two most unlike halves of this identity one person?
    Split,
    /// Is this track one person, before and after its greatest change?
    Cut,
    /// Is this crop, which has no track, the next of that one?
    Gather,
    /// Are these two sets of tracks one person, by geometry alone?
    Geometry,
    /// [`Self::Choice`] again, with the evidence of geometry.
    FloorChoice,
    /// The same for [`Self::New`].
    FloorNew,
    /// The same for [`Self::Merge`] and [`Self::Split`].
    FloorMerge,
    /// Is this track one person, before and after it changes company on another camera?
    FloorCut,
    /// Is this track its person's first?
    First,
    /// Will its person turn out to have another identity too?
    Elsewhere,
}

impl Question {
    /// Those that are asked only where cameras overlap. They take the others' answers as inputs.
    pub const FLOOR: [Self; 5] = [
        Self::Geometry,
        Self::FloorChoice,
        Self::FloorNew,
        Self::FloorMerge,
        Self::FloorCut,
    ];
    /// Those that decide nothing, and are asked for reports and quality figures.
    pub const CENSUS: [Self; 2] = [Self::First, Self::Elsewhere];
    pub const ORDINARY: [Self; 7] = [
        Self::Link,
        Self::Choice,
        Self::New,
        Self::Merge,
        Self::Split,
        Self::Cut,
        Self::Gather,
    ];
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub format: u32,
    /// The data sets, and the number of sites drawn from them.
    pub data: Vec<String>,
    pub sites: usize,
    pub overlapping_sites: usize,
    pub networks: BTreeMap<Question, Network>,
}

impl Rule {
    /// The rule that is built into reidd.
    pub fn bundled() -> Arc<Self> {
        static BUNDLED: LazyLock<Arc<Rule>> = LazyLock::new(|| {
            let text = include_str!("../../../models/rule.json");
            serde_json::from_str(text).expect("the bundled rule is sound")
        });
        BUNDLED.clone()
    }

    /// The log odds that the answer is yes.
    pub fn ask(&self, question: Question, values: &[f32]) -> f32 {
        self.networks[&question].log_odds(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bundled_rule_was_fitted_to_the_evidence_as_it_is_now() {
        let rule = Rule::bundled();
        assert_eq!(rule.format, FORMAT);
        for question in [&Question::ORDINARY[..], &Question::FLOOR, &Question::CENSUS].concat() {
            let inputs = rule.networks[&question].inputs.iter();
            let fitted = Vec::from_iter(inputs.map(|input| input.name.clone()));
            assert_eq!(fitted, question.inputs(), "run `reidd fit-rule`");
        }
    }
}
