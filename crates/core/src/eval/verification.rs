//! Verification: the receiver operating characteristic (ROC) of accepting pairs by their distance.

use super::percent;

/// The shares of mismatches and of matches accepted, in percent, as the threshold rises. It runs
/// from (0, 0) to (100, 100), and pairs at one distance are accepted together.
#[derive(Debug, Clone, PartialEq)]
pub struct Roc(pub Vec<(f64, f64)>);

impl Roc {
    /// From each pair's distance and whether it is a match. There must be some of each kind.
    pub fn of(mut pairs: Vec<(f32, bool)>) -> Self {
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let matches = |pairs: &[(f32, bool)]| pairs.iter().filter(|pair| pair.1).count() as f64;
        let (all_right, all) = (matches(&pairs), pairs.len() as f64);
        let (mut right, mut accepted, mut points) = (0.0, 0.0, vec![(0.0, 0.0)]);
        for tied in pairs.chunk_by(|a, b| a.0 == b.0) {
            right += matches(tied);
            accepted += tied.len() as f64;
            points.push((
                percent(accepted - right, all - all_right),
                percent(right, all_right),
            ));
        }
        Self(points)
    }

    /// Where the share of mismatches accepted equals that of matches rejected, in percent.
    pub fn equal_error_rate(&self) -> f64 {
        let excess = |(wrong, right): (f64, f64)| wrong - (100.0 - right);
        let crossing = self.0.windows(2).find(|step| excess(step[1]) >= 0.0);
        crossing.map_or(50.0, |step| {
            let along = excess(step[0]) / (excess(step[0]) - excess(step[1]));
            step[0].0 + along * (step[1].0 - step[0].0)
        })
    }

    /// Enough of the points to draw the curve: about a thousand at most.
    pub fn thinned(&self) -> Self {
        let mut points = self.0.clone();
        points.dedup_by_key(|(wrong, right)| (5.0 * (*wrong + *right)) as u32);
        Self(points)
    }

    /// The area under the curve, in percent.
    pub fn area(&self) -> f64 {
        let strip = |step: &[(f64, f64)]| (step[1].0 - step[0].0) * (step[0].1 + step[1].1) / 200.0;
        self.0.windows(2).map(strip).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scores(pairs: impl IntoIterator<Item = (f32, bool)>) -> (f64, f64) {
        let roc = Roc::of(pairs.into_iter().collect());
        (roc.equal_error_rate(), roc.area())
    }

    #[test]
    fn worked_examples_score_as_defined() {
        let in_order =
            |kinds: &str| scores((0_u8..).map(f32::from).zip(kinds.chars().map(|c| c == 'y')));
        assert_eq!(in_order("yynn"), (0.0, 100.0));
        assert_eq!(in_order("nnyy"), (100.0, 0.0));
        assert_eq!(in_order("yyynynnn"), (25.0, 93.75));
        assert_eq!(
            scores([(1.0, true), (1.0, false), (1.0, false)]),
            (50.0, 50.0)
        );
    }
}
