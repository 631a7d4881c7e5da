//! The relay's form for HTTPS, where a redirect or a playlist may lead to other servers.
//!
//! ffmpeg asks for `http://` addresses through this proxy, which fetches each with `https://`. It
//! changes the addresses in redirects and playlists to `http://`, so that those come here too.

use std::error::Error;
use std::sync::LazyLock;

use hyper::body::Incoming;
use hyper::header::{CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HOST, LOCATION, TRANSFER_ENCODING};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use regex::Regex;
use reqwest::Body;
use tokio::net::TcpStream;

const MAX_PLAYLIST_BYTES: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
enum ProxyError {
    #[error("the request failed")]
    Request(#[from] reqwest::Error),
    #[error("its playlist is past the limit of {} MiB", MAX_PLAYLIST_BYTES >> 20)]
    LongPlaylist,
}

#[derive(Clone)]
pub struct HttpsProxy(reqwest::Client);

impl HttpsProxy {
    pub fn new(trust: rustls::ClientConfig) -> reqwest::Result<Self> {
        let builder = reqwest::Client::builder().tls_backend_preconfigured(trust);
        let builder = builder.redirect(reqwest::redirect::Policy::none());
        builder.no_proxy().build().map(Self)
    }

    /// Answers one connection. A request that fails is reported, and closes it.
    pub async fn serve(self, ffmpeg: TcpStream, report: impl Fn(&(dyn Error + 'static))) {
        let service = service_fn(|request| async {
            let outcome = self.fetch(request).await;
            if let Err(error) = &outcome {
                report(error);
            }
            outcome
        });
        let _ = (http1::Builder::new().serve_connection(TokioIo::new(ffmpeg), service)).await;
    }

    async fn fetch(&self, request: Request<Incoming>) -> Result<Response<Body>, ProxyError> {
        let (request, _) = request.into_parts();
        // The request line has port 80 where the address had none, so the header is used.
        let host = request
            .headers
            .get(HOST)
            .and_then(|value| value.to_str().ok());
        let path = request
            .uri
            .path_and_query()
            .map_or("/", |path| path.as_str());
        let url = format!("https://{}{path}", host.unwrap_or_default());
        let sent = self.0.request(request.method, url).headers(request.headers);
        // The address may hold a password.
        let reply = sent.send().await.map_err(reqwest::Error::without_url)?;

        let (status, mut headers) = (reply.status(), reply.headers().clone());
        let body = if is_playlist(&reply) {
            headers.remove(CONTENT_LENGTH);
            headers.remove(hyper::header::CONTENT_RANGE);
            unencrypted(&read_playlist(reply).await?).into()
        } else {
            Body::from(reply)
        };
        let location = (headers.get(LOCATION)).and_then(|value| value.to_str().ok());
        if let Some(Ok(location)) = location.map(|url| unencrypted(url).parse()) {
            headers.insert(LOCATION, location);
        }
        headers.remove(CONNECTION);
        headers.remove(TRANSFER_ENCODING);
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

/// Changes the scheme of each address, but not that of one within another's query, which may be signed.
fn unencrypted(text: &str) -> String {
    static SCHEME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(^|[\s"'>])https://"#).expect("it is valid"));
    SCHEME.replace_all(text, "${1}http://").into_owned()
}

/// Of HLS or DASH.
fn is_playlist(reply: &reqwest::Response) -> bool {
    let kind = reply
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let (kind, path) = (
        kind.unwrap_or_default().to_lowercase(),
        reply.url().path().to_lowercase(),
    );
    ["mpegurl", "dash+xml"]
        .iter()
        .any(|marker| kind.contains(marker))
        || [".m3u8", ".mpd"]
            .iter()
            .any(|ending| path.ends_with(ending))
}

async fn read_playlist(mut reply: reqwest::Response) -> Result<String, ProxyError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(reqwest::Error::without_url)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_PLAYLIST_BYTES {
            return Err(ProxyError::LongPlaylist);
        }
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_in_a_query_is_left_as_it_is() {
        assert_eq!(
            unencrypted(
                "https://a/1?origin=https://b\n#EXT-X-KEY:URI=\"https://a/key\"\nhttps://a/2"
            ),
            "http://a/1?origin=https://b\n#EXT-X-KEY:URI=\"http://a/key\"\nhttp://a/2"
        );
    }
}
