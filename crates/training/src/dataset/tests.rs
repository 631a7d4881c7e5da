use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::*;

const CLEAN: &str = "path,camera,time,track,person\n\
    in/b.jpg,gate,1714983250.5,2,ann\n\
    in/a.jpg,lobby,2024-05-06T08:14:03Z,1,\n";

/// A folder of empty files.
fn folder(files: &[&str]) -> TempDir {
    let top = TempDir::new().unwrap();
    for file in files.iter().map(|file| top.path().join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    top
}

fn saved(top: &TempDir, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    fs::write(top.path().join(name), content).unwrap();
    top.path().join(name)
}

fn summary(top: &TempDir, stream: &Stream) -> Vec<String> {
    let line = |row: &Row| {
        let file = row.file.strip_prefix(top.path()).unwrap().display();
        let track = row.track.as_ref().map_or("-", |track| track.as_str());
        let person = row.person.as_deref().unwrap_or("-");
        format!("{file} {} {} {track} {person}", row.camera, row.time)
    };
    stream.rows.iter().map(line).collect()
}

fn stream_of(content: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    let top = folder(&[]);
    match Stream::read(&saved(&top, "m.csv", content)) {
        Ok(stream) => Ok(summary(&top, &stream)),
        Err(error) => Err(error.to_string().split_once("m.csv").unwrap().1.to_owned()),
    }
}

fn labels(set: &LabelledSet) -> Vec<String> {
    let label = |item: &Item| {
        let camera = item.camera.as_ref().map_or("-", |camera| camera.as_str());
        let role = item.role.map_or("-".into(), |role| format!("{role:?}"));
        format!("{} {camera} {role}", item.person.as_deref().unwrap_or("-"))
    };
    set.items.iter().map(label).collect()
}

#[test]
fn a_name_in_two_letter_cases_is_refused() {
    for (row, cause) in [
        (
            "c.jpg,Gate,1714983260,3,ann",
            "camera \"Gate\" differs from \"gate\"",
        ),
        (
            "c.jpg,gate,1714983260,3,ANN",
            "person \"ANN\" differs from \"ann\"",
        ),
    ] {
        let complaint = stream_of(format!("{CLEAN}{row}")).unwrap_err();
        assert!(
            complaint.contains("line 4") && complaint.contains(cause),
            "{complaint}"
        );
    }
}

#[test]
fn a_stream_is_read_in_capture_order() {
    let expected = [
        "in/a.jpg lobby 2024-05-06T08:14:03.000Z 1 -",
        "in/b.jpg gate 2024-05-06T08:14:10.500Z 2 ann",
    ];
    assert_eq!(stream_of(CLEAN).unwrap(), expected);
}

#[test]
fn positions_and_spans_are_read_and_placeholders_are_no_track() {
    let top = folder(&[]);
    let header = "path,camera,time,track,position,first_seen,last_seen\n";
    let read = |rows: &str| Stream::read(&saved(&top, "m.csv", format!("{header}{rows}")));
    let stream = read("a,c,20,-1,\"-2, 3,40.2,90\",15.5,30\nb,c,21,NaN,,,\nc,c,22,-10").unwrap();
    let [full, bare, tracked] = &stream.rows[..] else {
        panic!("{stream:?}")
    };
    assert_eq!(full.position, "-2,3,40,90".parse().ok());
    assert_eq!(
        [full.first_seen, full.last_seen],
        ["15.5", "30"].map(|text| text.parse().ok())
    );
    assert_eq!(
        (bare.position, bare.first_seen, bare.last_seen),
        (None, None, None)
    );
    assert_eq!(
        (&full.track, &bare.track, stream.placeholder_ids),
        (&None, &None, 2)
    );
    assert_eq!(tracked.track, "-10".parse().ok());

    for (row, expected) in [
        ("a,c,20,1,\"1,2,3\"", "is not a box"),
        ("a,c,20,1,1,2,30,80", "put quotes around"),
        ("a,c,20,1,,21", "is after the crop's time"),
        ("a,c,20,1,,,19", "is before the crop's time"),
        ("a,c,1714983243,1,,0", "limit of 24 hours"),
        ("a,c,1714983243,1,,1.71498E+09", "has lost digits"),
    ] {
        let complaint = read(row).unwrap_err().to_string();
        assert!(
            complaint.contains("line 2") && complaint.contains(expected),
            "{complaint}"
        );
    }
}

#[test]
fn a_manifest_reads_the_same_however_it_was_saved() {
    let utf16 = format!("\u{feff}{CLEAN}");
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(stream_of(utf16), stream_of(CLEAN));
    for text in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        format!("sep=;\n{}", CLEAN.replace(',', ";").replace(".5", ",5")),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , ").replace("gate", "\"gate\""),
        CLEAN.replace('\n', ",,\n\n,,,,\n"),
        format!("Site \"A, May\n\n{CLEAN}path,camera,time,track,person"),
        CLEAN
            .replace("path,camera", "Path,CAMERA")
            .replace('/', "\\"),
    ] {
        assert_eq!(stream_of(&text), stream_of(CLEAN), "{text}");
    }
}

