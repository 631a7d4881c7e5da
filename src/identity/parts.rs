//! The parts of the matcher that can be turned off, to measure what each adds.

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    /// Taking each camera's mean off its embeddings, and the whitening that follows it
    Centring,
    /// Shrinking each camera's strongest axes
    Whitening,
    /// Learning what a similarity means for each pair of cameras
    Scales,
    /// Learning the camera graph
    Transits,
    /// Discounting people who resemble everyone
    Commonness,
    /// Discounting large identities on a crowded site
    Size,
    /// Assigning simultaneous tracks jointly
    Joint,
    /// Merging identities on pooled evidence
    Merges,
    /// Every change to a first decision that no hard limit forces
    Revisions,
}
