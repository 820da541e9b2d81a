//! An identity's place at a server: its relay, and the links that it may open.
//!
//! A server process has seen real values and may keep them, so it only ever serves one identity.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use dashmap::DashMap;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{OnceCell, mpsc};
use tokio::time::timeout;

use super::identity::Identity;
use super::limits::{Permit, Quota};
use super::refusal::Refusal;
use super::shared::Shared;
use super::tenants::Tenants;
use super::upstream::Server;
use super::{blocking, log};
use crate::engine::Engine;
use crate::json::Value;
use crate::mcp::head::Head;
use crate::mcp::{Cleared, Event, Exit, Link, Output, Relay, listing};

/// Every seat in use on this replica.
pub struct Seats {
    pub children: Quota,
    servers: BTreeMap<String, Arc<Server>>,
    tenants: Arc<Tenants>,
    taken: DashMap<(Arc<Identity>, String), Arc<Seat>>,
}

pub struct Seat {
    pub identity: Arc<Identity>,
    pub server: Arc<Server>,
    engine: Arc<Engine>,
    relay: Relay,
    tenants: Arc<Tenants>,
    children: Quota,
    shared: Mutex<Option<Shared>>,
    listing: OnceCell<()>,
    last_used: Mutex<Instant>,
}

impl Seats {
    pub fn new(servers: Vec<Server>, tenants: Arc<Tenants>, children: Quota) -> Self {
        let servers = servers.into_iter().map(|server| (server.name.clone(), server.into()));
        Self { children, servers: servers.collect(), tenants, taken: DashMap::new() }
    }

    pub fn names(&self) -> Vec<&String> {
        self.servers.keys().collect()
    }

    pub fn server(&self, name: &str) -> Result<&Arc<Server>, Refusal> {
        self.servers.get(name).ok_or(Refusal::Path)
    }

    pub async fn obtain(&self, identity: &Arc<Identity>, name: &str) -> Result<Arc<Seat>, Refusal> {
        let key = (identity.clone(), name.to_owned());
        if let Some(seat) = self.taken.get(&key) {
            *seat.last_used.lock() = Instant::now();
            return Ok(seat.clone());
        }
        let (server, tenants, asker) =
            (self.server(name)?.clone(), self.tenants.clone(), identity.clone());
        let engine = blocking(move || tenants.engine(&asker)).await??;
        engine.add_secrets(server.secrets());
        let seat = Seat {
            identity: identity.clone(),
            relay: Relay::new(engine.clone(), server.options()),
            server,
            engine,
            tenants: self.tenants.clone(),
            children: self.children.clone(),
            shared: Mutex::default(),
            listing: OnceCell::new(),
            last_used: Mutex::new(Instant::now()),
        };
        Ok(self.taken.entry(key).or_insert(seat.into()).clone())
    }

    /// Drops the shared processes and the seats that nobody has used for `idle`.
    pub fn sweep(&self, idle: Duration) {
        // Dropped after the map is unlocked: closing a tenant's log waits for the store.
        let mut unused = Vec::new();
        self.taken.retain(|_, seat| {
            seat.shared.lock().take_if(|shared| shared.is_idle(idle));
            let mut last_used = seat.last_used.lock();
            if Arc::strong_count(seat) > 1 {
                *last_used = Instant::now();
            } else if last_used.elapsed() >= idle {
                unused.push(seat.clone());
                return false;
            }
            true
        });
    }

    /// Lets every shared process go. Its calls in flight get errors.
    pub fn close(&self) {
        self.taken.iter().for_each(|seat| drop(seat.shared.lock().take()));
    }
}

impl Seat {
    /// A relay with ids of its own, which knows the tools that this seat has seen listed.
    pub fn relay(&self) -> Relay {
        self.relay.fork()
    }