#[test]
fn a_fault_names_its_line_and_cause() {
    for (row, expected) in [
        ("c.jpg,gate,noon", ", line 6: \"noon\" is not a time"),
        (
            "c.jpg,gate,1.71498E+09",
            ", line 6: the time 1.71498E+09 has lost",
        ),
        ("c.jpg,,5", ", line 6: `camera` is empty"),
        ("c.jpg,gate,5,1,Lee, Ann", ", line 6: the row has 6 fields"),
        (
            "c.jpg,gate,5,1,\"Lee\nd.jpg,gate,6",
            ", line 6: `person` runs over",
        ),
    ] {
        let error = stream_of(format!("Title\r\n{CLEAN}\r\n{row}")).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
    for (text, expected) in [
        (
            &b"path,camera\na,b"[..],
            ", line 1: the header has no `time`",
        ),
        (
            b"path,time,camera,Time",
            ", line 1: the header has two `time`",
        ),
        (b"a.jpg,gate,5", ": no header"),
        (b"path,camera,time\n", ": it lists no crops"),
        (b"path,camera,time\na,T\xfcr,5", ": it is not UTF-8"),
    ] {
        let error = stream_of(text).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn published_layouts_are_recognised() {
    let cases: [(&[&str], &[&str]); 7] = [
        (
            &["0012_04.jpg", "0012_05.jpg"],
            &["0012 a Probe", "0012 b Gallery"],
        ),
        (
            &["cam_a/007_45.bmp", "cam_b/007_90.bmp", "cam_b/Thumbs.db"],
            &["007 a Gallery", "007 b Probe"],
        ),
        (
            &[
                "cam_a/img_0003.png",
                "cam_a/man_0003.png",
                "cam_b/img_0003.png",
            ],
            &["0003 a Probe", "0003 b Gallery"],
        ),
        (
            &["probe/0001_4_25.jpeg", "gallery/0000_5_26.jpeg"],
            &["0001 4 Probe", "- 5 Gallery"],
        ),
        (
            &["campus/0009002.png", "campus/0009003.png"],
            &["0009 a Probe", "0009 b Gallery"],
        ),
        (
            &["s10/1.pgm", "s2/1.PGM", "s2/._1.pgm", "README"],
            &["s2 - -", "s10 - -"],
        ),
        (
            &[
                "bounding_box_train/0002_c1s1_000451_03.jpg",
                "query/0001_c2s1_000301_00.jpg",
                "bounding_box_test/-1_c1s1_000401_03.jpg",
                "bounding_box_test/0000_c3s1_000151_01.jpg",
            ],
            &["2 c1 Train", "1 c2 Probe", "- c3 Gallery"],
        ),
    ];
    for (files, expected) in cases {
        assert_eq!(
            labels(&LabelledSet::read(folder(files).path()).unwrap()),
            expected
        );
    }
    let refusal = |files| {
        LabelledSet::read(folder(files).path())
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(&["a.jpg"]).contains("no images in a known layout"));
    assert!(refusal(&["cam_a/x.bmp", "cam_b/1_0.bmp"]).contains("x.bmp: VIPeR names"));
}

#[test]
fn market_recordings_are_laid_end_to_end() {
    let top = folder(&[
        "bounding_box_test/-1_c6s1_002500_01.jpg",
        "bounding_box_train/0002_c6s1_000025_01.jpg",
        "bounding_box_train/0002_c6s1_000775_01.jpg",
        "bounding_box_train/0002_c6s1_001526_01.jpg",
        "bounding_box_train/0007_c6s2_000050_01.jpg",
    ]);
    let found = summary(&top, &Stream::read_for_training(top.path()).unwrap());
    let found: Vec<_> = found
        .iter()
        .map(|row| row.split_once('T').unwrap().1)
        .collect();
    let expected = [
        "08:00:01.000Z 1 2",
        "08:00:31.000Z 1 2",
        "08:01:01.040Z 2 2",
        "08:55:27.000Z 3 7",
    ];
    assert_eq!(found, expected);
    assert!(matches!(
        Stream::read(top.path()).unwrap_err().fault,
        Fault::NotAStream
    ));
}

/// People 01 to 05 with a probe and a gallery image each, then a distractor.
fn five_people(top: &TempDir) -> LabelledSet {
    let rows: String = (1..=5)
        .map(|n| format!("p,0{n},a,probe\ng,0{n},b,Gallery\n"))
        .collect();
    let manifest = format!("path,person,camera,role\n{rows}d,,b,gallery");
    LabelledSet::read(&saved(top, "m.csv", manifest)).unwrap()
}

#[test]
fn a_splits_file_lists_the_training_people() {
    let top = folder(&[]);
    let read = |text| five_people(&top).splits_from(&saved(&top, "s.txt", text));
    let expected = Split {
        train: vec![0, 1, 4, 5],
        probes: vec![2, 6, 8],
        gallery: vec![3, 7, 9, 10],
    };
    assert_eq!(
        read("# trials\n01 03\r\n\n3,1,\n").unwrap(),
        [expected.clone(), expected]
    );
    let refusal = |text| read(text).unwrap_err().to_string();
    assert!(refusal("01 02\n01 09").contains("s.txt, line 2: person \"09\" is not in"));
    assert!(refusal("01 02 03 04").contains("line 1: too few people: 4 to train on and 1 to test"));
}

#[test]
fn random_halves_are_seeded_and_keep_people_apart() {
    let set = five_people(&folder(&[]));
    let splits = set.random_halves(6, 1).unwrap();
    assert_eq!(splits, set.random_halves(6, 1).unwrap());
    assert!(splits.iter().any(|split| *split != splits[0]));
    for split in splits {
        assert_eq!((split.train.len(), split.probes.len()), (4, 3));
        assert!(
            split
                .probes
                .iter()
                .all(|probe| !split.train.contains(probe))
        );
    }
}

#[test]
fn a_closed_set_trains_on_the_first_images_by_number() {
    let top = folder(&["a/10.pgm", "a/2.pgm", "b/1.pgm", "b/2.pgm", "b/3.pgm"]);
    let set = LabelledSet::read(top.path()).unwrap();
    let split = set.closed_split(1).unwrap();
    assert!(set.items[split.train[0]].file.ends_with("a/2.pgm"));
    assert_eq!((split.gallery, split.probes), (vec![0, 2], vec![1, 3, 4]));
    assert!(
        set.closed_split(2)
            .unwrap_err()
            .to_string()
            .contains("\"a\" has 2 images")
    );
}

#[test]
fn pairs_keep_training_objects_apart() {
    let top = folder(&["imstdsize/1.png"]);
    let read = |text: &str| PairList::read(&saved(&top, "pairs.txt", text));
    let text = "#title\n1 2 7 7 0 0 1 1\n3 4 8 8 0 0 1 0\n3 5 8 9 0 0 0 0\n";
    let list = read(text).unwrap().unwrap();
    assert_eq!(labels(&list.set), ["7 - Train", "8 - -", "8 - -", "9 - -"]);
    assert_eq!((list.pairs[1].items, list.absent.len()), ([1, 3], 1));
    let leak = read(&format!("{text}1 3 7 8 0 0 0 0"))
        .unwrap_err()
        .to_string();
    assert!(leak.contains("line 5: person \"7\""), "{leak}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn written_manifests_read_back(
        names in prop::collection::vec("[a-zé][a-z ,;|'\"\t]{0,6}[0-9]", 1..5),
        separator in prop::sample::select(b",;\t|".to_vec()),
    ) {
        let top = folder(&[]);
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["person", "note", "path"]).unwrap();
        names.iter().for_each(|name| writer.write_record([name, "two\nlines", name]).unwrap());
        let set = LabelledSet::read(&saved(&top, "m.csv", writer.into_inner().unwrap())).unwrap();
        prop_assert_eq!(set.items.len(), names.len());
        for ((item, name), line) in set.items.iter().zip(&names).zip((2..).step_by(2)) {
            prop_assert_eq!((item.person.as_ref(), item.place.line), (Some(name), Some(line)));
            prop_assert_eq!(&item.file, &top.path().join(name));
        }
    }

    #[test]
    fn any_text_gives_ordered_rows_or_names_the_file(body in "([0-9é]{1,3}|[,,,\n\r\" .eE-]){0,40}") {
        let top = folder(&[]);
        match Stream::read(&saved(&top, "m.csv", format!("path,camera,time\n{body}"))) {
            Ok(stream) => prop_assert!(stream.rows.is_sorted_by_key(|row| row.time)),
            Err(error) => prop_assert!(error.to_string().contains("m.csv")),
        }
    }
}
