//! From a stream of cleared messages to an HTTP response: one JSON value, or server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::json;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::conversation::Stream;
use super::limits::Permit;
use super::log;
use super::metrics::Metrics;
use super::refusal::Refusal;
use super::routes::Delivery;
use super::seat::Seat;
use crate::mcp::head;

/// A request in progress. It is logged and measured when dropped, however it ends.
pub struct Visit {
    pub seat: Arc<Seat>,
    pub method: &'static str,
    pub outcome: &'static str,
    pub start: Instant,
    pub metrics: Arc<Metrics>,
    pub _permit: Permit,
}

/// The response to one request, not yet begun.
pub struct Reply {
    pub stream: Stream,
    pub visit: Visit,
    /// Set for a stream that would otherwise never end.
    pub lease: Option<Lease>,
    /// A message that was read to choose the response's form.
    pub first: Option<Delivery>,
}

/// How long a stream of notifications may stay open.
pub struct Lease {
    pub draining: CancellationToken,
    /// When its client's token lapses.
    pub expires: Option<SystemTime>,
}

/// Whether events carry ids, by which a client can come back for the rest.
#[derive(Clone, Copy, PartialEq)]
pub enum Ids {
    None,
    Each,
    /// Each, after an empty event that only brings an id. Clients before 2025-11-25 trip over it.
    Primed,
}

impl Reply {
    /// Waits a while for the first message, and says whether it is the answer.
    pub async fn is_answered_at_once(&mut self) -> bool {
        match timeout(QUIET, self.stream.next()).await {
            Ok(first) => {
                self.first = first;
                self.first.as_ref().is_none_or(|first| first.is_answer)
            }
            Err(_) => false,
        }
    }

    /// The next answer. The stream must be one that carries nothing else before it.
    pub async fn answer(&mut self) -> Option<Delivery> {
        let delivery = match self.first.take() {
            Some(first) => first,
            None => self.stream.next().await?,
        };
        if delivery.is_answer {
            self.visit.outcome = if delivery.error_code.is_some() { "error" } else { "answered" };
        }
        Some(delivery)
    }

    /// The answers to a batch, as one array.
    pub async fn into_array(mut self) -> Result<Response, Refusal> {
        let mut body = Vec::new();
        while let Some(answer) = self.answer().await {
            body.push(if body.is_empty() { b'[' } else { b',' });
            body.extend_from_slice(answer.message.as_bytes());
        }
        if body.is_empty() {
            return Err(Refusal::Unanswered);
        }
        body.push(b']');
        Ok(json_response(StatusCode::OK, body))
    }

    pub fn into_events(self, ids: Ids) -> Response {
        let events = Events { reply: self, ids, has_begun: false };
        let events = stream::unfold(events, async |mut events| {
            events.next().await.map(|event| (Ok::<_, Infallible>(event), events))
        });
        let headers =
            [(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache, no-transform")];
        (headers, [("x-accel-buffering", "no")], Body::from_stream(events)).into_response()
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let (server, took) = (&self.seat.server.name, self.start.elapsed());
        self.metrics.answered(server, self.method, self.outcome, took);
        let fields = json!({
            "tenant": self.seat.identity.tenant,
            "server": server,
            "method": self.method,
            "outcome": self.outcome,
            "milliseconds": took.as_micros() as f64 / 1e3,
        });
        log::info("request", fields);
    }
}

pub fn json_response(status: StatusCode, body: Vec<u8>) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body).into_response()
}

/// In the stateless era some errors have an HTTP status of their own.
pub fn stateless_status(answer: &Delivery) -> StatusCode {
    match answer.error_code {
        Some(head::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(-32022..=head::HEADER_MISMATCH) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

struct Events {
    reply: Reply,
    ids: Ids,
    has_begun: bool,
}

impl Events {
    async fn next(&mut self) -> Option<Vec<u8>> {
        if !std::mem::replace(&mut self.has_begun, true) && self.ids == Ids::Primed {
            return Some(format!("{}retry: 1000\ndata: \n\n", self.id()).into());
        }
        let lapse =
            lapse(self.reply.lease.as_ref().map(|lease| (lease.draining.clone(), lease.expires)));
        let delivery = tokio::select! {
            biased;
            () = lapse => return None,
            delivery = self.reply.answer() => delivery?,
            () = sleep(QUIET) => return Some(b":\n\n".into()),
        };
        Some(
            [self.id().as_bytes(), b"event: message\ndata: ", delivery.message.as_bytes(), b"\n\n"]
                .concat(),
        )
    }

    /// The stream's number, then one that no other event has.
    fn id(&self) -> String {
        static COUNT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let count = || COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        match self.ids {
            Ids::None => String::new(),
            _ => format!("id: {}-{}\n", self.reply.stream.number, count()),
        }
    }
}

async fn lapse(lease: Option<(CancellationToken, Option<SystemTime>)>) {
    let Some((draining, expires)) = lease else { return std::future::pending().await };
    match expires.map(|at| at.duration_since(SystemTime::now()).unwrap_or_default()) {
        Some(left) => drop(draining.run_until_cancelled(sleep(left)).await),
        None => draining.cancelled().await,
    }
}

/// The longest silence on a response. Proxies drop one that is silent for long, and writing is how
/// a vanished client is noticed.
const QUIET: Duration = Duration::from_secs(15);
