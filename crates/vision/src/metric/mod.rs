//! Metric learning: NK3ML, Discriminative PCA and the baselines of their papers.
//!
//! Every method takes n labelled descriptors of length d and gives a [`Projection`], whose outputs
//! rank by Euclidean distance. All work from the n x n Gram matrix, in O(n^2 d + n^3) time, and
//! none forms a d x d matrix.

mod classes;
mod direct_lda;
mod dpca;
mod kernel;
mod method;
mod null_space;
mod projection;
mod samples;
#[cfg(test)]
mod tests;
mod xqda;

pub use classes::Classes;
pub use method::{Method, Scaling, Settings};
pub use projection::{KernelStage, LinearStage, Projection, squared_distances};
pub use samples::Samples;

use crate::linalg::LinalgError;

/// Why a method could not be fitted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FitError {
    /// There is nobody to tell apart.
    #[error("training needs crops of at least 2 people, and has {people}")]
    TooFewPeople { people: usize },
    /// Nothing shows how one person's look varies.
    #[error("no person has two crops: training needs some people seen more than once")]
    NoRepeats,
    /// XQDA has no pair to learn from.
    #[error("no person is seen by two cameras, which xqda needs: choose another method")]
    NoCrossCameraPairs,
    /// The descriptors do not vary between people.
    #[error("the crops of different people do not differ: check that they are not copies")]
    NoDifference,
    /// Crops of one person vary in every direction that tells people apart.
    #[error(
        "no direction puts each person's crops on one point, since the {crops} crops span too few \
         dimensions: use a relaxation above 0"
    )]
    NoNullSpace { crops: usize },
    /// Direct LDA was told to drop more than it has.
    #[error("cannot drop {dropped} of {directions} discriminant directions: drop fewer")]
    DropsTooMany { dropped: usize, directions: usize },
    /// A factorisation failed.
    #[error(transparent)]
    Linalg(#[from] LinalgError),
}

/// Fits a method to training samples.
pub fn fit(method: Method, samples: &Samples, settings: &Settings) -> Result<Projection, FitError> {
    if method != Method::None {
        samples.check(method != Method::Pca)?;
    }
    let dimensions = settings.dimensions.unwrap_or(usize::MAX);
    let linear = |dual: ndarray::Array2<f64>| Projection {
        linear: Some(samples.linear_stage(dual.view())),
        kernel: None,
    };
    let null_space = || {
        let (gram, classes) = (samples.gram().view(), samples.classes());
        null_space::fit(gram, classes, settings.relaxation, dimensions)
    };
    Ok(match method {
        Method::None => Projection::default(),
        Method::Nfst => linear(null_space()?.dual),
        Method::Nk3ml => {
            let space = null_space()?;
            let stage = kernel::maximum_margin(space.points.view(), samples.classes(), settings)?;
            Projection {
                kernel: Some(stage),
                ..linear(space.dual)
            }
        }
        Method::Knfst => Projection {
            linear: None,
            kernel: Some(kernel::null_space(samples, settings)?),
        },
        Method::Xqda => linear(xqda::fit(samples, dimensions)?),
        Method::Pca => {
            let kept = settings.dimensions.unwrap_or(samples.classes().count() - 1);
            linear(samples.span()?.leading(kept).scaled(-0.5))
        }
        Method::Dlda => linear(direct_lda::fit(samples, settings)?),
        Method::Dpca => linear(dpca::fit(samples, settings)?),
    })
}
