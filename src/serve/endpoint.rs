//! `/mcp/NAME`: Streamable HTTP, in both eras.
//!
//! A request that names its revision in `_meta`, or a stateless one in its header, stands alone.
//! Any other belongs to a session. Which revisions there are is left to the server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::body::{Body, HttpBody};
use axum::extract::{Path, State};
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use tokio::time::timeout;

use super::conversation::{Conversation, Era, Stream};
use super::identity::Caller;
use super::limits::Permit;
use super::metrics::method_label;
use super::refusal::Refusal;
use super::reply::{Ids, Lease, Reply, Visit, json_response, stateless_status};
use super::routes::{MOST_IN_BATCH, Routes, Wanted};
use super::seat::Seat;
use super::{Gateway, LAST_WORDS, until};
use crate::json::Shape;
use crate::mcp::head::{self, Head, Id, SESSION_HEADER, VERSION_HEADER};

pub async fn post(
    State(gateway): State<Arc<Gateway>>,
    Extension(caller): Extension<Caller>,
    Path(server): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let request = Request::admit(gateway, caller, server, headers)?;
    let media = request.header(CONTENT_TYPE.as_str()).and_then(|kind| kind.split(';').next());
    if !media.is_some_and(|media| media.trim().eq_ignore_ascii_case("application/json")) {
        return Err(Refusal::ContentType);
    }
    if !request.accepts(JSON) && !request.accepts(EVENTS) {
        return Err(Refusal::Accept);
    }
    let body = head::one_line(read(body, request.gateway.limits.body_bytes).await?);
    let head = Head::read(&body).ok_or(Refusal::NotJson)?;
    let is_stateless = head.version().is_some()
        || request.header(VERSION_HEADER).is_some_and(|version| version >= FIRST_STATELESS);
    let response = match is_stateless {
        true => request.stateless(&head).await,
        false if head.is("initialize") => request.initialize(&head).await,
        false => request.in_session(&head).await,
    };
    Ok(response.unwrap_or_else(|refusal| refusal.answering(head.asks().as_ref())))
}

/// A session's stream of unasked messages, or the rest of a stream that broke.
pub async fn get(
    State(gateway): State<Arc<Gateway>>,
    Extension(caller): Extension<Caller>,
    Path(server): Path<String>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let request = Request::admit(gateway, caller, server, headers)?;
    let conversation = request.session(Refusal::Method)?;
    if !request.accepts(EVENTS) {
        return Err(Refusal::Accept);
    }
    let number = match request.header("last-event-id") {
        Some(id) => id.split('-').next().and_then(|number| number.parse().ok()),
        None => Some(Routes::UNASKED),
    };
    if number == Some(Routes::UNASKED) {
        request.gateway.check_open()?;
    }
    let stream = number.and_then(|number| conversation.resume(number));
    let stream = stream.ok_or(Refusal::Request("that stream has ended, and cannot be resumed"))?;
    let (lease, ids) = ((stream.number == Routes::UNASKED).then(|| request.lease()), request.ids());
    let reply = Reply { lease, ..request.reply(&conversation.seat, stream, "GET") };
    Ok(reply.into_events(ids))
}

pub async fn delete(
    State(gateway): State<Arc<Gateway>>,
    Extension(caller): Extension<Caller>,
    Path(server): Path<String>,
    headers: HeaderMap,
) -> Result<StatusCode, Refusal> {
    let conversation =
        Request::admit(gateway, caller, server, headers)?.session(Refusal::Method)?;
    conversation.close();
    // So that a client at a limit can end one session and open the next.
    until(LAST_WORDS, || conversation.has_gone()).await;
    Ok(StatusCode::OK)
}

/// An authenticated request for a server that exists.
struct Request {
    gateway: Arc<Gateway>,
    caller: Caller,
    server: String,
    headers: HeaderMap,
    start: Instant,
    permit: Permit,
}

impl Request {
    fn admit(
        gateway: Arc<Gateway>,
        caller: Caller,
        server: String,
        headers: HeaderMap,
    ) -> Result<Self, Refusal> {
        gateway.seats.server(&server)?;
        let permit = gateway.open_requests.take(&caller.identity.tenant)?;
        Ok(Self { gateway, caller, server, headers, start: Instant::now(), permit })
    }

