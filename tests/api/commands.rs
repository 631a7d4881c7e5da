//! The commands that operate a daemon, the demo, and the help of them all.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Output, Stdio};

use rustix::process::{Pid, kill_process};
use serde_json::Value;

use crate::harness::{
    Daemon, Reply, Signal, Site, client, complaint_of, json_of, picture, printed, reidd, wait_until,
};
use crate::{OFFICE, office, text};

fn run(args: &[&str]) -> Output {
    reidd().args(args).output().unwrap()
}

/// An office whose configuration names its daemon's port.
fn findable_office(settings: &str) -> (Site, Daemon) {
    let (site, daemon) = office(settings);
    site.configure(&format!(
        "listen: {}\n{OFFICE}{settings}",
        &daemon.url["http://".len()..]
    ));
    (site, daemon)
}

/// A command whose output is read as it comes. Dropping it kills it.
struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> (Self, impl Iterator<Item = String> + use<>) {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        (Self(child), lines.map(Result::unwrap))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn every_command_has_an_example_a_manual_page_and_completions() {
    let help = printed(run(&["--help"]));
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = Vec::from_iter(names.filter(|name| !["", "help"].contains(name)));
    assert!(names.contains(&"demo") && names.contains(&"man"));

    let pages = tempfile::tempdir().unwrap();
    printed(
        reidd()
            .args(["man", "--out"])
            .arg(pages.path())
            .output()
            .unwrap(),
    );
    assert!(printed(run(&["man"])).contains(".TH reidd 1"));
    let completions = ["bash", "zsh", "fish"].map(|shell| printed(run(&["completions", shell])));
    for name in names {
        let help = printed(run(&[name, "--help"]));
        let (options, examples) = help
            .split_once("Example")
            .unwrap_or_else(|| panic!("{name} has no example"));
        assert!(examples.contains(&format!("reidd {name}")), "{name}");
        let own = examples
            .lines()
            .filter(|line| line.trim().starts_with(&format!("reidd {name}")));
        for flag in own
            .flat_map(str::split_whitespace)
            .filter(|word| word.starts_with("--"))
        {
            assert!(options.contains(flag), "{name} has no {flag}");
        }
        assert!(pages.path().join(format!("reidd-{name}.1")).exists());
        assert!(completions.iter().all(|script| script.contains(name)));
    }
}

#[test]
fn status_shows_cameras_refusals_links_and_a_rejected_reload() {
    let (site, daemon) = findable_office("links: [{from: lobby, to: lifts, min: 1s, max: 9s}]");
    daemon.show("lobby", "1", picture(0, 0));
    daemon.upload("lifts", "", b"text");
    assert!(!daemon.reload(), "`listen` has changed");
    let shown = printed(site.run(&["status"]));
    for part in [
        "default: ready",
        "1 not_an_image",
        "lobby -> lifts (stated)",
        "reload was rejected",
    ] {
        assert!(shown.contains(part), "{part} in {shown}");
    }
    let status = json_of(run(&["status", "--json", "--url", &daemon.url]));
    assert_eq!(status["identities"], 1);
    assert_eq!(status["links"][0]["to"], "lifts");
    daemon.stop();
    assert!(complaint_of(site.run(&["status"]), 1).contains("Is it running?"));
    complaint_of(run(&["status", "--url", "localhost:8470"]), 2);
}

#[test]
fn events_prints_the_log_and_follows_through_a_restart() {
    let (site, daemon) = findable_office("");
    let id = daemon.show("lobby", "1", picture(0, 0));
    let shown = printed(site.run(&["events", "--camera", "lobby"]));
    assert!(
        shown.contains(&format!("{id}  new         at lobby")),
        "{shown}"
    );
    assert_eq!(printed(site.run(&["events", "--camera", "lifts"])), "");

    let (_follower, lines) =
        Running::start(&mut site.command(&["events", "--follow", "--json", "--after", "1"]));
    let mut events = lines.map(|line| serde_json::from_str::<Value>(&line).unwrap());
    let mut seen = Vec::from_iter(events.next());
    daemon.stop();
    let daemon = site.start();
    daemon.show("lifts", "1", picture(1, 0));
    seen.extend(events.take(2));
    wait_until("the log", || site.events().len() >= 4);
    assert_eq!(seen, site.events()[1..4]);
}

#[test]
fn export_and_forget_say_what_they_did() {
    let (site, daemon) = findable_office("");
    let id = daemon.show("lobby", "1", picture(0, 0));
    let export = json_of(site.run(&["export", &id]));
    assert_eq!(text(&export["identity"]["id"]), id);
    assert_eq!(
        json_of(site.run(&["export", &id, "--out", "it.json", "--json"]))["tracks"],
        1
    );
    let file = std::fs::File::open(site.path("it.json")).unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(serde_json::from_reader::<_, Value>(file).unwrap(), export);

    assert!(printed(site.run(&["forget", &id])).contains("cannot reach sinks"));
    assert!(complaint_of(site.run(&["forget", &id]), 1).contains("no identity"));
    complaint_of(site.run(&["export", "nobody"]), 2);
}

#[test]
fn simulate_sends_load_to_the_daemons_own_cameras() {
    let site = Site::new("cameras: [{id: north door}, {id: yard}]");
    let daemon = site.start();
    let load = |more: &[&str]| run(&[&["simulate", "--json", "--url", &daemon.url], more].concat());
    let sent = json_of(load(&["--rate", "20", "--duration", "1s"]));
    let accepted = ["north door", "yard"].map(|id| daemon.camera(id)["accepted"].as_u64().unwrap());
    assert_eq!(sent["accepted"], accepted[0] + accepted[1]);
    assert!((1..=20).contains(&(accepted[0] + accepted[1])));
    assert!(complaint_of(load(&["--cameras", "3"]), 2).contains("only 2"));
    complaint_of(run(&["simulate"]), 2);
}

#[test]
fn simulate_leaves_an_existing_manifest_alone() {
    let site = Site::new("");
    site.write("manifest.csv", "mine");
    let output = reidd()
        .args(["simulate", "--out"])
        .arg(site.path(""))
        .output();
    assert!(complaint_of(output.unwrap(), 1).contains("already has a manifest.csv"));
    assert_eq!(std::fs::read(site.path("manifest.csv")).unwrap(), b"mine");
}

#[test]
fn the_demo_matches_someone_with_its_port_taken_and_leaves_nothing() {
    let _taken = TcpListener::bind("127.0.0.1:8470");
    let temporary = tempfile::tempdir().unwrap();
    let (mut demo, mut lines) = Running::start(reidd().arg("demo").env("TMPDIR", temporary.path()));
    assert!(lines.next().unwrap().contains("simulated"));
    let url = lines
        .find_map(|line| Some(line.strip_prefix("Console: ")?.to_owned()))
        .unwrap();
    assert!(!url.ends_with(":8470"));
    assert!(lines.any(|line| line.contains("  matched  ")));
    let page = Reply::to(client().get(format!("{url}/v1/tracks?limit=1")))
        .unwrap()
        .ok();
    let thumbnail = format!(
        "/v1/tracks/{}/thumbnail",
        text(&page["tracks"][0]["track_key"])
    );
    for path in ["/", &thumbnail] {
        assert_eq!(
            client()
                .get(format!("{url}{path}"))
                .send()
                .unwrap()
                .status(),
            200
        );
    }
    kill_process(Pid::from_child(&demo.0), Signal::INT).unwrap();
    assert!(lines.any(|line| line.starts_with("lobby-east and lobby-west  ")));
    assert!(lines.last().unwrap().contains("real people"));
    assert!(demo.0.wait().unwrap().success());
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_demo_takes_the_port_that_it_is_given_or_says_why_not() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let arguments = ["demo", "--duration", "1s", "--port", &port];
    let said = complaint_of(reidd().args(arguments).output().unwrap(), 1);
    assert!(said.contains("choose another --port"), "{said}");
    drop(taken);
    let said = printed(reidd().args(arguments).output().unwrap());
    assert!(said.contains(&format!("Console: http://127.0.0.1:{port}")));
}
