//! The heaviest one-to-one pairing in a sparse table, by shortest augmenting paths.
//!
//! Each row also has a column of its own with weight 0, which stands for leaving it unpaired. A
//! search stops at the first free column, so it visits only the entries near its row.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The greatest total weight. Each row lists its `(column, weight)` entries.
pub fn heaviest_pairing(rows: &[Vec<(usize, u32)>], columns: usize) -> u64 {
    let held = pair(rows, columns);
    held.iter().map(|(_, cost)| cost.unsigned_abs()).sum()
}

/// The column that each row has in that pairing.
pub fn heaviest_pairs(rows: &[Vec<(usize, u32)>], columns: usize) -> Vec<Option<usize>> {
    let real = |(column, _)| (column < columns).then_some(column);
    pair(rows, columns).into_iter().map(real).collect()
}

/// Each row's column, which may be its own, and that entry's weight as a negative cost.
fn pair(rows: &[Vec<(usize, u32)>], columns: usize) -> Vec<(usize, i64)> {
    let all = columns + rows.len();
    let costs = |row: usize| {
        let entries = rows[row]
            .iter()
            .map(|&(column, weight)| (column, -i64::from(weight)));
        entries.chain([(columns + row, 0)])
    };
    let mut price = vec![0_i64; all];
    let mut owner: Vec<Option<usize>> = vec![None; all];
    // Each paired row's column, and that entry's cost.
    let mut held = vec![(0, 0_i64); rows.len()];
    // For each column that a search has settled: the row and cost of the entry that reached it.
    let mut reached: Vec<Option<(usize, i64)>> = vec![None; all];

    for start in 0..rows.len() {
        let (mut queue, mut settled) = (BinaryHeap::new(), Vec::new());
        let (mut row, mut base) = (start, 0);
        let (mut column, length) = loop {
            for (column, cost) in costs(row).filter(|(column, _)| reached[*column].is_none()) {
                let taken = owner[column].is_some();
                queue.push(Reverse((
                    base + cost - price[column],
                    taken,
                    column,
                    row,
                    cost,
                )));
            }
            let Reverse((distance, _, column, from, cost)) = std::iter::from_fn(|| queue.pop())
                .find(|Reverse(entry)| reached[entry.2].is_none())
                .expect("the starting row's own column is free");
            reached[column] = Some((from, cost));
            settled.push((column, distance));
            let Some(next) = owner[column] else {
                break (column, distance);
            };
            (row, base) = (next, distance - held[next].1 + price[column]);
        };
        while let Some((row, cost)) = reached[column] {
            owner[column] = Some(row);
            (column, _) = std::mem::replace(&mut held[row], (column, cost));
            if row == start {
                break;
            }
        }
        for (column, distance) in settled {
            price[column] += distance - length;
            reached[column] = None;
        }
    }
    held
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn by_trying_all(rows: &[Vec<(usize, u32)>], used: u32) -> u64 {
        let Some((row, rest)) = rows.split_first() else {
            return 0;
        };
        (row.iter().filter(|(column, _)| used >> column & 1 == 0))
            .map(|&(column, weight)| u64::from(weight) + by_trying_all(rest, used | 1 << column))
            .fold(by_trying_all(rest, used), u64::max)
    }

    #[test]
    fn a_chain_of_five_thousand_is_shifted_whole() {
        // Row i may take column i + 1 or, for a little less, column i. The last row needs its own.
        let mut rows: Vec<_> = (0..4999)
            .map(|i| vec![(i, 10_000), (i + 1, 10_001)])
            .collect();
        rows.push(vec![(4999, 10_000)]);
        assert_eq!(heaviest_pairing(&rows, 5000), 50_000_000);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_pairing_is_heavier(
            rows in prop::collection::vec(prop::collection::btree_map(0..6usize, 1..9u32, 0..5), 0..8),
        ) {
            let rows: Vec<Vec<_>> = rows.into_iter().map(Vec::from_iter).collect();
            prop_assert_eq!(heaviest_pairing(&rows, 6), by_trying_all(&rows, 0));
        }
    }
}
