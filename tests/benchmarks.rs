//! The public benchmarks, most by one split. `REIDD_DATA` names a folder with `viper`, `grid`, `orl` and
//! `toycars`, laid out as docs/explanation/papers.md says.
//!
//! Each range is this split's own figure, give or take a few probes. The upper end catches a leak
//! from the tested people into training.

mod harness;

use std::ops::Range;
use std::path::PathBuf;

use serde_json::Value;

fn run(line: &str) -> Value {
    let data = PathBuf::from(std::env::var_os("REIDD_DATA").expect("REIDD_DATA is not set"));
    let mut command = harness::reidd();
    command
        .current_dir(data)
        .args(line.split(' '))
        .arg("--json");
    harness::json_of(command.output().unwrap())
}

fn first_split(set: &str, options: &str) -> Value {
    run(&format!(
        "eval {set} --splits {set}/splits.txt --trials 1 {options}"
    ))
}

#[track_caller]
fn assert_within(found: &Value, key: &str, range: Range<f64>) {
    assert!(range.contains(&found[key].as_f64().unwrap()), "{found}");
}

#[test]
#[ignore = "needs the benchmarks in REIDD_DATA"]
fn viper_with_lomo() {
    // The means over the ten splits, as docs/explanation/papers.md gives them.
    let expected = [40.1, 37.1, 38.6, 37.5];
    let found = run(
        "eval viper --splits viper/splits.txt --descriptor lomo --method nk3ml,nfst,knfst,xqda",
    );
    for (method, rank1) in found.as_array().unwrap().iter().zip(expected) {
        assert_within(method, "rank1", rank1 - 1.0..rank1 + 1.0);
        assert_eq!(
            (&method["probes"], &method["gallery"]),
            (&316.into(), &316.into())
        );
    }
}

#[test]
#[ignore = "needs the benchmarks in REIDD_DATA"]
fn viper_with_lomo_plus() {
    assert_within(
        &first_split("viper", "--descriptor lomo-plus"),
        "rank1",
        47.0..54.0,
    );
}

#[test]
#[ignore = "needs the benchmarks in REIDD_DATA"]
fn grid_with_gog_and_lomo_star() {
    let found = first_split("grid", "--descriptor gog,lomo-star");
    assert_within(&found, "rank1", 24.0..32.0);
    assert_eq!(
        (&found["probes"], &found["gallery"]),
        (&125.into(), &900.into())
    );
}

#[test]
#[ignore = "needs the benchmarks in REIDD_DATA"]
fn orl_with_five_training_images() {
    let found = run("eval orl --first 5 --descriptor pixels --method dpca,dlda,pca");
    for method in found.as_array().unwrap() {
        assert_within(method, "recognition_rate", 87.0..90.0);
    }
}

#[test]
#[ignore = "needs the benchmarks in REIDD_DATA"]
fn toycars_pairs() {
    let found = run("eval toycars --descriptor whos");
    assert_within(&found, "eer", 7.0..9.5);
    assert_eq!(
        (&found["pairs"], &found["dimensions"]),
        (&7381.into(), &6.into())
    );
}
