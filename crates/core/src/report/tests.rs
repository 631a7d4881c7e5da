use std::time::Duration;

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::*;

const NOON: &str = "2024-05-06T12:00:00Z";

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

/// One sure sighting of 10 s on each camera, this many seconds after the start.
fn visit(start: &str, seen: &[(&str, u64)]) -> Visit {
    let sighting = |(place, &(camera, seconds)): (usize, &(&str, u64))| Sighting {
        camera: camera.parse().unwrap(),
        first: time(start) + Duration::from_secs(seconds),
        last: time(start) + Duration::from_secs(seconds + 10),
        crops: Some(8),
        novelty: f64::from(place == 0),
        elsewhere: 0.0,
        crowd: 3,
        placed: false,
    };
    Visit {
        sightings: seen.iter().enumerate().map(sighting).collect(),
        zone: String::new(),
        tags: String::new(),
        estimator: Estimator::latest(),
    }
}

fn question(kind: Kind, zone: &str, every: &str) -> Question {
    Question {
        every: every.parse().ok(),
        ..Question::new(kind, TimeZone::get(zone).unwrap())
    }
}

fn report(question: Question, visits: &[Visit]) -> Result<Report, QuestionError> {
    let mut tally = Tally::new(question)?;
    visits.iter().for_each(|visit| tally.add_visit(visit, &[]));
    tally.finish(time(NOON))
}

