//! How long work tells of its progress without printing.

/// Follows a long job through its stages. `()` follows nothing.
pub trait Progress: Sync {
    /// A stage of this many steps begins, and the one before it is over.
    fn begin(&self, stage: &str, steps: usize);
    /// This many more steps are done.
    fn advance(&self, steps: usize);
}

impl Progress for () {
    fn begin(&self, _: &str, _: usize) {}
    fn advance(&self, _: usize) {}
}
