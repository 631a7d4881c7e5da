//! Deterministic simulation of the engine on a real store.
//!
//! A seed picks the inputs: crops, ticks, steps of the host clock, corrections, erasures, searches,
//! changes of model, reloads, and crashes before, after and between commits. A `Feed` sends each
//! item until it is acknowledged. A `Consumer` folds the events. `checks` holds them to the store.
//!
//! For a million steps: `REIDD_SIMULATION_SEEDS=0..500 cargo test -p reidd-store random_inputs -- --nocapture`

#![allow(clippy::print_stdout)]

mod checks;
mod consumer;
mod feed;
mod host;
mod inputs;

use std::collections::BTreeMap;

use self::inputs::Simulation;
use crate::engine::{Observed, SpoolSettings};

const STEPS_A_SEED: usize = 2000;

/// How often each kind of thing happened, over some runs.
type Tally = BTreeMap<&'static str, u64>;

fn simulate(seeds: std::ops::Range<u64>) -> Tally {
    let mut tally = Tally::new();
    for seed in seeds {
        // A failing test shows this.
        println!("seed {seed}");
        let mut simulation = Simulation::run(seed, STEPS_A_SEED, None);
        checks::no_crop_is_lost_or_doubled(&mut simulation.host);
        for (kind, count) in std::mem::take(&mut simulation.host.tally) {
            *tally.entry(kind).or_default() += count;
        }
    }
    tally
}

/// The checks would pass if nothing happened.
fn assert_everything_happened(tally: &Tally) {
    for kind in [
        "reidd.identity.matched",
        "reidd.identity.reassigned",
        "reidd.identity.merged",
        "reidd.identity.unmerged",
        "reidd.identity.tagged",
        "reidd.identity.expired",
        "reidd.identity.erased",
        "reidd.model.changed",
        "cut track",
        "repeat",
        "search",
        "reload",
        "another configured model",
        "crash before a commit",
        "crash after a commit",
        "crash between commits",
        "counted track",
        "erased track sought in the files",
    ] {
        assert!(tally.contains_key(kind), "no {kind} in {tally:#?}");
    }
}

#[test]
fn random_inputs_and_crashes_break_no_promise() {
    let seeds = std::env::var("REIDD_SIMULATION_SEEDS").unwrap_or("0..4".to_owned());
    let (first, end) = seeds.split_once("..").expect("a range, such as 0..500");
    let tally = simulate(first.parse().unwrap()..end.parse().unwrap());
    println!("{tally:#?}");
    assert_everything_happened(&tally);
}

#[test]
fn one_seed_always_gives_the_same_events() {
    let [first, again, other] =
        [1, 1, 2].map(|seed| Simulation::run(seed, 300, None).host.events());
    assert!(first.len() > 100 && first == again && first != other);
}

#[test]
fn an_edge_spools_each_acknowledged_crop_once() {
    let spool = SpoolSettings {
        max_bytes: u64::MAX,
        encode: |_, observed, _| match observed {
            Observed::Crop(crop, _) => crop.crop.reference.unwrap().into_bytes(),
            Observed::SignOfLife(_) | Observed::End { .. } => Vec::new(),
        },
    };
    let host = Simulation::run(0, 1000, Some(spool)).host;
    let spooled = host.store.reader().spooled(1_000_000).unwrap();
    let crops = spooled
        .into_iter()
        .filter(|(_, message)| !message.is_empty());
    let crops = Vec::from_iter(crops.map(|(_, message)| String::from_utf8(message).unwrap()));
    assert!(crops.len() > 500 && host.tally.contains_key("repeat"));
    assert_eq!(crops, host.feed.crop_references());
}