    async fn stateless(self, head: &Head<'_>) -> Result<Response, Refusal> {
        let method = head.method().ok_or(Refusal::Request("the body must be one request"))?;
        let Some(id) = checked_id(head)? else {
            // This era has no notification over HTTP: closing the stream is how to cancel.
            return Ok(StatusCode::ACCEPTED.into_response());
        };
        let capabilities = head.meta(head::CAPABILITIES_KEY);
        if head.version().is_none() || capabilities.is_none_or(|of| of.shape() != Shape::Object) {
            return Err(Refusal::Metadata);
        }
        self.check_mirror(head)?;
        if method == "initialize" {
            // It would put a process that others share into the other era.
            return Err(Refusal::Handshake);
        }
        self.gateway.check_open()?;
        let seat = self.gateway.seats.obtain(&self.caller.identity, &self.server).await?;
        if method == "tools/call" && self.depends_on_schema(head) {
            seat.learn_tools(head).await;
            self.check_mirror(head)?;
        }
        let conversation =
            Conversation::start(seat.clone(), Era::Stateless, seat.link_for_request()?, Vec::new());
        let takes_events = self.accepts(EVENTS);
        let takes_json = self.accepts(JSON);
        let tokens = head.meta("progressToken").and_then(Id::of).into_iter().collect();
        let stream = conversation.expect(Wanted { ids: vec![id], tokens, takes_events })?;
        let lease = (method == "subscriptions/listen").then(|| self.lease());
        let mut reply = Reply { lease, ..self.reply(&seat, stream, &method) };
        conversation.send(head.text().into()).await;
        if takes_events && !(takes_json && reply.is_answered_at_once().await) {
            return Ok(reply.into_events(Ids::None));
        }
        let answer = reply.answer().await.ok_or(Refusal::Unanswered)?;
        if method == "tools/list"
            && let Some(page) = Head::read(answer.message.as_bytes())
        {
            seat.server.mirror.learn(&page);
        }
        Ok(json_response(stateless_status(&answer), answer.message.into_bytes()))
    }

    async fn initialize(self, head: &Head<'_>) -> Result<Response, Refusal> {
        let id = checked_id(head)?.ok_or(Refusal::Request("initialize needs an id"))?;
        let gateway = self.gateway.clone();
        gateway.check_open()?;
        let seat = gateway.seats.obtain(&self.caller.identity, &self.server).await?;
        let opening = gateway.sessions.open(&seat)?;
        let stream = opening.conversation.expect(Wanted { ids: vec![id], ..Wanted::default() })?;
        let takes_json = self.accepts(JSON);
        let mut reply = self.reply(&seat, stream, "initialize");
        opening.conversation.send(head.text().into()).await;
        let answer = reply.answer().await.ok_or(Refusal::Unanswered)?;
        let session = answer.error_code.is_none().then(|| opening.keep());
        let mut response = match takes_json {
            true => json_response(StatusCode::OK, answer.message.into_bytes()),
            false => Reply { first: Some(answer), ..reply }.into_events(Ids::None),
        };
        if let Some(Ok(session)) = session.map(HeaderValue::try_from) {
            response.headers_mut().insert(SESSION_HEADER, session);
        }
        Ok(response)
    }

    async fn in_session(self, head: &Head<'_>) -> Result<Response, Refusal> {
        let conversation = self.session(Refusal::Request(NO_SESSION))?;
        let batch = head.batch();
        let is_batch = batch.is_some();
        let messages = batch.unwrap_or_else(|| vec![head.text().into()]);
        if !(1..=MOST_IN_BATCH).contains(&messages.len()) {
            return Err(Refusal::Request("a batch holds 1 to 100 messages"));
        }
        let mut wanted = Wanted { takes_events: self.accepts(EVENTS), ..Wanted::default() };
        for message in &messages {
            let head = Head::read(message).ok_or(Refusal::NotJson)?;
            wanted.ids.extend(checked_id(&head)?);
            wanted.tokens.extend(head.meta("progressToken").and_then(Id::of));
        }
        let (takes_events, ids) = (wanted.takes_events, self.ids());
        let mut reply = None;
        if !wanted.ids.is_empty() {
            self.gateway.check_open()?;
            let method = head.method().unwrap_or_default();
            reply = Some(self.reply(&conversation.seat, conversation.expect(wanted)?, &method));
        }
        // On a task of its own, since in this era a client that hangs up has cancelled nothing.
        let _ = tokio::spawn(async move {
            for message in messages {
                conversation.send(message).await;
            }
        })
        .await;
        match reply {
            None => Ok(StatusCode::ACCEPTED.into_response()),
            Some(reply) if takes_events => Ok(reply.into_events(ids)),
            Some(reply) if is_batch => reply.into_array().await,
            Some(mut reply) => {
                let answer = reply.answer().await.ok_or(Refusal::Unanswered)?;
                Ok(json_response(StatusCode::OK, answer.message.into_bytes()))
            }
        }
    }

