use serde_json::json;

use super::*;

const QUICK: &str = "--descriptor pixels:12x32";

#[test]
fn one_method_prints_an_object_and_several_an_array() {
    let data = Data::new();
    let line = "eval set.csv --descriptor lomo --trials 3";
    let one = harness::json_of(data.run(line));
    let ranks = ["rank1", "rank5", "rank10", "rank20"].map(|key| number(&one[key]));
    assert!(
        ranks.is_sorted() && ranks[0] > 40.0 && ranks[3] <= 100.0,
        "{one}"
    );
    assert!(number(&one["map_sd"]) > 0.0 && one["trials"] == 3);
    let several = data.json(&format!("{line} --method none,nk3ml"));
    assert_eq!(
        (&several[0]["method"], &several[1]["map"]),
        (&json!("none"), &one["map"])
    );
    assert_ne!(data.json(&format!("{line} --seed 1"))["map"], one["map"]);
}

#[test]
fn nothing_is_learnt_from_the_tested_people() {
    // With the names dealt at random, only a method that had seen the tested crops could find them.
    let data = Data::new();
    let text = data.read("set.csv");
    let rows =
        text.lines().skip(1).enumerate().map(|(number, line)| {
            format!("{},{}\n", line.split(',').next().unwrap(), number * 7 % 29)
        });
    data.write(
        "random.csv",
        format!("path,person\n{}", String::from_iter(rows)),
    );
    let found = data.json(&format!("eval random.csv {QUICK}"));
    assert!(number(&found["rank1"]) < 20.0, "{found}");
}

#[test]
fn shots_decide_what_stands_for_a_person_and_distractors_stay() {
    let data = Data::new();
    let mut manifest = "path,person,camera,role\n".to_owned();
    for (number, crop) in CROPS.iter().enumerate().take(39) {
        let person = if number < 36 {
            (number / 6).to_string()
        } else {
            String::new()
        };
        let view = ["a,probe", "b,gallery"][number % 2];
        manifest += &format!("people/{}/{number}.jpg,{person},{view}\n", crop.person);
    }
    data.write("shots.csv", manifest);
    data.write("splits.txt", "0 1\n");
    for (shots, probes, gallery) in [("all", 12, 15), ("single", 4, 7), ("multi", 4, 7)] {
        let found = data.json(&format!(
            "eval shots.csv {QUICK} --splits splits.txt --shots {shots}"
        ));
        assert_eq!(
            (&found["probes"], &found["gallery"]),
            (&json!(probes), &json!(gallery))
        );
    }
    data.write("splits.txt", "0 1\n2 9\n");
    let line = "eval shots.csv --splits splits.txt";
    data.assert_refused(
        line,
        1,
        "splits.txt, line 2: person \"9\" is not in shots.csv",
    );
    data.write("splits.txt", "0 1\n");
    data.assert_refused(&format!("{line} --trials 2"), 2, "splits.txt gives 1");
}

/// Six people, with three copies each of one picture.
fn copies(data: &Data, path: impl Fn(usize, usize) -> String) {
    for (person, crop) in CROPS.iter().enumerate().take(6) {
        (0..3).for_each(|copy| data.write(&path(person, copy), &crop.jpeg));
    }
}

#[test]
fn a_closed_set_recognises_the_training_people() {
    let data = Data::new();
    copies(&data, |person, copy| format!("faces/s{person}/{copy}.jpg"));
    data.write("faces/s0/2.jpg", &CROPS[1].jpeg);
    let found = data.json(&format!("eval faces {QUICK} --first 2 --method dpca"));
    assert_eq!(
        (&found["probes"], &found["recognition_rate"]),
        (&json!(6), &json!(83.33))
    );
    data.assert_refused(
        "eval faces --first 3",
        1,
        "has 3 images, so none is left to test",
    );
}

#[test]
fn pairs_give_an_equal_error_rate() {
    let data = Data::new();
    copies(&data, |person, copy| {
        format!("cars/imstdsize/{}.png", 3 * person + copy)
    });
    let pairs = (0..18)
        .flat_map(|a| (0..a).map(move |b| (a, b)))
        .filter(|(a, b)| a / 9 == b / 9);
    let lines = pairs.map(|(a, b)| {
        let (same, training) = (u8::from(a / 3 == b / 3), u8::from(a < 9));
        format!("{a} {b} {} {} 0 0 {same} {training}\n", a / 3, b / 3)
    });
    data.write("cars/pairs.txt", String::from_iter(lines));
    let found = data.json(&format!("eval cars {QUICK} --report page.html"));
    let found = ["pairs", "eer", "dimensions"].map(|key| number(&found[key]));
    assert_eq!(found, [36.0, 0.0, 2.0]);
    assert_eq!(data.read("page.html").matches("<svg").count(), 1);
}

#[test]
fn the_report_stands_alone_and_keeps_names_as_text() {
    let data = Data::new();
    let rows = data.read("set.csv").replace(".jpg,", ".jpg,<script>");
    data.write("<b>.csv", rows);
    data.json(&format!(
        "eval <b>.csv {QUICK} --method nk3ml,pca --report page.html"
    ));
    let page = data.read("page.html");
    assert_eq!(page.matches("<svg").count(), 2);
    assert!(page.contains("✓ right") && page.contains("✗ wrong") && page.contains(">pca<"));
    assert_eq!(
        page.matches("src=").count(),
        page.matches("src=\"data:image/jpeg").count()
    );
    assert!(!page.contains("<script") && !page.contains("<b>") && !page.contains("href"));
}

#[test]
fn a_set_that_cannot_be_scored_says_why() {
    let data = Data::new();
    let text = data.read("set.csv");
    let rows = text
        .lines()
        .skip(1)
        .map(|line| format!("{},gate\n", line.rsplit_once(',').unwrap().0));
    data.write(
        "one.csv",
        format!("path,person,camera\n{}", String::from_iter(rows)),
    );
    data.assert_refused(
        &format!("eval one.csv {QUICK}"),
        1,
        "one.csv: no probe has an image",
    );
    data.write("few.csv", "path,person\na.jpg,ann\nb.jpg,bo\n");
    data.assert_refused("eval few.csv", 1, "few.csv: too few people");
    data.assert_refused(
        "eval set.csv --model bundled --relaxation 1",
        2,
        "cannot be used with",
    );
}
