use super::gallery::MAX_LINKS;
use super::*;

/// Sixty people go from `a` to `b`, each in about `transit` seconds.
fn corridor(transit: f64) -> Site {
    let mut site = Site::default();
    for person in 0..60 {
        let (start, walk) = (100.0 * person as f64, transit + (person % 5) as f64 - 2.0);
        let mut passes = [("a", start), ("b", start + 3.0 + walk)];
        passes.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (on, time) in passes {
            site.pass(on, person, time);
        }
    }
    site.tick(6100.0);
    site
}

#[test]
fn a_link_and_its_transit_are_learnt_and_outlive_a_restart() {
    let mut site = corridor(30.0);
    let links = site.matcher.links();
    assert_eq!(links.len(), 1, "{links:?}");
    assert_eq!((&links[0].from, &links[0].to), (&camera("a"), &camera("b")));
    assert!(links[0].share > 0.85 && (links[0].median_seconds.unwrap() - 30.0).abs() < 3.0);
    site.restart();
    assert_eq!(site.matcher.links(), links);
}

#[test]
fn the_usual_transit_is_likelier_than_an_odd_one() {
    let probability = |transit: f64| {
        let mut site = corridor(30.0);
        site.pass("a", 100, 7000.0);
        let track = site.pass_with("b", 100, 7003.0 + transit, tinted(1.5));
        let decision = site.first_decision(track);
        match &decision.runner_up {
            Some(passed_over) if decision.previous.is_none() => passed_over.probability,
            _ => decision.probability,
        }
    };
    let [early, usual, late] = [3.0, 30.0, 300.0].map(probability);
    assert!(
        usual > early && usual > late,
        "{early:?} {usual:?} {late:?}"
    );
}

#[test]
fn a_cast_that_makes_strangers_alike_is_learnt_and_taken_off() {
    let right = |without| {
        let mut site = Site::new(Settings {
            without,
            ..Settings::default()
        });
        let tracks = Vec::from_iter((0..80).map(|person| {
            // They come in pairs. Otherwise they might be one person, who is never quite the same.
            let start = 80.0 * (person / 2) as f64 + 2.0 * (person % 2) as f64;
            let first = site.pass_with("a", person, start, tinted(2.0));
            (
                first,
                site.pass_with("b", person, start + 20.0, tinted(-2.0)),
            )
        }));
        site.act(Matcher::end_all_tracks);
        let size = |track| {
            site.identities
                .keys()
                .filter(|&&other| site.same(other, track))
                .count()
        };
        // The cast is twice as strong as a person, and takes the first half of them to learn.
        tracks[40..]
            .iter()
            .filter(|&&(a, b)| site.same(a, b) && size(a) == 2)
            .count()
    };
    let (with, without) = (right(vec![]), right(vec![MatcherPart::Centring]));
    assert!(with >= 36 && without < 10, "{with} {without}");
}

#[test]
fn something_that_never_moves_is_not_learnt() {
    let people_learnt = |pace: i32| {
        let mut site = Site::default();
        for step in 0..20 {
            let mut crop = crop("a", "1", 1, 0.5 * f64::from(step));
            crop.position = format!("{},100,40,100", pace * step).parse().ok();
            site.show(crop);
        }
        site.tick(1000.0);
        let camera = &site.matcher.gallery().cameras[0];
        [camera.looks[0].people, camera.routes.tracks]
    };
    assert_eq!([people_learnt(0), people_learnt(30)], [[0.0; 2], [1.0; 2]]);
}

#[test]
fn the_graph_is_bounded_where_one_camera_leads_to_thousands() {
    let mut site = Site::default();
    for number in 1..4096 {
        let start = 3600.0 * f64::from(number);
        for (on, time) in [
            ("hall".to_owned(), start),
            (format!("door-{number}"), start + 20.0),
        ] {
            let mut crop = crop(&on, "1", number as u64, time);
            crop.end = true;
            site.matcher.tick(crop.time);
            site.matcher.observe(crop).unwrap();
        }
    }
    site.act(Matcher::end_all_tracks);
    let gallery = site.matcher.gallery();
    assert_eq!(
        gallery[gallery.camera_by_id[&camera("hall")]]
            .routes
            .links
            .len(),
        MAX_LINKS
    );
    let bytes: usize = site.records.values().map(Vec::len).sum();
    assert!(bytes < 4096 * 2000, "{bytes}");
}

#[test]
fn a_look_of_few_people_keeps_only_those_in_the_gallery_and_a_large_one_rolls_on() {
    let look = |site: &Site| site.matcher.gallery().cameras[0].looks[0].clone();
    let mut site = Site::default();
    let tracks = [(1, 0.0), (2, 1000.0), (3, 1100.0)].map(|(who, time)| site.pass("a", who, time));
    assert_eq!(look(&site).people.round(), 3.0);
    site.tick(1900.0);
    assert_eq!(look(&site).people, 2.0);
    let id = site.identities[&tracks[1]];
    site.act(|matcher| matcher.erase(id));
    site.restart();
    let gallery = site.matcher.gallery();
    let last = &gallery[gallery.track_by_key[&tracks[2]]];
    assert_eq!(look(&site).sum, last.appearance.direction.unit());
    site.tick(3000.0);
    site.restart();
    assert!(look(&site).sum.is_empty() && look(&site).axes.is_empty());

    for person in 10..30 {
        site.pass("a", person, 3000.0 + 20.0 * person as f64);
    }
    site.tick(10_000.0);
    assert!(site.matcher.len() == 0 && look(&site).people > 16.0);
}
