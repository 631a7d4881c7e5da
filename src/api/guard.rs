//! Who gets in. `Host` and `Origin` are checked on every request, which keeps other sites' pages
//! from using a visitor's browser against a daemon that has no tokens. Then each route checks the
//! caller's scope, which comes from a token or, with none, from `local`. Both follow the
//! configuration as it is reloaded.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{Extensions, HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use super::App;
use super::local::Peer;
use super::problem::Problem;
use crate::config::{Scope, Token};
use crate::domain::CameraId;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; media-src blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";
const ON_EVERY_REPLY: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", POLICY),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];
const PROXY_HEADERS: [&str; 3] = ["forwarded", "x-forwarded-for", "x-real-ip"];

pub async fn screen(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let mut response = match check_site(request.headers(), &app.config().access.hosts) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    for (name, value) in ON_EVERY_REPLY {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    response
}

fn check_site(headers: &HeaderMap, hosts: &[String]) -> Result<(), Problem> {
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).to_lowercase();
    let host = headers.get(HOST).map(text);
    if let Some(host) = host.as_ref().filter(|host| !is_expected(host, hosts)) {
        let detail = format!("reidd does not answer to the Host {host:?}: add it to access.hosts");
        return Err(Problem::new(StatusCode::FORBIDDEN, "unknown_host", detail));
    }
    let Some(origin) = headers.get(ORIGIN).map(text) else {
        return Ok(());
    };
    // A proxy in front may change both the scheme and the Host.
    let site = (origin.strip_prefix("http://")).or(origin.strip_prefix("https://"));
    let listed = |site: &str| hosts.iter().any(|name| name.eq_ignore_ascii_case(site));
    if site.is_some_and(|site| host.as_deref() == Some(site) || listed(site)) {
        return Ok(());
    }
    let detail = format!("pages from the Origin {origin:?} may not call reidd");
    Err(Problem::new(
        StatusCode::FORBIDDEN,
        "foreign_origin",
        detail,
    ))
}

/// DNS rebinding needs a name, so an address is always safe.
fn is_expected(host: &str, hosts: &[String]) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host();
    let listed = |entry: &String| {
        (entry.split(':').next()).is_some_and(|entry| entry.eq_ignore_ascii_case(name))
    };
    name == "localhost"
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || hosts.iter().any(listed)
}

/// What a request shows of who sent it.
pub struct Credentials {
    bearer: Option<String>,
    is_owners: bool,
}

impl Credentials {
    fn of(headers: &HeaderMap, extensions: &Extensions) -> Self {
        let bearer = (headers.get(AUTHORIZATION))
            .and_then(|value| value.to_str().ok()?.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        // A reverse proxy often runs as root, so its user says nothing about the client behind it.
        let is_forwarded = PROXY_HEADERS.iter().any(|name| headers.contains_key(*name));
        Self {
            bearer: bearer.map(|(_, given)| given.trim().to_owned()),
            is_owners: extensions.get() == Some(&Peer::Owner) && !is_forwarded,
        }
    }

    fn shows(&self, secret: &str) -> bool {
        (self.bearer.as_ref()).is_some_and(|given| given.as_bytes().ct_eq(secret.as_bytes()).into())
    }
}

impl<S: Sync> FromRequestParts<S> for Credentials {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::of(&parts.headers, &parts.extensions))
    }
}

/// Who is asking.
pub enum Caller {
    Holder(Token),
    /// Where there are no tokens: the daemon's user or root, who may do anything.
    Owner,
    /// Where there are no tokens: any other user of the host, who may upload and scrape metrics.
    OtherUser,
}

fn unauthorised(detail: &str) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "unauthorised", detail)
}

impl Caller {
    pub fn identify(credentials: &Credentials, app: &App) -> Result<Self, Problem> {
        let tokens = &app.config().access.tokens;
        if tokens.is_empty() {
            let has_token =
                (app.local_token.as_ref()).is_some_and(|token| credentials.shows(token));
            return Ok(match credentials.is_owners || has_token {
                true => Self::Owner,
                false => Self::OtherUser,
            });
        }
        if credentials.bearer.is_none() {
            return Err(unauthorised(
                "this needs a token: send Authorization: Bearer TOKEN",
            ));
        }
        (tokens.iter())
            .find(|token| credentials.shows(token.secret.expose()))
            .map(|token| Self::Holder(token.clone()))
            .ok_or_else(|| unauthorised("this token is not one of access.tokens"))
    }

    pub fn require(&self, needed: Scope) -> Result<(), Problem> {
        match self {
            Self::Holder(token) if !token.scope.covers(needed) => Err(self.forbid(format!(
                "has the scope {}, and this needs {}",
                token.scope.name(),
                needed.name()
            ))),
            Self::OtherUser if needed != Scope::Upload => Err(unauthorised(
                "only reidd's own user and root may do this without a token: as either, run \
                 `reidd console` for the token",
            )),
            _ => Ok(()),
        }
    }

    pub fn require_camera(&self, camera: &CameraId) -> Result<(), Problem> {
        match self {
            Self::Holder(token) if !token.reaches(camera) => {
                Err(self.forbid(format!("may not send for the camera {:?}", camera.as_str())))
            }
            _ => Ok(()),
        }
    }

    fn forbid(&self, why: String) -> Problem {
        let detail = format!("the token {:?} {why}", self.name());
        Problem::new(StatusCode::FORBIDDEN, "forbidden", detail)
    }

    /// The caller, as the audit record has it.
    pub fn name(&self) -> &str {
        match self {
            Self::Holder(token) => &token.name,
            Self::Owner | Self::OtherUser => "local",
        }
    }
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        Self::identify(&Credentials::of(&parts.headers, &parts.extensions), app)
    }
}

pub async fn authorise(
    State((app, needed)): State<(Arc<App>, Scope)>,
    credentials: Credentials,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    match Caller::identify(&credentials, &app)? {
        // Prometheus runs as a user of its own, and metrics name no one.
        Caller::OtherUser if request.uri().path() == "/metrics" => {}
        caller => caller.require(needed)?,
    }
    Ok(next.run(request).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_site_gets_in() {
        for (host, origin, refusal) in [
            ("localhost:8470", None, None),
            ("[::1]:8470", Some("http://[::1]:8470"), None),
            ("Cams.Example:8470", Some("https://cams.example:8470"), None),
            ("127.0.0.1:8470", Some("https://cams.example"), None),
            ("other.example", None, Some("unknown_host")),
            ("localhost.other.example", None, Some("unknown_host")),
            ("127.0.0.1.other.example", None, Some("unknown_host")),
            ("localhost:8470", Some("null"), Some("foreign_origin")),
            (
                "localhost:8470",
                Some("http://localhost:3000"),
                Some("foreign_origin"),
            ),
            (
                "cams.example",
                Some("http://cams.example:3000"),
                Some("foreign_origin"),
            ),
        ] {
            let mut headers = HeaderMap::from_iter([(HOST, host.parse().unwrap())]);
            headers.extend(origin.map(|origin| (ORIGIN, origin.parse().unwrap())));
            let problem = check_site(&headers, &["cams.example".into()]).err();
            let reason = problem.map(|problem| problem.reason);
            assert_eq!(reason, refusal, "{host} {origin:?}");
        }
    }
}
