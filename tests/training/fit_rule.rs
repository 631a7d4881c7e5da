use super::*;

#[test]
fn the_same_crops_give_the_same_rule_and_it_answers_better_than_chance() {
    let data = Data::new();
    let report =
        data.json("fit-rule stream.csv set.csv --sites 60 --overlapping-sites 4 --out first.json --headcount count.json");
    assert!(data.read("count.json").contains("shared_error"));
    data.json("fit-rule stream.csv set.csv --sites 60 --overlapping-sites 4 --out second.json");
    assert_eq!(data.read("first.json"), data.read("second.json"));
    let rule: Value = serde_json::from_str(&data.read("first.json")).unwrap();
    assert_eq!(rule["data"], serde_json::json!(["stream.csv", "set.csv"]));
    assert_eq!(
        rule["networks"]["link"]["layers"].as_array().unwrap().len(),
        3
    );
    assert!(number(&report["losses"]["link"]) < 2_f64.ln(), "{report}");
}

#[test]
fn each_set_is_scored_by_a_rule_that_was_fitted_without_it() {
    let data = Data::new();
    let trials =
        data.json("fit-rule stream.csv set.csv --sites 30 --overlapping-sites 4 --leave-each-out");
    let names = Vec::from_iter(
        trials
            .as_array()
            .unwrap()
            .iter()
            .map(|trial| &trial["data"]),
    );
    assert_eq!(names, ["stream.csv", "set.csv"]);
    // With no links at all, half of the tracks of two cameras are right.
    assert!(number(&trials[0]["two_cameras"]["idf1"]) > 50.0, "{trials}");
    data.assert_refused("fit-rule set.csv --leave-each-out", 1, "two or more sets");
}

#[test]
fn people_with_no_cameras_are_refused() {
    let data = Data::new();
    data.assert_refused("fit-rule people --out rule.json", 1, "with their cameras");
    assert!(!data.path("rule.json").exists());
}
