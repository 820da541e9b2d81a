//! One client's talk with one server, through a relay of its own.
//!
//! A session of the handshake era is one conversation, and so is each stateless request. What the
//! server says reaches a response only by way of [`Relay`], as [`Cleared`](crate::mcp::Cleared) bytes.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::blocking;
use super::limits::Permit;
use super::refusal::Refusal;
use super::routes::{Delivery, Routes, Wanted};
use super::seat::Seat;
use crate::mcp::head::{self, Head, Id};
use crate::mcp::{Event, Exit, Link, Output, Relay};

pub struct Conversation {
    pub seat: Arc<Seat>,
    era: Era,
    relay: Relay,
    to_server: Mutex<Option<mpsc::Sender<Vec<u8>>>>,
    routes: Mutex<Routes>,
    last_used: Mutex<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    /// A broken connection cancels nothing, and its stream can be taken up again.
    Handshake,
    /// A closed connection cancels its request.
    Stateless,
}

/// The messages for one HTTP response.
pub struct Stream {
    pub number: u64,
    conversation: Arc<Conversation>,
    /// Taken only when the stream is dropped.
    receiver: Option<mpsc::Receiver<Delivery>>,
}

impl Conversation {
    /// `permits` are held until the server has gone.
    pub fn start(seat: Arc<Seat>, era: Era, link: Link, permits: Vec<Permit>) -> Arc<Self> {
        let mut routes = Routes::default();
        if era == Era::Handshake {
            routes.keep_unasked();
        }
        let conversation = Arc::new(Self {
            relay: seat.relay(),
            seat,
            era,
            to_server: Mutex::new(Some(link.to_server)),
            routes: Mutex::new(routes),
            last_used: Mutex::new(Instant::now()),
        });
        tokio::spawn(conversation.clone().attend(link.from_server, permits));
        conversation
    }

    /// Opens the stream for requests that are about to be sent.
    pub fn expect(self: &Arc<Self>, wanted: Wanted) -> Result<Stream, Refusal> {
        let (number, receiver) = self.routes.lock().add(wanted)?;
        Ok(Stream { number, conversation: self.clone(), receiver: Some(receiver) })
    }

    /// What is left of the stream with this number.
    pub fn resume(self: &Arc<Self>, number: u64) -> Option<Stream> {
        let receiver = self.routes.lock().resume(number)?;
        Some(Stream { number, conversation: self.clone(), receiver: Some(receiver) })
    }

    /// Takes one message from the client.
    pub async fn send(self: &Arc<Self>, message: Vec<u8>) {
        *self.last_used.lock() = Instant::now();
        if let Some(id) = Head::read(&message).and_then(|head| head.cancels()) {
            self.routes.lock().cancel(id);
        }
        for message in self.pass(move |this| this.relay.handle_client(&message)).await {
            let to_server = self.to_server.lock().clone();
            if let Some(to_server) = to_server {
                // If the server has gone, its exit is on the way, and answers the request.
                let _ = to_server.send(message).await;
            }
        }
    }

    /// Lets the server go. Its calls in flight get errors.
    pub fn close(&self) {
        self.to_server.lock().take();
    }

    pub fn has_ended(&self) -> bool {
        self.to_server.lock().is_none()
    }

    /// Whether its server has gone too, and its place is free.
    pub fn has_gone(&self) -> bool {
        self.routes.lock().is_closed()
    }

    /// Whether no client has sent or been reading anything for this long.
    pub fn is_idle(&self, span: Duration) -> bool {
        !self.routes.lock().is_attended() && self.last_used.lock().elapsed() >= span
    }

    async fn attend(self: Arc<Self>, mut events: mpsc::Receiver<Event>, permits: Vec<Permit>) {
        let exit = loop {
            let replies = match events.recv().await {
                Some(Event::Message(message)) => {
                    self.pass(|this| this.relay.handle_server(&head::one_line(message))).await
                }
                Some(Event::Stray(text)) => {
                    self.seat.overhear(text).await;
                    continue;
                }
                Some(Event::Exit(exit)) => break exit,
                Some(event) => self.pass(move |this| this.relay.handle_event(&event)).await,
                None => break Exit::Asked,
            };
            // Waiting here for a server that is itself waiting to be read would never end.
            if let Some(to_server) = self.to_server.lock().clone().filter(|_| !replies.is_empty()) {
                tokio::spawn(async move {
                    for reply in replies {
                        let _ = to_server.send(reply).await;
                    }
                });
            }
        };
        self.close();
        if self.era == Era::Handshake {
            self.seat.log_exit(&exit);
        }
        if self.routes.lock().unanswered().next().is_some() {
            self.pass(move |this| this.relay.handle_event(&Event::Exit(exit))).await;
        }
        drop(permits);
        self.routes.lock().close();
    }

    /// Runs a step of the relay, delivers what it has for the client, and returns the rest.
    async fn pass(
        self: &Arc<Self>,
        step: impl FnOnce(&Self) -> Vec<Output> + Send + 'static,
    ) -> Vec<Vec<u8>> {
        let this = self.clone();
        let passed = blocking(move || {
            let mut for_server = Vec::new();
            for output in step(&this) {
                match output {
                    Output::Client(message) => this.routes.lock().deliver(message),
                    Output::Server(message) => for_server.push(message),
                    Output::Log(text) => this.seat.log(&text),
                }
            }
            for_server
        });
        // After a panic the relay's tables cannot be trusted.
        passed.await.inspect_err(|_| self.close()).unwrap_or_default()
    }

    async fn cancel(self: Arc<Self>, id: Id) {
        let method = r#""jsonrpc":"2.0","method":"notifications/cancelled""#;
        self.send(format!(r#"{{{method},"params":{{"requestId":{}}}}}"#, id.as_json()).into())
            .await;
        self.close();
    }
}

impl Stream {
    /// The next message, or `None` after the last.
    pub fn poll(&mut self, context: &mut Context) -> Poll<Option<Delivery>> {
        self.receiver.as_mut().map_or(Poll::Ready(None), |receiver| receiver.poll_recv(context))
    }

    pub async fn next(&mut self) -> Option<Delivery> {
        std::future::poll_fn(|context| self.poll(context)).await
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let conversation = &self.conversation;
        *conversation.last_used.lock() = Instant::now();
        let mut routes = conversation.routes.lock();
        let unanswered = routes.unanswered().next().cloned();
        match (conversation.era, self.receiver.take(), unanswered) {
            (Era::Handshake, Some(receiver), _) => routes.park(self.number, receiver),
            (_, _, Some(id)) => drop(tokio::spawn(conversation.clone().cancel(id))),
            _ => conversation.close(),
        }
    }
}