fn answer(kind: Kind, visits: &[Visit]) -> Value {
    json!(report(question(kind, "UTC", ""), visits).unwrap())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// Each period's start and identities, where someone comes every quarter of an hour.
fn calendar(zone: &str, every: &str, since: &str, until: &str) -> Vec<(String, u64)> {
    let mut question = question(Kind::Visitors, zone, every);
    let [since, until] = [since, until].map(|time| {
        time.parse::<Moment>()
            .unwrap()
            .in_zone(&question.timezone, Timestamp::MIN)
    });
    (question.since, question.until) = (Some(since), Some(until));
    let start = (since - Duration::from_secs(3600)).to_string();
    let visits = Vec::from_iter((0..6000).map(|quarter| visit(&start, &[("a", 900 * quarter)])));
    let report = json!(report(question, &visits).unwrap());
    let periods = report["periods"].as_array().unwrap().iter();
    let row = |period: &Value| {
        (
            period["start"].as_str().unwrap()[5..].to_owned(),
            period["identities"].as_u64().unwrap(),
        )
    };
    periods.map(row).collect()
}

#[test]
fn periods_follow_the_clock_through_its_changes() {
    let check = |found: Vec<(String, u64)>, expected: &[(&str, u64)]| {
        assert_eq!(
            Vec::from_iter(found.iter().map(|(start, count)| (start.as_str(), *count))),
            expected
        );
    };
    check(
        calendar("Europe/London", "1d", "2024-03-31", "2024-04-02"),
        &[("03-31T00:00:00+00:00", 92), ("04-01T00:00:00+01:00", 96)],
    );
    check(
        calendar("Europe/London", "1h", "2024-10-27", "2024-10-27T02:00"),
        &[
            ("10-27T00:00:00+01:00", 4),
            ("10-27T01:00:00+01:00", 4),
            ("10-27T01:00:00+00:00", 4),
        ],
    );
    check(
        calendar("Europe/Berlin", "2h", "2024-03-31", "2024-03-31T06:00"),
        &[
            ("03-31T00:00:00+01:00", 8),
            ("03-31T03:00:00+02:00", 4),
            ("03-31T04:00:00+02:00", 8),
        ],
    );
    // That day had no midnight.
    check(
        calendar("America/Santiago", "1d", "2024-09-07", "2024-09-09"),
        &[("09-07T00:00:00-04:00", 96), ("09-08T01:00:00-03:00", 92)],
    );
    check(
        calendar(
            "Asia/Kathmandu",
            "1h",
            "2024-05-06T09:20",
            "2024-05-06T10:50",
        ),
        &[("05-06T09:15:00+05:45", 3), ("05-06T10:00:00+05:45", 4)],
    );
    check(
        calendar("UTC", "1w", "2024-05-05", "2024-05-13"),
        &[
            ("05-05T00:00:00+00:00", 96),
            ("05-06T00:00:00+00:00", 7 * 96),
        ],
    );
    check(
        calendar("Europe/London", "1mo", "2024-02-01", "2024-04-01"),
        &[
            ("02-01T00:00:00+00:00", 29 * 96),
            ("03-01T00:00:00+00:00", 31 * 96 - 4),
        ],
    );
}

#[test]
fn a_question_past_a_limit_is_refused_and_the_default_period_grows() {
    for text in ["", "0s", "-1h", "10m", "7h", "2d", "48h", "1y"] {
        assert!(text.parse::<Every>().is_err(), "{text}");
    }
    let ask = |every, since: &str, until: &str| {
        let (since, until) = (since.parse().ok(), until.parse().ok());
        let question = Question {
            since,
            until,
            ..question(Kind::Dwell, "America/Lima", every)
        };
        report(question, &[]).map(|report| json!(report)["every"].clone())
    };
    assert_eq!(ask("", "0", NOON), Ok(json!("1mo")));
    assert_eq!(ask("", "", "1"), Ok(json!("1h")));
    assert_eq!(
        ask("1h", "0", NOON),
        Err(QuestionError::TooManyPeriods { limit: 10_000 })
    );
    assert_eq!(ask("1h", NOON, NOON), Err(QuestionError::Backwards));
    assert_eq!(
        ask("1h", "9999-12-30T00:00:00Z", ""),
        Err(QuestionError::TooLate)
    );
}

#[test]
fn doubt_about_a_newcomer_lowers_the_count_and_doubt_about_a_link_raises_it() {
    let people = |change: fn(&mut [Sighting])| {
        let mut one = visit(NOON, &[("a", 0), ("b", 600)]);
        change(&mut one.sightings);
        number(&answer(Kind::Visitors, &[one])["total"]["people"])
    };
    assert_eq!(people(|_| {}), 1.0);
    assert!(people(|seen| seen[0].novelty = 0.05) < 0.9);
    assert!(people(|seen| seen[1].novelty = 0.5) > 1.0);
    let vouched_for = people(|seen| (seen[0].novelty, seen[1].placed) = (0.05, true));
    assert_eq!(vouched_for, 1.0);
}

#[test]
fn a_camera_never_counts_more_people_than_its_site() {
    let mut visits = Vec::from_iter((0..40).map(|number| visit(NOON, &[("a", 10 * number)])));
    visits
        .iter_mut()
        .for_each(|visit| visit.sightings[0].novelty = 0.2);
    let people = |camera: &str| {
        let question = Question {
            camera: camera.parse().ok(),
            ..question(Kind::Visitors, "UTC", "")
        };
        number(&json!(report(question, &visits).unwrap())["total"]["people"])
    };
    let by_itself: f64 = visits
        .iter()
        .map(|visit| View::new(visit, "a").starts(0))
        .sum();
    assert!(by_itself > people("") + 1.0);
    assert_eq!(people("a"), people(""));
}

#[test]
fn the_interval_is_as_wide_as_the_matcher_is_unsure() {
    let width = |novelty: f64| {
        let mut visits = Vec::from_iter((0..200).map(|number| visit(NOON, &[("a", 10 * number)])));
        visits
            .iter_mut()
            .for_each(|visit| visit.sightings[0].novelty = novelty);
        let total = &answer(Kind::Visitors, &visits)["total"];
        (number(&total["high"]) - number(&total["low"])) / number(&total["people"])
    };
    assert!(width(0.999) < 0.1, "{}", width(0.999));
    assert!(width(0.5) > 0.5, "{}", width(0.5));
}

#[test]
fn a_stay_that_was_cut_short_counts_among_the_longer_ones_but_not_the_far_longer() {
    let mut tally = Tally::new(question(Kind::Dwell, "UTC", "")).unwrap();
    for (class, people, partial) in [
        (10, 40.0, 0.0),
        (60, 30.0, 30.0),
        (600, 20.0, 0.0),
        (3600, 10.0, 0.0),
    ] {
        let (identities, seconds) = (people as u32, people * f64::from(class));
        let count = Count {
            identities,
            people,
            variance: 0.0,
            partial,
            seconds,
        };
        tally.add_stay(Stay {
            camera: "",
            quarter: time(NOON),
            zone: "",
            tags: "",
            class,
            count,
        });
    }
    let report = json!(tally.finish(time(NOON)).unwrap());
    let bars = report["histogram"].as_array().unwrap().iter();
    let bars = Vec::from_iter(
        bars.map(|bar| number(&bar["people"]))
            .filter(|&people| people > 0.0),
    );
    assert_eq!(bars, [40.0, 50.0, 10.0]);
    let total = &report["total"];
    assert_eq!(
        [
            &total["median_seconds"],
            &total["mean_seconds"],
            &total["p90_seconds"]
        ],
        [600, 664, 3600]
    );
}

#[test]
fn the_reports_agree_on_the_people_and_a_camera_sees_only_its_own_part() {
    let visits = [
        visit(NOON, &[("a", 0), ("b", 30), ("b", 50), ("a", 100)]),
        visit(NOON, &[("a", 3590), ("b", 3640)]),
    ];
    let [visitors, dwell, routes, ..] = Kind::ALL.map(|kind| answer(kind, &visits));
    assert_eq!(
        [&visitors["total"]["people"], &dwell["total"]["people"]],
        [2.0, 2.0]
    );
    assert_eq!(visitors["periods"][0]["identities"], 2);
    let route = json!({ "from": "a", "to": "b", "moves": 2, "share": 0.667, "mean_seconds": 30.0 });
    assert_eq!(routes["routes"][0], route);
    assert_eq!(
        [
            &routes["periods"][0]["moves"],
            &routes["periods"][1]["moves"]
        ],
        [2, 1]
    );
    assert_eq!(
        routes["cameras"][0],
        json!({ "camera": "a", "entries": 2.0, "exits": 1.0 })
    );

    let camera = "b".parse().ok();
    let by_b = json!(
        report(
            Question {
                camera,
                ..question(Kind::Dwell, "UTC", "")
            },
            &visits
        )
        .unwrap()
    );
    assert_eq!(
        [0, 1].map(|place| &by_b["periods"][place]["identities"]),
        [1, 1]
    );
    assert_eq!(by_b["periods"][1]["median_seconds"], 10);
}

#[test]
fn names_stay_text_in_a_spreadsheet() {
    let names = ["=1+1", "@a", "caf\u{e9}, \"x\"", "a;-1", "a-1"];
    let seen = Vec::from_iter(names.into_iter().zip((0..).step_by(30)));
    let csv = report(question(Kind::Routes, "UTC", ""), &[visit(NOON, &seen)])
        .unwrap()
        .to_csv();
    let expected = "\u{feff}from,to,moves,share,mean_seconds,handovers\r\n\
        '=1+1,'@a,1,0.250,20.0,0\r\n\
        '@a,\"caf\u{e9}, \"\"x\"\"\",1,0.250,20.0,0\r\n\
        a;'-1,a-1,1,0.250,20.0,0\r\n\
        \"caf\u{e9}, \"\"x\"\"\",a;'-1,1,0.250,20.0,0\r\n";
    assert_eq!(String::from_utf8(csv).unwrap(), expected);
}

#[test]
fn a_handover_is_no_walk_and_a_walk_starts_from_the_sighting_that_ended_last() {
    let mut long = visit(NOON, &[("c5", 0), ("c6", 10), ("c3", 70), ("c4", 72)]);
    long.sightings[0].last = time(NOON) + Duration::from_secs(65);
    long.sightings[2].last = time(NOON) + Duration::from_secs(90);
    long.sightings[0].placed = true;
    let report = report(question(Kind::Routes, "UTC", ""), &[long]).unwrap();
    let routes = json!(report);
    assert_eq!(routes["total"], json!({ "moves": 1, "handovers": 2 }));
    assert_eq!(routes["periods"][0]["handovers"], 2);
    assert_eq!(
        routes["routes"],
        json!([{ "from": "c5", "to": "c3", "moves": 1, "share": 1.0, "mean_seconds": 5.0 }])
    );
    let handover = |from, to| json!({ "from": from, "to": to, "handovers": 1 });
    assert_eq!(
        routes["handovers"],
        json!([handover("c3", "c4"), handover("c5", "c6")])
    );
    assert_eq!(
        routes["cameras"][0],
        json!({ "camera": "c3", "entries": 0.0, "exits": 1.0 })
    );
    let csv = String::from_utf8(report.to_csv()).unwrap();
    assert_eq!(
        Vec::from_iter(csv.lines().skip(1)),
        [
            "c5,c3,1,1.000,5.0,0",
            "c3,c4,0,0.000,,1",
            "c5,c6,0,0.000,,1"
        ]
    );
}

#[test]
fn the_median_of_two_stays_lies_between_them() {
    let visits = [
        visit(NOON, &[("a", 0), ("b", 20)]),
        visit(NOON, &[("a", 0), ("b", 100)]),
    ];
    let total = &answer(Kind::Dwell, &visits)["total"];
    assert_eq!(total["median_seconds"], total["mean_seconds"]);
}

#[test]
fn a_stay_on_one_camera_leaves_out_the_time_spent_elsewhere() {
    let question = Question {
        camera: "a".parse().ok(),
        ..question(Kind::Dwell, "UTC", "1h")
    };
    let mut visit = visit(NOON, &[("a", 0), ("b", 300), ("a", 650)]);
    visit.sightings[0].placed = true;
    let report = serde_json::json!(report(question, &[visit]).unwrap());
    assert_eq!(report["total"]["median_seconds"], 20);
}
