//! A daemon with no tokens, and the other users of its host.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::harness::{Daemon, Reply, Site, complaint_of, picture};
use crate::{OFFICE, problem};

const NOBODY: u32 = 65534;

fn token_of(site: &Site) -> String {
    let output = site.run(&["console", "--token"]);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Calls every route. `status` takes a method, a path and any token.
fn check_only_uploads_probes_and_metrics_are_open(
    site: &Site,
    daemon: &Daemon,
    status: impl Fn(&str, &str, Option<&str>) -> u16,
) {
    let (document, token) = (daemon.get("/v1/openapi.json").ok(), token_of(site));
    let mut closed = 0;
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let method = method.to_uppercase();
            let path = path.replace("{id}", "lobby").replace(['{', '}'], "");
            let needed = operation["security"][0]["token"][0].as_str();
            let is_open = matches!(needed, None | Some("upload")) || path == "/metrics";
            closed += usize::from(!is_open);
            for wrong in [None, Some(&token[1..])] {
                let status = status(&method, &path, wrong);
                assert_eq!(status != 401, is_open, "{method} {path} gave {status}");
            }
            let status = status(&method, &path, Some(&token));
            assert!(![401, 403].contains(&status), "{method} {path}");
        }
    }
    assert!(closed > 20);
}

#[test]
#[ignore = "needs root and curl"]
fn another_user_may_upload_probe_and_scrape_and_needs_the_token_for_the_rest() {
    let site = Site::new(OFFICE);
    let daemon = site.start();
    let curl = |path: &str| {
        let mut command = Command::new("curl");
        command.uid(NOBODY).gid(NOBODY).current_dir("/");
        command.args([
            "-qs",
            "--noproxy",
            "*",
            "-o",
            "/dev/null",
            "-w",
            "%{http_code}",
        ]);
        command.arg(format!("{}{path}", daemon.url));
        command
    };
    let status = |command: &mut Command| -> u16 {
        let output = command.output().unwrap();
        String::from_utf8(output.stdout).unwrap().parse().unwrap()
    };
    check_only_uploads_probes_and_metrics_are_open(&site, &daemon, |method, path, token| {
        let bearer = token
            .into_iter()
            .flat_map(|token| ["--oauth2-bearer", token]);
        status(curl(path).args(["-X", method]).args(bearer))
    });
    site.write("crop.jpg", picture(0, 0));
    let crop = std::fs::File::open(site.path("crop.jpg")).unwrap();
    let mut upload = curl("/v1/cameras/lobby/crops?track=1&end=true");
    assert_eq!(
        status(upload.args(["--data-binary", "@-"]).stdin(crop)),
        200
    );
    assert_eq!(daemon.camera("lobby")["accepted"], 1);
}

#[test]
fn a_proxy_does_not_lend_its_own_users_rights() {
    let site = Site::new(OFFICE);
    let daemon = site.start();
    check_only_uploads_probes_and_metrics_are_open(&site, &daemon, |method, path, token| {
        let mut request = daemon.request(method.parse().unwrap(), path);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        (Reply::to(request.header("X-Forwarded-For", "192.0.2.1")).unwrap()).status
    });
}

#[test]
fn the_token_is_private_lasts_until_it_is_deleted_and_yields_to_configured_ones() {
    let site = Site::new(OFFICE);
    assert!(complaint_of(site.run(&["console"]), 1).contains("start reidd first"));
    site.start().stop();
    let (first, file) = (token_of(&site), site.path("state/admin.token"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    site.start().stop();
    site.configure(&format!("listen: 127.0.0.1:8470\n{OFFICE}"));
    let link = String::from_utf8(site.run(&["console"]).stdout).unwrap();
    assert_eq!(link, format!("http://127.0.0.1:8470/#token={first}\n"));

    std::fs::remove_file(file).unwrap();
    site.configure(OFFICE);
    let daemon = site.start();
    let second = token_of(&site);
    assert_ne!(second, first);

    site.write("secret", "the-secret-for-read");
    let tokens = "access: {tokens: [{name: wall, scope: read, secret: {file: secret}}]}";
    site.configure(&format!("{OFFICE}{tokens}"));
    daemon.signal(crate::harness::Signal::HUP);
    daemon.wait_for_log("reloaded");
    let request = daemon.request(reqwest::Method::GET, "/v1/status");
    problem(
        Reply::to(request.bearer_auth(second)).unwrap(),
        401,
        "unauthorised",
    );
    assert!(complaint_of(site.run(&["console"]), 1).contains("has access.tokens"));
}
