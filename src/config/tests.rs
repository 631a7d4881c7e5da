use std::time::Duration;

use super::*;

fn parse(text: &str) -> Result<Config, Problem> {
    Config::parse(text, Path::new("/etc/reidd"))
}

fn load(bytes: &[u8]) -> Result<Config, ConfigError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Config::load(file.path())
}

#[test]
fn two_keys_are_enough() {
    let config = parse("state_dir: ./state\ncameras: [{ id: 101 }]\nlinks:\ngallery:\n").unwrap();
    assert_eq!(config.events_dir(), Path::new("/etc/reidd/state/events"));
    assert_eq!(config.listen.to_string(), "127.0.0.1:8470");
    assert_eq!(config.gallery.retention.0, Duration::from_secs(1800));
    assert_eq!(config.gallery.max_age.0, Duration::from_secs(12 * 3600));
    assert!(config.camera(&"101".parse().unwrap()).is_some());
    assert!(!config.thumbnails && !config.descriptors.keep);
}

#[test]
fn anchors_and_merges_work() {
    let config = parse(
        "state_dir: s\nx-spool: &spool { after: delete, pattern: '{track}/{time}.jpg' }\ncameras:\n\
         - &a { id: a, zone: 1, folder: { <<: *spool, path: a } }\n\
         - { <<: *a, id: b, folder: { <<: *spool, path: b, after: keep } }",
    )
    .unwrap();
    let after = |place: usize| config.cameras[place].folder.as_ref().unwrap().after;
    assert_eq!([after(0), after(1)], [After::Delete, After::Keep]);
    assert_eq!(config.cameras[1].zone.as_deref(), Some("1"));
}

#[test]
fn ids_that_look_like_numbers_stay_as_typed() {
    let config = parse(
        "state_dir: s\nsite: 0b11\nx-zone: &zone { zone: 0x10 }\n\
         cameras: [{ <<: *zone, id: &hex 0x1F }, id: 31, id: 0o37, id: +31, id: 031, id: -0]\n\
         links: [{ from: *hex, to: 31 }]",
    )
    .unwrap();
    let ids = Vec::from_iter(config.cameras.iter().map(|camera| camera.id.as_str()));
    assert_eq!(ids, ["0x1F", "31", "0o37", "+31", "031", "-0"]);
    assert_eq!(config.site, "0b11");
    assert_eq!(config.cameras[0].zone.as_deref(), Some("0x10"));
    assert_eq!(config.links[0].from.as_str(), "0x1F");
}

#[test]
fn errors_name_the_key_and_the_remedy() {
    let camera = |keys: &str| format!("state_dir: s\ncameras: [{{ id: gate, {keys} }}]");
    let top = |keys: &str| format!("{}\n{keys}", camera(""));
    for (text, expected) in [
        (String::new(), "state_dir: is required"),
        ("state_dir:\ncameras: []".into(), "state_dir: has no value"),
        ("```yaml\nstate_dir: s\n```".into(), "remove the ``` lines"),
        (top("workers: '2'"), "workers: expected a number"),
        (top("workers: 0"), "workers: expected a whole number"),
        ("state_dir: s".into(), "cameras: is required"),
        ("state_dir: s\ncameras: []".into(), "cameras: is empty"),
        (
            "state_dir: ~/s\ncameras: []".into(),
            "state_dir: \"~/s\" starts with ~",
        ),
        (
            "state_dir: s\ncameras: [id: a, id: a]".into(),
            "cameras[1].id: \"a\" is also the id",
        ),
        (
            "state_dir: s\ncameras: [id: 1.10]".into(),
            "cameras[0].id: expected text: put",
        ),
        (
            "state_dir: s\ncameras:\n\t- id: a".into(),
            "indent with spaces",
        ),
        (
            top("state_dir: t"),
            "duplicate entry with key \"state_dir\"",
        ),
        (
            top("galery: {}"),
            "galery: unknown key: did you mean `gallery`?",
        ),
        (
            top("gallery: { retention: 30 }"),
            "gallery.retention: \"30\" is not a duration with its unit",
        ),
        (
            top("gallery: { max_age: 0s }"),
            "gallery.max_age: must be longer than zero",
        ),
        (
            top("matching: { min_probability: .nan }"),
            "matching.min_probability: NaN is not a probability",
        ),
        (
            top("events: { max_bytes: 10 }"),
            "events.max_bytes: 10 bytes is too little",
        ),
        (
            top("listen: 8470"),
            "listen: \"8470\" is not an IP address and port",
        ),
        (
            top("workers: 1000"),
            "workers: 1000 is past the limit of 256",
        ),
        (
            top("links: [{ from: gate, to: gates, max: 1m }]"),
            "links[0].to: there is no camera \"gates\": did you mean `gate`?",
        ),
        (
            top("links: [{ from: gate, to: gate, min: 2m, max: 1m }]"),
            "links[0].min: 2m is more than max",
        ),
        (
            camera("timezone: Mars/Olympus"),
            "cameras[0].timezone: \"Mars/Olympus\" is not a time zone",
        ),
        (
            camera("folder: { path: a, after: remove }"),
            "cameras[0].folder.after: unknown value \"remove\"",
        ),
        (
            camera("folder: { path: a, after: move }"),
            "cameras[0].folder.move_to: is required by",
        ),
        (
            camera("folder: { path: a, pattern: '{id}.jpg' }"),
            "cameras[0].folder.pattern: unknown part {id}",
        ),
        (
            camera("folder: { path: a } }, { id: b, folder: { path: a/b }"),
            "cameras[1].folder.path: cameras[0] reads the same files",
        ),
    ] {
        let message = parse(&text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}\ngave: {message}");
    }
}

#[test]
fn files_are_read_as_editors_save_them() {
    let text = "\u{feff}---\r\nsite: Zürich\r\nstate_dir: s  \r\nthumbnails: Yes\r\n\r\ncameras:\r\n- id: a\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let config = load(bytes).unwrap();
        assert_eq!((config.site.as_str(), config.thumbnails), ("Zürich", true));
    }
    assert!(
        load(b"site: Z\xfcrich")
            .unwrap_err()
            .to_string()
            .contains("save it as UTF-8")
    );
}

#[test]
fn limits_are_named() {
    assert!(
        load(&vec![b'#'; (1 << 20) + 1])
            .unwrap_err()
            .to_string()
            .contains("limit of 1 MiB")
    );
    let cameras = |count| {
        (0..count)
            .map(|id| format!("- id: c{id}\n"))
            .collect::<String>()
    };
    let with = |count| parse(&format!("state_dir: s\ncameras:\n{}", cameras(count)));
    assert!(with(4096).is_ok());
    assert!(
        with(4097)
            .unwrap_err()
            .to_string()
            .contains("limit of 4096")
    );
}

#[test]
fn a_reload_cannot_move_the_state() {
    let old = parse("state_dir: s\ncameras: [id: a]").unwrap();
    assert!(
        old.check_reload(&parse("state_dir: s\ncameras: [id: b]").unwrap())
            .is_ok()
    );
    let moved = old.check_reload(&parse("state_dir: t\ncameras: [id: a]").unwrap());
    assert!(
        moved
            .unwrap_err()
            .to_string()
            .starts_with("state_dir: cannot change")
    );
}
