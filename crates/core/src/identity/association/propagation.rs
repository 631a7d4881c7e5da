//! Belief propagation for matching each track with at most one predecessor and one successor.
//!
//! It extends Williams and Lau (IEEE Trans. Aerospace and Electronic Systems, 2014) by one factor: how
//! likely a track is to be followed depends on whether it has a predecessor. With `incoming` and
//! `outgoing` the sums of the messages that reach a track, its four states have these weights:
//!
//! | | Not followed | Followed |
//! |---|---|---|
//! | Newcomer | `unfollowed[0]` | `persistence[0] * outgoing` |
//! | Preceded | `incoming * unfollowed[1]` | `incoming * persistence[1] * outgoing` |

/// What the model says of one track by itself.
#[derive(Clone, Copy)]
pub struct Prior {
    /// For a newcomer, and for a track that has a predecessor.
    pub unfollowed: [f32; 2],
    pub persistence: [f32; 2],
    /// The odds of a predecessor from before the window, against none.
    pub outside: f32,
}

/// The sums of the messages that reach one track. Sums are f64, since one message is taken off again.
#[derive(Clone, Copy, Default)]
struct Sums {
    incoming: f64,
    outgoing: f64,
}

impl Prior {
    /// The weights of the four states: by whether it is preceded, and then by whether it is followed.
    fn weights(&self, Sums { incoming, outgoing }: Sums) -> [[f64; 2]; 2] {
        let (incoming, outgoing) = (
            incoming.max(0.0) + f64::from(self.outside),
            outgoing.max(0.0),
        );
        let stage = |stage: usize, weight: f64| {
            let followed = f64::from(self.persistence[stage]) * outgoing;
            [
                weight * f64::from(self.unfollowed[stage]),
                weight * followed,
            ]
        };
        [stage(0, 1.0), stage(1, incoming)]
    }

    /// The message to one predecessor. `others` leaves out what that predecessor sent.
    fn message_backward(&self, others: Sums) -> f64 {
        let taken =
            f64::from(self.unfollowed[1]) + f64::from(self.persistence[1]) * others.outgoing;
        taken / self.weights(others).as_flattened().iter().sum::<f64>()
    }

    /// The same to one successor.
    fn message_forward(&self, others: Sums) -> f64 {
        let incoming = others.incoming + f64::from(self.outside);
        let taken = f64::from(self.persistence[0]) + incoming * f64::from(self.persistence[1]);
        taken / self.weights(others).as_flattened().iter().sum::<f64>()
    }
}

pub struct Beliefs {
    /// For each edge: the earlier track's message to the later, and the later's to the earlier.
    forward: Vec<f64>,
    backward: Vec<f64>,
    sums: Vec<Sums>,
}

impl Beliefs {
    pub fn new(tracks: usize, edges: usize) -> Self {
        Self {
            forward: vec![1.0; edges],
            backward: vec![1.0; edges],
            sums: vec![Sums::default(); tracks],
        }
    }

    /// Sends every message once. An edge is an earlier track and a later one, and `odds` has its odds
    /// against the later being a newcomer.
    pub fn propagate(&mut self, priors: &[Prior], edges: &[(usize, usize)], odds: &[f64]) {
        self.sum_incoming(edges, odds);
        for (number, &(_, later)) in edges.iter().enumerate() {
            let mut others = self.sums[later];
            others.incoming -= odds[number] * self.forward[number];
            self.backward[number] = priors[later].message_backward(others);
        }
        self.sums.iter_mut().for_each(|sums| sums.outgoing = 0.0);
        for (number, &(earlier, _)) in edges.iter().enumerate() {
            self.sums[earlier].outgoing += odds[number] * self.backward[number];
        }
        for (number, &(earlier, _)) in edges.iter().enumerate() {
            let mut others = self.sums[earlier];
            others.outgoing -= odds[number] * self.backward[number];
            self.forward[number] = priors[earlier].message_forward(others);
        }
    }

    fn sum_incoming(&mut self, edges: &[(usize, usize)], odds: &[f64]) {
        self.sums.iter_mut().for_each(|sums| sums.incoming = 0.0);
        for (number, &(_, later)) in edges.iter().enumerate() {
            self.sums[later].incoming += odds[number] * self.forward[number];
        }
    }

    /// The probability that an edge's tracks follow each other.
    pub fn edge(&self, number: usize, odds: f64) -> f32 {
        let odds = odds * self.forward[number] * self.backward[number];
        (odds / (1.0 + odds)) as f32
    }

    /// The probabilities of a track's four states.
    pub fn track(&self, place: usize, prior: &Prior) -> [[f32; 2]; 2] {
        let weights = prior.weights(self.sums[place]);
        let total: f64 = weights.as_flattened().iter().sum();
        weights.map(|stage| stage.map(|weight| (weight / total) as f32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The probability of each edge, by adding up the weights of every matching.
    fn exact(priors: &[Prior], ends: &[(usize, usize)], odds: &[f64]) -> Vec<f64> {
        let (mut sums, mut total) = (vec![0.0; ends.len()], 0.0);
        for bits in 0..1_u32 << ends.len() {
            let chosen = Vec::from_iter((0..ends.len()).filter(|edge| bits >> edge & 1 == 1));
            let mut weight: f64 = chosen.iter().map(|&edge| odds[edge]).product();
            for (track, prior) in priors.iter().enumerate() {
                let before = chosen.iter().filter(|&&edge| ends[edge].1 == track).count();
                let after = chosen.iter().filter(|&&edge| ends[edge].0 == track).count();
                weight *= f64::from(match (before, after) {
                    (0..2, 0) => prior.unfollowed[before],
                    (0..2, 1) => prior.persistence[before],
                    _ => 0.0,
                });
            }
            chosen.iter().for_each(|&edge| sums[edge] += weight);
            total += weight;
        }
        sums.iter().map(|sum| sum / total).collect()
    }

    #[test]
    fn it_is_exact_where_the_edges_form_no_loop() {
        let priors = [Prior {
            unfollowed: [0.3, 0.8],
            persistence: [1.5, 0.4],
            outside: 0.0,
        }; 5];
        let (ends, odds) = ([(0, 2), (1, 2), (2, 3), (2, 4)], [4.0, 0.5, 3.0, 9.0]);
        let mut beliefs = Beliefs::new(priors.len(), ends.len());
        for _ in 0..10 {
            beliefs.propagate(&priors, &ends, &odds);
        }
        for (edge, expected) in exact(&priors, &ends, &odds).into_iter().enumerate() {
            let found = f64::from(beliefs.edge(edge, odds[edge]));
            assert!(
                (found - expected).abs() < 1e-5,
                "{edge}: {found}, {expected}"
            );
        }
    }
}