    /// A server of its own. The permits are for its processes.
    pub fn link_for_session(&self) -> Result<(Link, Vec<Permit>), Refusal> {
        let permit = |_| self.children.take(&self.identity.tenant);
        let permits = (0..self.server.processes()).map(permit).collect::<Result<_, _>>()?;
        let link = self.server.connect(&self.engine, &self.tenants.store_of(&self.identity));
        let link = link.map_err(|cause| {
            log::warn("server_not_started", json!({ "server": self.server.name, "cause": cause }));
            Refusal::Start
        })?;
        Ok((link, permits))
    }

    /// A way to the server for one stateless request. A process that has died is replaced.
    pub fn link_for_request(self: &Arc<Self>) -> Result<Link, Refusal> {
        if self.server.processes() == 0 {
            return self.link_for_session().map(|(link, _)| link);
        }
        let mut shared = self.shared.lock();
        if let Some(running) = shared.as_ref().filter(|shared| !shared.has_ended()) {
            return Ok(running.link());
        }
        let (link, permits) = self.link_for_session()?;
        let (started, unclaimed) = Shared::new(link);
        tokio::spawn(oversee(Arc::downgrade(self), unclaimed, permits));
        Ok(shared.insert(started).link())
    }

    /// Asks the server for its tools, unless they are known. How a value is quoted depends on its
    /// tool's description and schema, and a stateless client may have listed them on another replica.
    pub async fn learn_tools(self: &Arc<Self>, call: &Head<'_>) {
        let learn = async {
            let mut link = self.link_for_request().ok()?;
            let mut request = listing::first(call)?;
            for _ in 0..listing::MOST_PAGES {
                link.to_server.send(request.into()).await.ok()?;
                let page = answer(&mut link).await?;
                let page = Head::read(&page)?;
                self.server.mirror.learn(&page);
                self.relay.learn_tools(page.root());
                match listing::after(call, &page) {
                    Some(next) => request = next,
                    None => break,
                }
            }
            Some(())
        };
        if !call
            .param("name")
            .and_then(Value::as_str)
            .is_some_and(|tool| self.relay.knows_tool(&tool))
        {
            let learn =
                async || timeout(Duration::from_secs(30), learn).await.ok().flatten().ok_or(());
            // The call goes ahead regardless, as it would for a client that never listed.
            let _ = self.listing.get_or_try_init(learn).await;
        }
    }

    /// Text that a server printed outside the protocol. Unless it is to be logged, it is not read.
    pub async fn overhear(self: &Arc<Self>, text: Vec<u8>) {
        if self.tenants.logs_server_output {
            let seat = self.clone();
            let _ = blocking(move || {
                for output in seat.relay.handle_event(&Event::Stray(text)) {
                    if let Output::Log(text) = output {
                        seat.log(&text);
                    }
                }
            })
            .await;
        }
    }

    /// Takes what the relay has for standard error.
    pub fn log(&self, text: &Cleared) {
        self.engine.print_diagnostics(&self.server.name, &String::from_utf8_lossy(text.as_bytes()));
    }

    pub fn log_exit(&self, exit: &Exit) {
        if let Exit::Died(cause) = exit {
            let (tenant, server) = (&self.identity.tenant, &self.server.name);
            log::warn(
                "server_ended",
                json!({ "tenant": tenant, "server": server, "cause": cause }),
            );
        }
    }
}

/// Follows a shared process to its end. It must not keep the seat, whose going is what ends it.
async fn oversee(seat: Weak<Seat>, mut unclaimed: mpsc::Receiver<Event>, _permits: Vec<Permit>) {
    while let Some(event) = unclaimed.recv().await {
        match (seat.upgrade(), event) {
            (Some(seat), Event::Stray(text)) => seat.overhear(text).await,
            (Some(seat), Event::Exit(exit)) => seat.log_exit(&exit),
            _ => {}
        }
    }
}

async fn answer(link: &mut Link) -> Option<Vec<u8>> {
    loop {
        match link.from_server.recv().await? {
            Event::Message(message) if Head::read(&message)?.answers().is_some() => {
                return Some(message);
            }
            Event::Message(_) | Event::Stray(_) => {}
            Event::Oversize(_) | Event::Exit(_) => return None,
        }
    }
}
