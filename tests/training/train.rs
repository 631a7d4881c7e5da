use serde_json::json;

use super::*;

#[test]
fn every_method_is_trained_saved_inspected_and_served() {
    let data = Data::new();
    for (method, descriptor) in [
        ("nk3ml", "lomo"),
        ("nfst", "lomo-star"),
        ("knfst", "whos"),
        ("xqda", "lomo-no-retinex"),
        ("dpca", "pixels:12x32"),
        ("dlda", "whos,pixels:12x32"),
        ("pca", "lomo-plus"),
        ("none", "lomo"),
    ] {
        let choice = format!("--method {method} --descriptor {descriptor}");
        let trained = data.json(&format!("train set.csv --out m --recipe paper {choice}"));
        let inspected = data.json("inspect m");
        assert_eq!(inspected["checksum"], trained["checksum"]);
        let found = ["method", "descriptor", "people"].map(|key| &inspected[key]);
        assert_eq!(found, [&json!(method), &json!(descriptor), &json!(24)]);
        let score = &data.json("replay stream.csv --model m --out result")["score"];
        assert_eq!(
            (&score["tracks"], &score["undecided"]),
            (&json!(CROPS.len()), &json!(0))
        );
    }
}

#[test]
fn a_few_people_refine_the_bundled_model_and_do_not_replace_it() {
    let data = Data::new();
    let mut people = Vec::from_iter(CROPS.iter().map(|crop| crop.person.as_str()));
    people.sort_unstable();
    people.dedup();
    let few = &people[..6];
    let text = data.read("set.csv");
    let roles = text.lines().skip(1).zip(CROPS.iter()).map(|(line, crop)| {
        let role = if few.contains(&crop.person.as_str()) {
            "train"
        } else {
            ""
        };
        format!("{line},{role}\n")
    });
    data.write(
        "roles.csv",
        format!("path,person,camera,role\n{}", String::from_iter(roles)),
    );

    let blended = data.json("train roles.csv --out blended");
    assert_eq!(
        (&blended["people"], &blended["dimensions"]),
        (&json!(6), &json!(192))
    );
    assert_eq!(
        blended["data"],
        json!(["roles.csv", "viper (blended)", "grid (blended)"])
    );
    assert_eq!(
        data.json("train roles.csv --out alone --blend no")["dimensions"],
        5
    );
    let [blended, alone, bundled] = ["blended", "alone", "bundled"]
        .map(|model| number(&data.json(&format!("eval roles.csv --model {model}"))["map"]));
    assert!(
        blended > alone && blended > bundled - 2.0,
        "{blended} {alone} {bundled}"
    );
}

#[test]
fn the_same_data_gives_the_same_file_and_is_scored_on_people_held_out() {
    let data = Data::new();
    let train = || data.json("train stream.csv --out m --descriptor pixels:12x32 --relaxation 0");
    let first = train();
    assert_eq!(first, train());
    // The exact null space would put every training person's crops first.
    assert!(
        (1.0..95.0).contains(&number(&first["held_out"]["map"])),
        "{first}"
    );
}

#[test]
fn two_sets_share_no_people() {
    let trained = Data::new().json("train set.csv people --out m --descriptor pixels:12x32");
    assert_eq!(
        (&trained["people"], &trained["crops"]),
        (&json!(48), &json!(2 * CROPS.len()))
    );
}

#[test]
fn a_failure_says_why_and_leaves_the_old_model() {
    let data = Data::new();
    data.write("m", "old");
    data.write("broken.jpg", &CROPS[0].jpeg[..400]);
    let first = data
        .read("set.csv")
        .lines()
        .take(2)
        .collect::<Vec<_>>()
        .join("\n");
    for (row, expected) in [
        (
            "gone.jpg,bo,gate",
            "bad.csv, line 3: gone.jpg: No such file",
        ),
        (
            "broken.jpg,bo,gate",
            "bad.csv, line 3: broken.jpg: the JPEG image is truncated",
        ),
        (
            "",
            "bad.csv: training needs crops of at least 2 people, and has 1",
        ),
    ] {
        data.write("bad.csv", format!("{first}\n{row}"));
        data.assert_refused("train bad.csv --out m", 1, expected);
    }
    data.assert_refused("train set.csv --out nowhere/m", 1, "cannot write nowhere/m");
    data.assert_refused(
        "train set.csv --out m --method xqda --blend yes",
        1,
        "only nk3ml and nfst",
    );
    data.assert_refused(
        "train set.csv --out m --drop 3",
        2,
        "--drop is only for dlda, dpca",
    );
    data.assert_refused("train set.csv --out m --method lda", 2, "choose from nk3ml");
    assert_eq!(data.read("m"), "old");
}
