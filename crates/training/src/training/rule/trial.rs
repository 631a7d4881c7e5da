//! Scores a rule on a data set that it was not fitted to, which is what a new site can expect.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::outcome::{FinishedSite, Recording};
use super::people::People;
use super::rng::Rng;
use super::sites::Site;
use super::{Fitted, passing};
use crate::identity::Settings;

/// Each figure is a mean over this many sites.
const SITES: u64 = 8;

/// In percent.
#[derive(Debug, Serialize)]
pub struct Figures {
    pub idf1: f64,
    pub pair_precision: f64,
    /// How far the estimate of people is above the truth, and how often its interval holds that.
    pub count_error: f64,
    pub covered: f64,
}

#[derive(Debug, Serialize)]
pub struct Trial {
    pub data: String,
    pub by_network: bool,
    /// Where everyone passes two cameras once, and where they pass one, so that every link is wrong.
    pub two_cameras: Figures,
    pub one_camera: Figures,
}

impl Trial {
    pub fn of(people: &People, fitted: &Fitted) -> Self {
        Self {
            data: people.name.clone(),
            by_network: people.by_network,
            two_cameras: figures(people, 2, fitted),
            one_camera: figures(people, 1, fitted),
        }
    }
}

fn figures(people: &People, cameras: usize, fitted: &Fitted) -> Figures {
    let (rule, estimator) = (
        Arc::new(fitted.rule.clone()),
        Arc::new(fitted.estimator.clone()),
    );
    let one_site = |seed| {
        let shots = passing::standard(people, cameras, &mut Rng::new(seed));
        let mut outcome =
            FinishedSite::of(Recording::of(Site::new(Settings::default(), shots), &rule));
        outcome.answer_census(&rule);
        let (score, count) = (outcome.score(), outcome.count(&estimator));
        let error = count.people - outcome.people() as f64;
        Figures {
            idf1: score.idf1,
            pair_precision: score.pair_precision,
            count_error: 100.0 * error / outcome.people() as f64,
            covered: 100.0 * f64::from(error.abs() <= count.margin(estimator.shared_error)),
        }
    };
    let sites: Vec<_> = (0..SITES).into_par_iter().map(one_site).collect();
    let mean = |of: fn(&Figures) -> f64| sites.iter().map(of).sum::<f64>() / SITES as f64;
    Figures {
        idf1: mean(|figures| figures.idf1),
        pair_precision: mean(|figures| figures.pair_precision),
        count_error: mean(|figures| figures.count_error),
        covered: mean(|figures| figures.covered),
    }
}
