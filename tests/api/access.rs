//! Tokens, TLS, `Origin` and `Host`.

use reqwest::Method;

use crate::events::Stream;
use crate::harness::{Daemon, Reply, Signal, Site, complaint_of, json_of, picture, reidd};
use crate::{OFFICE, list, office, problem, repository, text};

const TOKENS: &str = "access:
  tokens:
    - {name: door, scope: upload, cameras: [lobby], secret: {file: upload}}
    - {name: wall, scope: read, secret: {file: read}}
    - {name: chief, scope: admin, secret: {file: admin}}
";

fn secret(scope: &str) -> String {
    format!("the-secret-for-{scope}")
}

fn guarded(more: &str) -> Site {
    let site = Site::new(&format!("{OFFICE}{TOKENS}{more}"));
    for scope in ["upload", "read", "admin"] {
        site.write(scope, secret(scope));
    }
    site
}

fn reload(daemon: &Daemon) {
    daemon.signal(Signal::HUP);
    daemon.wait_for_log("reloaded");
}

fn certify(site: &Site, cert: &str, key: &str) {
    let pair = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    site.write(cert, pair.cert.pem());
    site.write(key, pair.signing_key.serialize_pem());
}

#[test]
fn every_route_needs_the_scope_that_its_document_states() {
    let site = guarded("");
    let daemon = Daemon::start(site.command(&["run"]).env("REIDD_LOG", "trace"));
    let document = daemon.get("/v1/openapi.json").ok();
    let mut open = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let call = |token: Option<String>| {
                let path = path.replace("{id}", "lobby").replace("{key}", "1");
                let request = daemon.request(method.to_uppercase().parse().unwrap(), &path);
                Reply::to(
                    token
                        .into_iter()
                        .fold(request, |request, token| request.bearer_auth(token)),
                )
                .unwrap()
            };
            let Some(needed) = operation["security"][0]["token"][0].as_str() else {
                assert_eq!(call(None).status, 200, "{path}");
                open.push(path.as_str());
                continue;
            };
            for token in [None, Some(secret("nobody")), Some(secret("rea"))] {
                let reply = call(token);
                assert!(reply.headers.contains_key("www-authenticate"));
                problem(reply, 401, "unauthorised");
            }
            for scope in ["upload", "read", "admin"] {
                let status = call(Some(secret(scope))).status;
                assert_ne!(status, 401);
                assert_eq!(
                    status != 403,
                    scope == needed || scope == "admin",
                    "{scope} {method} {path}"
                );
            }
        }
    }
    open.sort_unstable();
    assert_eq!(
        open,
        [
            "/healthz",
            "/readyz",
            "/v1/openapi.json",
            "/v1/schemas/config.json",
            "/v1/schemas/event.json"
        ]
    );
    assert!(!daemon.log().contains("the-secret-for"));
}

#[test]
fn an_upload_token_reaches_only_its_cameras_and_the_audit_names_the_admin() {
    let site = guarded("");
    let daemon = site.start();
    let upload = |camera| {
        let request = daemon.upload_request(camera, "track=1&end=true", picture(0, 0));
        Reply::to(request.bearer_auth(secret("upload"))).unwrap()
    };
    problem(upload("lifts"), 403, "forbidden");
    problem(upload("attic"), 403, "forbidden");
    let path = format!("/v1/identities/{}", text(&upload("lobby").ok()["identity"]));
    let call = |method, path: &str, scope| {
        Reply::to(daemon.request(method, path).bearer_auth(secret(scope))).unwrap()
    };
    problem(call(Method::DELETE, &path, "read"), 403, "forbidden");
    call(Method::DELETE, &path, "admin").ok();
    let audit = call(Method::GET, "/v1/audit", "admin").ok();
    assert_eq!(list(&audit["entries"]).len(), 1);
    assert_eq!(audit["entries"][0]["actor"], "chief");
}

#[test]
fn a_revoked_token_stops_working_even_on_an_open_stream() {
    let site = guarded("");
    let daemon = site.start();
    let events = || {
        daemon
            .request(Method::GET, "/v1/events")
            .bearer_auth(secret("read"))
    };
    let mut stream = Stream::open(events());
    site.write("read", secret("someone-else"));
    reload(&daemon);
    problem(Reply::to(events()).unwrap(), 401, "unauthorised");
    let upload = daemon.upload_request("lobby", "track=1&end=true", picture(0, 0));
    Reply::to(upload.bearer_auth(secret("upload")))
        .unwrap()
        .ok();
    assert!(stream.next().is_none());
}

