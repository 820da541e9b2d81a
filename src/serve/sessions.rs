//! The sessions of the handshake era, each bound to the identity that opened it.
//!
//! A session has a server process or a remote session of its own, so it lives on one replica.

use std::sync::Arc;
use std::time::Duration;

use dashmap::DashMap;

use super::conversation::{Conversation, Era};
use super::identity::Identity;
use super::limits::Quota;
use super::refusal::Refusal;
use super::seat::Seat;
use crate::store::random;

pub struct Sessions {
    pub quota: Quota,
    open: DashMap<String, Arc<Conversation>>,
}

/// A session whose client does not know its id yet. Unless it is kept, it ends when dropped.
pub struct Opening {
    pub conversation: Arc<Conversation>,
    id: Option<String>,
}

impl Sessions {
    pub fn new(quota: Quota) -> Self {
        Self { quota, open: DashMap::new() }
    }

    pub fn open(&self, seat: &Arc<Seat>) -> Result<Opening, Refusal> {
        let place = self.quota.take(&seat.identity.tenant)?;
        let id = hex::encode(random::<16>().map_err(|_| Refusal::Start)?);
        let (link, child) = seat.link_for_session()?;
        let permits = child.into_iter().chain([place]).collect();
        let conversation = Conversation::start(seat.clone(), Era::Handshake, link, permits);
        self.open.insert(id.clone(), conversation.clone());
        Ok(Opening { conversation, id: Some(id) })
    }

    /// Another's session is refused as if there were none.
    pub fn find(
        &self,
        id: &str,
        identity: &Identity,
        server: &str,
    ) -> Result<Arc<Conversation>, Refusal> {
        let found = self.open.get(id).map(|conversation| conversation.clone());
        let is_theirs = |seat: &Seat| *seat.identity == *identity && seat.server.name == server;
        found.filter(|found| is_theirs(&found.seat) && !found.has_ended()).ok_or(Refusal::Session)
    }

    /// Ends the sessions unused for `idle`, and forgets those that have ended.
    pub fn sweep(&self, idle: Duration) {
        self.open.retain(|_, conversation| {
            if conversation.is_idle(idle) {
                conversation.close();
            }
            !conversation.has_ended()
        });
    }

    pub fn close(&self) {
        self.open.iter().for_each(|conversation| conversation.close());
        self.open.clear();
    }
}

impl Opening {
    /// The id for its client.
    pub fn keep(mut self) -> String {
        self.id.take().unwrap_or_default()
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        if self.id.is_some() {
            self.conversation.close();
        }
    }
}