    fn check_mirror(&self, head: &Head) -> Result<(), Refusal> {
        let mismatch =
            self.gateway.seats.server(&self.server)?.mirror.mismatch(head, &self.headers);
        mismatch.map_or(Ok(()), |header| Err(Refusal::Header(header.to_string())))
    }

    /// Whether a call may hold a placeholder, in any spelling, or mirrors an argument.
    fn depends_on_schema(&self, call: &Head) -> bool {
        let arguments = call.param("arguments").map_or("", |arguments| arguments.raw());
        let has_number = arguments.bytes().any(|byte| byte.is_ascii_digit());
        has_number && ["_", "%5", "\\u"].iter().any(|mark| arguments.contains(mark))
            || self.headers.keys().any(|name| name.as_str().starts_with("mcp-param-"))
    }

    /// The caller's own session with this server. `lack` is the refusal if it names none.
    fn session(&self, lack: Refusal) -> Result<Arc<Conversation>, Refusal> {
        let id = self.header(SESSION_HEADER).ok_or(lack)?;
        if self
            .header(VERSION_HEADER)
            .is_some_and(|named| !("2024"..FIRST_STATELESS).contains(&named))
        {
            return Err(Refusal::Request("MCP-Protocol-Version names no revision with sessions"));
        }
        self.gateway.sessions.find(id, &self.caller.identity, &self.server)
    }

    fn reply(self, seat: &Arc<Seat>, stream: Stream, method: &str) -> Reply {
        let visit = Visit {
            seat: seat.clone(),
            method: method_label(method),
            outcome: "closed",
            start: self.start,
            metrics: self.gateway.metrics.clone(),
            _permit: self.permit,
        };
        Reply { stream, visit, lease: None, first: None }
    }

    fn lease(&self) -> Lease {
        Lease { draining: self.gateway.draining.clone(), expires: self.caller.expires }
    }

    fn ids(&self) -> Ids {
        match self.header(VERSION_HEADER) >= Some("2025-11-25") {
            true => Ids::Primed,
            false => Ids::Each,
        }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// A client that says only `*/*`, or nothing, is a script, and gets JSON.
    fn accepts(&self, media: &str) -> bool {
        let lists = self.headers.get_all(ACCEPT).iter().filter_map(|list| list.to_str().ok());
        let mut ranges =
            lists.flat_map(|list| list.split(',')).filter_map(|range| range.split(';').next());
        let is_wild = |range: &str| media == JSON && matches!(range, "*/*" | "application/*");
        (media == JSON && !self.headers.contains_key(ACCEPT))
            || ranges.any(|range| range.trim().eq_ignore_ascii_case(media) || is_wild(range.trim()))
    }
}

/// The id of a request, or `None` for a notification or a response.
fn checked_id(head: &Head) -> Result<Option<Id>, Refusal> {
    let root = head.root();
    if root.get("id").is_some_and(|id| id.raw().len() > LONGEST_ID) {
        return Err(Refusal::Request("an id may take 256 bytes at most"));
    }
    let has = |member| root.get(member).is_some();
    let is_sound = match has("method") {
        true => head.method().is_some() && has("id") == head.id().is_some(),
        false => has("id") && has("result") != has("error"),
    };
    match is_sound && root.get_str("jsonrpc").as_deref() == Some("2.0") {
        true => Ok(head.asks()),
        false => Err(Refusal::Request("the body is not a JSON-RPC 2.0 message")),
    }
}

async fn read(body: Body, limit: usize) -> Result<Vec<u8>, Refusal> {
    let mut is_too_long = body.size_hint().lower() > limit as u64;
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    let reading = async {
        while !is_too_long && let Some(chunk) = chunks.next().await {
            bytes.extend_from_slice(&chunk.ok()?);
            is_too_long = bytes.len() > limit;
        }
        Some(())
    };
    timeout(Duration::from_secs(60), reading).await.ok().flatten().ok_or(Refusal::BodyCut)?;
    if is_too_long {
        // Closing on a client that is still writing would reset it before it reads the refusal.
        let discard = async move { while let Some(Ok(_)) = chunks.next().await {} };
        tokio::spawn(timeout(Duration::from_secs(5), discard));
        return Err(Refusal::BodySize(limit));
    }
    Ok(bytes)
}

/// Ids are kept while their requests are open, and must be found in a message too large to parse.
const LONGEST_ID: usize = 256;
const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";
/// Revisions are dates, so they sort as text.
const FIRST_STATELESS: &str = "2026-07-28";
const NO_SESSION: &str = "send Mcp-Session-Id after initialize, or name the revision in _meta";
