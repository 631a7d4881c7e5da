use super::*;

#[test]
fn a_match_tells_where_from_and_who_else_it_might_be() {
    let mut site = Site::seasoned(Settings::default());
    let (first, stranger) = (site.pass("a", 1, 0.0), site.pass("a", 2, 5.0));
    let second = site.pass("b", 1, 23.0);
    assert!(site.same(first, second) && !site.same(first, stranger));
    let decision = site.first_decision(second).clone();
    let (previous, runner_up) = (decision.previous.unwrap(), decision.runner_up.unwrap());
    assert_eq!(
        (previous.camera, previous.transit_seconds),
        (camera("a"), 20.0)
    );
    assert_eq!(runner_up.identity, site.identities[&stranger]);
    assert!(decision.probability.get() > 0.9 && runner_up.probability.get() < 0.05);
}

#[test]
fn a_first_decision_comes_by_the_third_crop_or_within_two_seconds() {
    let mut site = Site::default();
    let decided = [0.0, 0.1, 0.2].map(|time| site.show(crop("a", "1", 1, time)).identity.is_some());
    assert_eq!(decided, [false, false, true]);
    let lone = site.show(crop("b", "1", 2, 1.0)).track_key;
    site.tick(2.999);
    assert!(!site.identities.contains_key(&lone));
    site.tick(3.0);
    assert!(site.identities.contains_key(&lone));
}

#[test]
fn min_probability_decides_a_doubtful_link() {
    let linked = |least: f64| {
        let mut site = Site::new(Settings {
            min_probability: least.try_into().unwrap(),
            ..Settings::default()
        });
        let first = site.pass("a", 1, 0.0);
        let second = site.pass_with("b", 1, 20.0, |crop| {
            let mut values = crop.embedding.as_slice().to_vec();
            add_scaled(&mut values, 1.5, &direction(99));
            crop.embedding = values.into();
        });
        site.same(first, second)
    };
    assert!(linked(0.2) && !linked(0.99));
}

#[test]
fn twins_seen_at_once_on_one_camera_are_two_people() {
    let mut site = Site::default();
    let mut tracks = Vec::new();
    for time in [0.0, 1.0, 2.0, 3.0] {
        tracks
            .extend(["left", "right"].map(|track| site.show(crop("a", track, 1, time)).track_key));
    }
    site.act(Matcher::end_all_tracks);
    assert!(!site.same(tracks[0], tracks[1]));
}

#[test]
fn of_two_tracks_at_once_the_likelier_gets_the_identity_whichever_is_due_first() {
    let lookalike = |time| {
        let mut crop = crop("b", "lookalike", 1, time);
        let mut values = crop.embedding.as_slice().to_vec();
        add_scaled(&mut values, 1.0, &direction(99));
        crop.embedding = values.into();
        crop
    };
    let first_is_right = |without| {
        let mut site = Site::new(Settings {
            without,
            ..Settings::default()
        });
        site.pass("a", 1, 0.0);
        let tracks = [20.0, 20.5, 21.0].map(|time| {
            site.show(lookalike(time));
            site.show(crop("b", "true", 1, time)).track_key
        });
        site.first_decision(tracks[0]).previous.is_some()
    };
    assert!(first_is_right(vec![]) && !first_is_right(vec![MatcherPart::Joint]));
}

#[test]
fn flagged_crops_are_reported_and_give_less_certainty() {
    let decide = |flag: Option<Flag>| {
        let mut site = Site::seasoned(Settings::default());
        site.pass("a", 1, 0.0);
        let raise = |crop: &mut Observation| {
            tinted(1.2)(crop);
            crop.quality = flag.map_or(crop.quality, |flag| crop.quality.with(flag));
        };
        let track = site.pass_with("b", 1, 20.0, raise);
        site.first_decision(track).clone()
    };
    for flag in [Flag::Tiny, Flag::CutOff, Flag::Colourless] {
        let flagged = decide(Some(flag));
        assert_eq!(flagged.flags, [flag]);
        // Losing its colour explains why a crop is less alike, so that flag may tell either way.
        let is_less_sure = flagged.probability < decide(None).probability;
        assert!(is_less_sure || flag == Flag::Colourless, "{flag:?}");
    }
}

#[test]
fn zones_and_stated_links_outweigh_any_likeness() {
    let linked = |to: &str, transit: f64| {
        let mut site = Site::new(Settings {
            cameras: vec![
                zoned("a", "north"),
                zoned("b", "north"),
                zoned("c", "south"),
            ],
            links: vec![link("a", "b", 10, 60)],
            ..Settings::default()
        });
        let (first, second) = (site.pass("a", 1, 0.0), site.pass(to, 1, 3.0 + transit));
        site.act(Matcher::end_all_tracks);
        site.same(first, second)
    };
    assert!(linked("b", 10.0) && linked("b", 60.0));
    assert!(!linked("b", 9.0) && !linked("b", 61.0) && !linked("c", 20.0));
}

#[test]
fn an_unusable_embedding_changes_nothing() {
    let mut site = Site::default();
    site.pass("a", 1, 0.0);
    let before = site.records.clone();
    for values in [vec![1.0; 3], vec![f32::NAN; DIMENSIONS], vec![]] {
        let crop = Observation::new(camera("b"), at(5.0), values.into());
        assert!(site.act(|matcher| matcher.observe(crop)).is_err());
    }
    assert_eq!(site.records, before);
}

#[test]
fn one_picture_sent_again_to_a_new_site_is_one_person() {
    let mut site = Site::default();
    for seconds in [0.0, 20.0, 40.0, 60.0] {
        let mut copy = crop("a", "1", 1, 0.0);
        (copy.time, copy.end) = (at(seconds), true);
        site.show(copy);
    }
    site.act(Matcher::end_all_tracks);
    assert_eq!(site.matcher.len(), 1, "{:?}", site.story());
}
