use super::graph::MAX_LINKS;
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
    assert!(links[1..].iter().all(|link| link.share < 0.25), "{links:?}");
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
    let people_found = |without| {
        let mut site = Site::new(Settings {
            without,
            ..Settings::default()
        });
        for person in 0..40 {
            site.pass_with("a", person, 40.0 * person as f64, tinted(1.6));
        }
        site.act(Matcher::end_all_tracks);
        site.matcher.len()
    };
    let (with, without) = (
        people_found(vec![]),
        people_found(vec![Part::Centring, Part::Scales]),
    );
    assert!(with >= 38 && without < 30, "{with} {without}");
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
    let hall = site.matcher.cameras.find(&camera("hall")).unwrap();
    assert_eq!(site.matcher.graph.node(hall).links.len(), MAX_LINKS);
    let bytes: usize = site.records.values().map(Vec::len).sum();
    assert!(bytes < 4096 * 2000, "{bytes}");
}
