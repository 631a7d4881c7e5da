//! A network's model in the daemon, and in the other commands.

use std::process::Command;

use reqwest::Method;

use crate::harness::{Daemon, Reply, Site, complaint_of, json_of, picture, simulate};
use crate::run;

/// The tiny network of `onnx.rs`, as the release that brought format 2 imported it.
const STORED: &[u8] = include_bytes!("../fixtures/model/v2.safetensors");

fn site(yaml: &str) -> Site {
    let site = Site::new(&format!(
        "model: net\ncameras: [{{ id: a }}, {{ id: b }}]\n{yaml}"
    ));
    site.write("net", STORED);
    site
}

fn without_runtime(mut command: Command) -> Command {
    command.env_remove("ORT_DYLIB_PATH");
    command
}

#[test]
fn with_no_runtime_a_model_is_inspected_and_check_and_run_say_how_to_get_one() {
    let site = site("onnxruntime: missing.so");
    let report = json_of(run(&site, "inspect net"));
    assert_eq!(
        (&report["format"], &report["descriptor"]),
        (&2.into(), &"network:tiny".into())
    );
    assert_eq!(report["network_input"]["colours"], "rgb");
    for command in ["check", "run"] {
        let complaint = complaint_of(
            without_runtime(site.command(&[command])).output().unwrap(),
            78,
        );
        assert!(
            complaint.contains("missing.so") && complaint.contains("pip install"),
            "{complaint}"
        );
    }
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn the_daemon_matches_and_searches_by_a_network_and_keeps_its_own_copy() {
    let library = format!(
        "onnxruntime: {}\n",
        std::env::var("ORT_DYLIB_PATH").unwrap()
    );
    let site = site(&library);
    let start = || Daemon::start(&mut without_runtime(site.command(&["run"])));
    let daemon = start();
    let people = [0, 1].map(|person| daemon.show("a", "1", picture(person, 0)));
    daemon.stop();

    std::fs::remove_file(site.path("net")).unwrap();
    site.configure(&format!("{library}cameras: [{{ id: a }}, {{ id: b }}]"));
    let daemon = start();
    for (person, identity) in people.iter().enumerate() {
        let search = daemon
            .request(Method::POST, "/v1/search")
            .body(picture(person, 0));
        let found = Reply::to(search).unwrap().ok();
        assert_eq!(found["matches"][0]["identity"]["id"], **identity, "{found}");
    }
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn a_provider_that_the_runtime_lacks_is_named() {
    let complaint = complaint_of(site("network: { provider: cuda }").run(&["check"]), 78);
    assert!(
        complaint.contains("network.provider") && complaint.contains("CUDA"),
        "{complaint}"
    );
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn a_network_is_benchmarked_and_trained_on() {
    let site = site("");
    simulate(
        &site.path("day"),
        &["--scenario", "office", "--seed", "1", "--duration", "240s"],
    );
    assert_eq!(
        json_of(run(&site, "bench --model net --duration 1ms"))["descriptor"],
        "network:tiny"
    );
    // This network has so few values that whitening would only raise its noise.
    let train = "train day/manifest.csv --model net --whitening 0 --out site";
    let trained = json_of(run(&site, train));
    assert_eq!(
        (&trained["descriptor"], &trained["method"]),
        (&"network:tiny".into(), &"nk3ml".into())
    );
    let [before, after] = ["net", "site"].map(|model| {
        json_of(run(
            &site,
            &format!("eval day/manifest.csv --trials 1 --model {model}"),
        ))["map"]
            .as_f64()
            .unwrap()
    });
    assert!(after > before, "{before} {after}");
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn thinned_crops_extend_their_track_alike_at_any_number_of_workers() {
    let site = site("");
    let mut manifest = "path,camera,time,track\n".to_owned();
    for row in 0..120 {
        let (person, frame) = (row % 2, row / 2);
        site.write(&format!("{row}.jpg"), picture(person, 0));
        manifest += &format!("{row}.jpg,a,{},{person}\n", 1_700_000_000_000 + 100 * frame);
    }
    site.write("manifest.csv", manifest);
    let replay = |flags: &str| {
        let report = json_of(run(
            &site,
            &format!("replay manifest.csv --model net --out out {flags}"),
        ));
        let events = crate::harness::read_log(&site.path("out/events"));
        let ended = crate::harness::of_type(&events, "track.ended");
        assert!(
            ended.len() == 2 && ended.iter().all(|event| event["data"]["crops"] == 60),
            "{ended:?}"
        );
        (report["thinned"].as_u64().unwrap(), events)
    };
    let (thinned, events) = replay("--workers 1");
    assert!(thinned > 80, "{thinned}");
    assert_eq!(replay("--workers 3"), (thinned, events));
    assert_eq!(replay("--every-crop").0, 0);
}