#[test]
fn other_sites_are_refused() {
    let (_site, daemon) = office("access: {hosts: [cams.example]}");
    let upload = |name, value: &str| {
        Reply::to(
            daemon
                .upload_request("lobby", "", picture(0, 0))
                .header(name, value),
        )
        .unwrap()
    };
    problem(
        upload("origin", "https://other.example"),
        403,
        "foreign_origin",
    );
    problem(upload("host", "other.example"), 403, "unknown_host");
    assert_eq!(daemon.camera("lobby")["accepted"], 0);
    upload("origin", &daemon.url).ok();
    upload("host", "cams.example:8470").ok();
    let policy = daemon.get("/").headers["content-security-policy"].clone();
    assert!(policy.to_str().unwrap().starts_with("default-src 'none'"));
}

#[test]
fn listening_beyond_loopback_needs_tokens() {
    let site = Site::new(&format!("{OFFICE}listen: 0.0.0.0:0"));
    assert!(complaint_of(site.run(&["check"]), 78).contains("access.tokens"));
}

#[test]
fn tls_is_served_trusted_by_commands_and_renewed_by_a_reload() {
    const TLS: &str = "  tls: {cert: cert.pem, key: key.pem}\n";
    let site = guarded(TLS);
    certify(&site, "cert.pem", "unused.pem");
    assert!(complaint_of(site.run(&["check"]), 78).contains("access.tls.key"));
    certify(&site, "other.pem", "key.pem");
    assert!(complaint_of(site.run(&["run"]), 78).contains("not a usable pair"));
    certify(&site, "cert.pem", "key.pem");
    let daemon = site.start();
    let address = daemon.url.strip_prefix("https://").unwrap();

    // An ordinary client, which checks the name and the issuer.
    let root = reqwest::Certificate::from_pem(&std::fs::read(site.path("cert.pem")).unwrap());
    assert!(daemon.request(Method::GET, "/healthz").send().is_err());
    let client = reqwest::blocking::Client::builder()
        .no_proxy()
        .tls_certs_only(root)
        .build()
        .unwrap();
    let by_name = daemon.url.replace("127.0.0.1", "localhost");
    Reply::to(client.get(format!("{by_name}/healthz")))
        .unwrap()
        .ok();
    assert!(
        client
            .get(format!("http://{address}/healthz"))
            .send()
            .is_err()
    );

    let by_url = |token: &str| {
        let mut command = reidd();
        command
            .args(["status", "--json", "--url", &daemon.url, "--cert"])
            .arg(site.path("cert.pem"));
        command.env("REIDD_TOKEN", token).output().unwrap()
    };
    assert!(complaint_of(by_url(""), 1).contains("REIDD_TOKEN"));
    certify(&site, "cert.pem", "key.pem");
    assert!(complaint_of(by_url(&secret("read")), 1).contains("a certificate that you trust"));
    reload(&daemon);
    assert_eq!(json_of(by_url(&secret("read")))["ready"], true);

    site.configure(&format!("listen: {address}\n{OFFICE}{TOKENS}{TLS}"));
    std::fs::remove_file(site.path("admin")).unwrap();
    assert_eq!(json_of(site.run(&["status", "--json"]))["ready"], true);
    assert!(complaint_of(site.run(&["forget", "k7q2m9xw4c1d"]), 1).contains("token"));
}

#[test]
fn the_manuals_example_is_valid() {
    let page = std::fs::read_to_string(repository("docs/how-to/security.md")).unwrap();
    let mut blocks = page.split("```");
    let example = blocks
        .find_map(|block| block.strip_prefix("yaml\n"))
        .unwrap();
    let site = Site::new(&example.replace("/var/lib/reidd", "state"));
    certify(&site, "cert.pem", "key.pem");
    site.write("gate.token", secret("upload"));
    site.write("prometheus.token", secret("read"));
    let mut check = site.command(&["check", "--json"]);
    json_of(
        check
            .env("REIDD_ADMIN_TOKEN", secret("admin"))
            .output()
            .unwrap(),
    );
}
