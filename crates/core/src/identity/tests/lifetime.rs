use super::apply::HELD_TRACKS;
use super::*;
use crate::domain::DepartureReason;

fn expiries(site: &Site) -> Vec<(Timestamp, DepartureReason)> {
    let expiry = |event: &Occurrence| match &event.kind {
        EventKind::Expired(departure) => Some((event.time, departure.reason)),
        _ => None,
    };
    site.events.iter().filter_map(expiry).collect()
}

#[test]
fn a_track_ends_after_the_gap_and_its_id_then_starts_another() {
    let mut site = Site::default();
    let keys = [0.0, 30.0, 60.001].map(|time| site.show(crop("a", "1", 1, time)).track_key.get());
    assert_eq!(keys, [1, 1, 2]);
    assert_eq!(site.story(), ["created", "ended"]);
}

#[test]
fn an_identity_expires_at_its_own_time_however_late_the_tick() {
    let mut site = Site::default();
    site.pass("a", 1, 0.0);
    site.restart();
    site.tick(1e6);
    assert_eq!(expiries(&site), [(at(1803.0), DepartureReason::Retention)]);
    assert_eq!(site.matcher.next_deadline(), None);
}

#[test]
fn someone_who_keeps_coming_is_held_in_bounded_room_until_max_age() {
    let mut site = Site::new(Settings {
        max_age: Duration::from_secs(6000),
        ..Settings::default()
    });
    for visit in 0..60 {
        site.pass(["a", "b"][visit % 2], 1, 100.0 * visit as f64);
    }
    assert_eq!(site.matcher.len(), 1);
    assert!(site.matcher.gallery().tracks.len() <= HELD_TRACKS + 1);
    site.tick(6001.0);
    assert_eq!(expiries(&site), [(at(6000.0), DepartureReason::MaxAge)]);
}

#[test]
fn a_full_gallery_drops_whoever_was_unseen_longest() {
    let mut site = Site::new(Settings {
        max_identities: 2,
        ..Settings::default()
    });
    let passes = [
        ("a", 1, 0.0),
        ("a", 2, 10.0),
        ("b", 1, 20.0),
        ("a", 3, 30.0),
    ];
    let tracks = passes.map(|(on, person, time)| site.pass(on, person, time));
    let live = tracks.map(|track| site.matcher.contains(site.identities[&track]));
    assert_eq!(live, [true, false, true, true]);
    assert_eq!(expiries(&site)[0].1, DepartureReason::Capacity);
}

#[test]
fn someone_erased_is_new_when_next_seen() {
    let mut site = Site::default();
    let first = site.pass("a", 1, 0.0);
    let id = site.identities[&first];
    site.act(|matcher| matcher.erase(id));
    site.restart();
    let second = site.pass("b", 1, 20.0);
    assert_eq!(
        site.story(),
        ["created", "ended", "erased", "created", "ended"]
    );
    assert!(!site.same(first, second));
}

#[test]
fn silence_is_reported_once_and_so_is_its_end() {
    let watched = CameraSettings {
        silent_after: Some(Duration::from_secs(60)),
        ..CameraSettings::new(camera("a"))
    };
    let mut site = Site::new(Settings {
        cameras: vec![watched],
        ..Settings::default()
    });
    site.tick(0.0);
    site.tick(100.0);
    site.restart();
    site.tick(200.0);
    site.show(crop("a", "1", 1, 300.0));
    assert_eq!(site.story(), ["silent", "resumed"]);
    assert_eq!(site.events[0].time, at(60.0));
}

#[test]
fn newer_and_damaged_records_are_told_apart() {
    let mut site = Site::default();
    site.pass("a", 1, 0.0);
    let restore = |change: fn(&mut BTreeMap<Vec<u8>, Vec<u8>>)| {
        let mut records = site.records.clone();
        change(&mut records);
        Matcher::restore(Settings::default(), &Calibration::default(), records).err()
    };
    let newer = restore(|records| records.extend([(vec![0], vec![4]), (vec![99], vec![])]));
    assert!(matches!(newer, Some(RestoreError::Newer { found: 4 })));
    let cut = restore(|records| records.last_entry().unwrap().get_mut().truncate(3));
    assert!(matches!(cut, Some(RestoreError::Damaged { .. })));
}

#[test]
fn a_matcher_with_no_store_keeps_no_account_of_changes() {
    let mut matcher = Matcher::new(Settings::default(), &Calibration::default(), 1);
    matcher.observe(crop("a", "1", 1, 0.0)).unwrap();
    matcher.tick(at(1e6));
    assert_eq!(matcher.take_events().len(), 3);
    assert_eq!(matcher.take_changes(), []);
}

/// Persons 1 and 2 have passed `a`, and 3 is before `b` with a position, when the records end at 22 s.
#[test]
fn records_of_format_2_carry_on() {
    let bytes = include_bytes!("../../../../../tests/fixtures/records-2.postcard");
    let mut site = Site {
        records: postcard::from_bytes(bytes).unwrap(),
        ..Site::default()
    };
    site.restart();
    let known = Vec::from_iter(site.matcher.gallery().identity_by_id.keys().copied());
    assert_eq!(known.len(), 3);
    let open = site.show(crop("b", "3", 3, 22.5));
    assert!(known.contains(&open.identity.unwrap()));
    let back = site.pass("b", 2, 28.0);
    assert!(
        known.contains(&site.identities[&back]) && Some(site.identities[&back]) != open.identity
    );
}
