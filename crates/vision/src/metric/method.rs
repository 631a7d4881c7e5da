//! The methods' names and settings.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A way to learn a projection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The null space, then a kernel maximum margin stage (Ali and Chaudhuri 2018).
    Nk3ml,
    /// The null Foley-Sammon transform: NK3ML's first stage alone.
    Nfst,
    /// The null space of a Gaussian kernel on the descriptors (Zhang et al. 2016).
    Knfst,
    /// Cross-view quadratic discriminant analysis (Liao et al. 2015).
    Xqda,
    /// Discriminative PCA (Qiao 2019).
    Dpca,
    /// Direct linear discriminant analysis.
    Dlda,
    /// Principal components.
    Pca,
    /// The descriptor as it is.
    None,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 8] = [
        Self::Nk3ml,
        Self::Nfst,
        Self::Knfst,
        Self::Xqda,
        Self::Dpca,
        Self::Dlda,
        Self::Pca,
        Self::None,
    ];

    /// The name used on the command line and in model files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nk3ml => "nk3ml",
            Self::Nfst => "nfst",
            Self::Knfst => "knfst",
            Self::Xqda => "xqda",
            Self::Dpca => "dpca",
            Self::Dlda => "dlda",
            Self::Pca => "pca",
            Self::None => "none",
        }
    }
}

/// A name that is no method's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{name:?} is not a method: choose from {}", Method::ALL.map(Method::name).join(", "))]
pub struct UnknownMethod {
    name: String,
}

impl FromStr for Method {
    type Err = UnknownMethod;

    fn from_str(name: &str) -> Result<Self, UnknownMethod> {
        let named = |method: &Self| method.name().eq_ignore_ascii_case(name.trim());
        (Self::ALL.into_iter().find(named)).ok_or_else(|| UnknownMethod { name: name.into() })
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What Discriminative PCA divides each scatter matrix by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scaling {
    /// The mean of its entries.
    #[default]
    Mean,
    /// Its largest entry.
    Max,
}

/// The methods' settings. The default gives each method as its paper has it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    /// The ridge on the within-class scatter of `nk3ml`, `nfst` and `knfst`, as a multiple of the
    /// mean squared within-class residual. 0 is the exact null space.
    pub relaxation: f64,
    /// The width of a Gaussian kernel, as a multiple of the mean squared distance in training.
    pub kernel_width: f64,
    /// How far `nk3ml` evens out its axes: each is divided by its spread among the training people,
    /// raised to this power. A few strong axes make everyone in common clothes look alike.
    pub whitening: f64,
    /// The most dimensions that each stage keeps; `dpca`'s p.
    pub dimensions: Option<usize>,
    /// The most class points that `nk3ml`'s kernel stage keeps: those of the largest classes.
    pub anchors: Option<usize>,
    /// The directions of most within-class scatter that `dlda` and `dpca` drop; `dpca`'s m.
    pub dropped: Option<usize>,
    /// How `dpca` scales its scatter matrices.
    pub scaling: Scaling,
    /// Whether the people to be recognised are the training people themselves. `dpca` then chooses
    /// m and p on held-out images of them, and otherwise on held-out people.
    pub closed_set: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            relaxation: 0.0,
            kernel_width: 1.0,
            whitening: 0.0,
            dimensions: None,
            anchors: None,
            dropped: None,
            scaling: Scaling::Mean,
            closed_set: false,
        }
    }
}
