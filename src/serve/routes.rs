//! Which of a conversation's HTTP responses each message goes out on.
//!
//! A server on stdio has one output, and does not say which request a log line or a question of its
//! own is about. Those go on the newest open stream, whose client is sure to be reading.

use std::collections::{BTreeMap, HashSet};

use tokio::sync::mpsc;

use super::refusal::Refusal;
use crate::mcp::Cleared;
use crate::mcp::head::{Head, Id};

/// The streams of one conversation, by number.
#[derive(Default)]
pub struct Routes {
    last: u64,
    open: BTreeMap<u64, Route>,
    /// Streams whose connection broke, gathering messages until their client comes back.
    parked: BTreeMap<u64, mpsc::Receiver<Delivery>>,
    /// Requests that nobody waits for, but whose answers may still come.
    cancelled: HashSet<Id>,
    is_closed: bool,
}

/// What one POST waits for.
#[derive(Default)]
pub struct Wanted {
    pub ids: Vec<Id>,
    pub tokens: Vec<Id>,
    /// Whether its response can be a stream, and so carry more than answers.
    pub takes_events: bool,
}

/// A message on its way out.
pub struct Delivery {
    pub message: Cleared,
    pub is_answer: bool,
    pub error_code: Option<i64>,
}

impl Routes {
    /// The stream that a session's client opens with GET.
    pub const UNASKED: u64 = 0;

    /// Starts to keep what the server says unasked, for when the client opens that stream.
    pub fn keep_unasked(&mut self) {
        let receiver =
            self.insert(Self::UNASKED, Wanted { takes_events: true, ..Wanted::default() });
        self.parked.insert(Self::UNASKED, receiver);
    }

    /// A new stream, which ends after its last answer.
    pub fn add(&mut self, wanted: Wanted) -> Result<(u64, mpsc::Receiver<Delivery>), Refusal> {
        if self.is_closed {
            return Err(Refusal::Session);
        }
        // Of two requests with one id, the relay could judge an answer by the wrong tool's policy.
        let is_taken = |(at, id): (usize, &Id)| {
            wanted.ids[..at].contains(id)
                || self.cancelled.contains(id)
                || self.find(|other| other.ids.contains(id)).is_some()
        };
        if wanted.ids.iter().enumerate().any(is_taken) {
            return Err(Refusal::Request("a request with this id is still open"));
        }
        self.last += 1;
        Ok((self.last, self.insert(self.last, wanted)))
    }

    /// The rest of a stream. A connection that still holds it, dead or not, loses it.
    pub fn resume(&mut self, number: u64) -> Option<mpsc::Receiver<Delivery>> {
        self.parked.remove(&number).or_else(|| {
            let route = self.open.remove(&number)?;
            Some(self.insert(number, route.wanted))
        })
    }

    /// Keeps a stream whose connection has ended, if there is more to come on it.
    pub fn park(&mut self, number: u64, receiver: mpsc::Receiver<Delivery>) {
        let was_taken_over = receiver.is_closed() && self.open.contains_key(&number);
        if was_taken_over || receiver.is_closed() && receiver.is_empty() {
            return;
        }
        self.parked.insert(number, receiver);
        if let Some(&oldest) = self.parked.keys().find(|number| **number != Self::UNASKED)
            && self.parked.len() > MOST_PARKED
        {
            self.parked.remove(&oldest);
            self.open.remove(&oldest);
        }
    }

    /// Ends a request's stream, if it waits for nothing else. The id stays taken.
    pub fn cancel(&mut self, id: Id) {
        if self.settle(&id).is_some() {
            self.cancelled.insert(id);
        }
    }

    /// Stops waiting for an answer, and returns where it would have gone.
    fn settle(&mut self, id: &Id) -> Option<mpsc::Sender<Delivery>> {
        let number = self.find(|wanted| wanted.ids.contains(id))?;
        let route = self.open.get_mut(&number)?;
        route.wanted.ids.retain(|other| other != id);
        match route.wanted.ids.is_empty() {
            true => self.open.remove(&number).map(|route| route.sender),
            false => Some(route.sender.clone()),
        }
    }

    /// Never waits. A client that is far behind misses notifications, but not its answers.
    pub fn deliver(&mut self, message: Cleared) {
        let Some(head) = Head::read(message.as_bytes()) else { return };
        let (answers, error_code) = (head.answers(), head.error_code());
        let sender = match &answers {
            Some(id) if self.cancelled.remove(id) => None,
            Some(id) => self.settle(id),
            None => self.carrier(&head).filter(|sender| sender.capacity() > MOST_IN_BATCH),
        };
        if let Some(sender) = sender {
            let _ = sender.try_send(Delivery { message, is_answer: answers.is_some(), error_code });
        }
    }

    /// The requests that have no answer yet.
    pub fn unanswered(&self) -> impl Iterator<Item = &Id> {
        self.open.values().flat_map(|route| &route.wanted.ids)
    }

    /// Whether a client is reading any stream.
    pub fn is_attended(&self) -> bool {
        self.open.keys().any(|number| !self.parked.contains_key(number))
    }

    /// Ends every stream.
    pub fn close(&mut self) {
        *self = Self { is_closed: true, ..Self::default() };
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn carrier(&self, head: &Head) -> Option<mpsc::Sender<Delivery>> {
        let method = head.method()?;
        let unasked = self.open.get(&Self::UNASKED);
        let mut streams = self.open.iter().rev().filter(|(_, route)| route.wanted.takes_events);
        let route = if let Some(token) = head.progress().and_then(Id::of) {
            streams.map(|(_, route)| route).find(|route| route.wanted.tokens.contains(&token))
        } else if unasked.is_some()
            && (method.ends_with("_changed") || method.ends_with("/updated"))
        {
            None
        } else {
            streams.find(|(number, _)| !self.parked.contains_key(number)).map(|(_, route)| route)
        };
        route.or(unasked).map(|route| route.sender.clone())
    }

    fn find(&self, is_it: impl Fn(&Wanted) -> bool) -> Option<u64> {
        self.open.iter().find(|(_, route)| is_it(&route.wanted)).map(|(number, _)| *number)
    }

    fn insert(&mut self, number: u64, wanted: Wanted) -> mpsc::Receiver<Delivery> {
        let (sender, receiver) = mpsc::channel(BACKLOG + MOST_IN_BATCH);
        self.open.insert(number, Route { wanted, sender });
        receiver
    }
}

struct Route {
    wanted: Wanted,
    sender: mpsc::Sender<Delivery>,
}

/// The most messages in one POST.
pub const MOST_IN_BATCH: usize = 100;
const BACKLOG: usize = 1024;
const MOST_PARKED: usize = 16;
