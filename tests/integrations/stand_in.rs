//! An HTTP server on loopback that a test answers with a function, and can stop and start.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::request::Parts;
use axum::response::Response;
use tokio::runtime::Runtime;

use crate::brokers::free_port;

type Answer = dyn Fn(&Parts, &[u8]) -> Response + Send + Sync;

pub struct StandIn {
    pub url: String,
    answer: Arc<Answer>,
    runtime: Option<Runtime>,
}

impl StandIn {
    pub fn new(answer: impl Fn(&Parts, &[u8]) -> Response + Send + Sync + 'static) -> Self {
        let mut server = Self {
            url: format!("http://127.0.0.1:{}", free_port()),
            answer: Arc::new(answer),
            runtime: None,
        };
        server.start();
        server
    }

    pub fn start(&mut self) {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build().unwrap();
        let address = self.url.trim_start_matches("http://");
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind(address))
            .unwrap();
        let answer = self.answer.clone();
        let handler = move |parts: Parts, body: Bytes| std::future::ready(answer(&parts, &body));
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        self.runtime = Some(runtime);
    }

    /// Drops every connection too.
    pub fn stop(&mut self) {
        self.runtime = None;
    }
}
