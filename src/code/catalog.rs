//! What each server offers just now, kept in step with the wrappers on disk.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::config::{Curation, Offer};
use super::gate::Gate;
use super::search::Item;
use super::shapes::Shapes;
use super::upstream::Upstream;
use super::workspace::Workspace;
use super::wrappers::types::Type;
use super::wrappers::{self, Files, Function, Language};
use super::{Error, Mode, Setup, blocking, outline};

pub struct Catalog {
    pub packages: Vec<Arc<Package>>,
    /// Changes whenever the direct tools do.
    pub direct_tools_changed: watch::Sender<()>,
    gate: Arc<Gate>,
    workspace: Arc<Workspace>,
    shapes: Mutex<Shapes>,
    stopped: CancellationToken,
}

/// One folder under `servers/`: a server, wrappers written by hand, or both.
pub struct Package {
    /// The name in the servers file.
    pub server: String,
    /// The name that programs import.
    pub name: String,
    pub upstream: Option<Upstream>,
    pub curation: Curation,
    written: Files,
    state: Mutex<State>,
    /// Held while the tools are being listed.
    listing: tokio::sync::Mutex<()>,
    on_disk: Mutex<Files>,
    created: Instant,
}

#[derive(Clone)]
enum State {
    Unavailable(String),
    Ready(Arc<Listing>),
}

#[derive(Default)]
struct Listing {
    /// The entry of each tool that may be called, as the server sent it.
    definitions: HashMap<String, Arc<Value>>,
    /// For the files, which must hold no real value.
    redacted: Vec<Function>,
    /// For search results. In open mode the relay redacts them.
    shown: Vec<Function>,
}

impl Catalog {
    /// Starts every server, and returns without waiting for any.
    pub fn start(
        setup: &Setup,
        gate: Arc<Gate>,
        workspace: Arc<Workspace>,
    ) -> Result<Arc<Self>, Error> {
        let package = |(server, name): &(String, String)| {
            Arc::new(Package::new(server, name.clone(), setup, &gate))
        };
        let catalog = Arc::new(Self {
            packages: setup.packages.iter().map(package).collect(),
            stopped: CancellationToken::new(),
            direct_tools_changed: watch::Sender::new(()),
            shapes: Mutex::new(Shapes::open(&workspace.shapes())?),
            gate,
            workspace,
        });
        let names: Vec<&str> = catalog.packages.iter().map(|package| &*package.name).collect();
        let published =
            catalog.workspace.publish("servers", &Files::new(), &wrappers::root(&names));
        published.map_err(Error::file(catalog.workspace.folder()))?;
        for package in &catalog.packages {
            catalog.publish(package);
            package.upstream.iter().for_each(|upstream| upstream.tool_list.mark());
        }
        Ok(catalog)
    }

    /// Lists a server's tools again whenever they change. Never returns.
    pub async fn follow(self: &Arc<Self>) {
        let follow = async |package: &Arc<Package>| {
            while let Some(upstream) = &package.upstream {
                upstream.tool_list.marked().await;
                self.refresh(package).await;
            }
        };
        join_all(self.packages.iter().map(follow)).await;
        std::future::pending().await
    }

    /// Gives up on the servers that are still starting.
    pub fn stop(&self) {
        self.stopped.cancel();
    }

    /// Waits for the wrappers to be up to date: for as long as it takes where `is_needed`, and for
    /// other servers only so long that one that hangs does not hold up the rest.
    pub async fn settle(self: &Arc<Self>, is_needed: impl Fn(&Package) -> bool) {
        let settle = async |package: &Arc<Package>| {
            let Some(upstream) = &package.upstream else { return };
            let is_ready = matches!(*package.state.lock(), State::Ready(_));
            if is_needed(package) && !is_ready && package.listing.try_lock().is_ok() {
                upstream.tool_list.mark();
            }
            // A task of its own, so that giving up on it does not stop it half way.
            let (catalog, shared) = (self.clone(), package.clone());
            let refresh = tokio::spawn(async move { catalog.refresh(&shared).await });
            if is_needed(package) {
                let _ = refresh.await;
            } else {
                let deadline =
                    if is_ready { Instant::now() + RELISTING } else { package.created + STARTING };
                let _ = timeout_at(deadline, refresh).await;
            }
        };
        join_all(self.packages.iter().map(settle)).await;
    }

    pub fn package(&self, server: &str) -> Option<&Arc<Package>> {
        self.packages.iter().find(|package| package.server == server)
    }

    /// Every function under `servers/` that can be called from `language`.
    pub fn items(&self, package: &Package, language: Language) -> Vec<Item> {
        let item = |name: &str, signature: &str, description: &str, notes: Vec<String>| Item {
            name: format!("{}.{name}", package.name),
            description: description.to_owned(),
            keywords: format!("{signature} {}", notes.join(" ")),
            usage: format!("{}\n{signature}", wrappers::import(&package.name, name, language)),
            notes: notes.join("\n"),
        };
        let extension = language.pick(".py", ".ts");
        let written = package.written.iter().filter_map(|(file, source)| {
            let name = file.strip_suffix(extension).filter(|name| !name.starts_with('_'))?;
            let mut functions = outline::functions(source, language).into_iter();
            let found = functions.find(|function| {
                function.name.replace('_', "").eq_ignore_ascii_case(&name.replace('_', ""))
            });
            Some(found.map_or_else(
                || item(name, name, "", Vec::new()),
                |found| item(&found.name, &found.signature, &found.documentation, Vec::new()),
            ))
        });
        let functions = self.current(package, |listing| &listing.shown);
        let generated = functions.iter().filter(|function| {
            !package.written.contains_key(&format!("{}{extension}", function.name))
        });
        let generated = generated.map(|function| {
            let notes = function.parameter_notes(language);
            item(&function.name, &function.signature(language), &function.description, notes)
        });
        written.chain(generated).collect()
    }

    /// Takes in the shape of a result, and says whether that taught anything.
    pub fn observe(&self, server: &str, tool: &str, shape: Type) -> bool {
        self.shapes.lock().observe(server, tool, shape)
    }

    /// What a tool has been seen to return.
    pub fn shape(&self, server: &str, tool: &str) -> Option<Type> {
        self.shapes.lock().of(server, tool).cloned()
    }

    /// Stores the shapes, and writes them into the wrappers of `servers`.
    pub fn publish_shapes<'a>(&self, servers: impl Iterator<Item = &'a str>) {
        if let Err(error) = self.shapes.lock().save() {
            self.gate.say(&format!("cannot store the shapes of results: {error}"));
        }
        servers.filter_map(|server| self.package(server)).for_each(|package| self.publish(package));
    }

    async fn refresh(self: &Arc<Self>, package: &Arc<Package>) {
        let _turn = package.listing.lock().await;
        let Some(upstream) = package.upstream.as_ref().filter(|one| one.tool_list.take()) else {
            return;
        };
        let Some(tools) = self.stopped.run_until_cancelled(upstream.list_tools()).await else {
            return;
        };
        let tools = tools.map_err(|failure| failure.to_string());
        let (catalog, shared) = (self.clone(), package.clone());
        blocking(move || {
            let state = match tools.and_then(|tools| catalog.read(&shared, tools)) {
                Ok(listing) => State::Ready(Arc::new(listing)),
                Err(reason) => State::failed(&shared.server, &reason, &catalog.gate),
            };
            let direct_before = shared.direct_tools();
            *shared.state.lock() = state;
            catalog.publish(&shared);
            if shared.direct_tools() != direct_before {
                catalog.direct_tools_changed.send_replace(());
            }
        })
        .await;
    }

    fn read(&self, package: &Package, mut tools: Vec<Value>) -> Result<Listing, String> {
        let Package { server, curation, .. } = package;
        let name = |tool: &Value| tool["name"].as_str().unwrap_or_default().to_owned();
        let names: Vec<String> = tools.iter().map(name).collect();
        for pattern in curation.unmatched(&names.iter().map(String::as_str).collect::<Vec<_>>()) {
            self.gate.say(&format!("{server} has no tool that matches {pattern:?}"));
        }
        let mut seen = std::collections::HashSet::from([String::new()]);
        tools
            .retain(|tool| seen.insert(name(tool)) && curation.offer(&name(tool)) != Offer::Hidden);

        let listed = tools.iter().filter(|tool| curation.offer(&name(tool)) != Offer::Internal);
        let listed: Vec<&Value> = listed.collect();
        let redacted = self.gate.redact_tools(server, &listed)?;
        let redacted = Function::all(&redacted.iter().collect::<Vec<_>>());
        let shown =
            if self.gate.mode == Mode::Open { Function::all(&listed) } else { redacted.clone() };
        let definitions = tools.into_iter().map(|tool| (name(&tool), Arc::new(tool))).collect();
        Ok(Listing { definitions, redacted, shown })
    }

    /// The functions that the policy of the moment allows, with the shapes seen so far.
    fn current(&self, package: &Package, which: fn(&Listing) -> &Vec<Function>) -> Vec<Function> {
        let State::Ready(listing) = package.state.lock().clone() else { return Vec::new() };
        let mut functions = self.gate.without_hidden(&package.server, which(&listing));
        for function in &mut functions {
            function.seen = self.shape(&package.server, &function.tool);
        }
        functions
    }

    fn publish(&self, package: &Package) {
        let mut on_disk = package.on_disk.lock();
        let files = match package.unavailable() {
            Some(reason) if package.written.is_empty() => wrappers::unavailable(&reason),
            _ => {
                let functions = self.current(package, |listing| &listing.redacted);
                wrappers::package(&package.server, &functions, &package.written)
            }
        };
        match self.workspace.publish(&format!("servers/{}", package.name), &on_disk, &files) {
            Ok(()) => *on_disk = files,
            Err(error) => {
                self.gate.say(&format!("cannot write the wrappers of {}: {error}", package.server));
            }
        }
    }
}

impl Package {
    /// Why none of its tools can be called, as a sentence.
    pub fn unavailable(&self) -> Option<String> {
        match &*self.state.lock() {
            State::Unavailable(reason) => Some(reason.clone()),
            State::Ready(_) => None,
        }
    }

    /// The entry of a tool that may be called.
    pub fn definition(&self, tool: &str) -> Result<Arc<Value>, String> {
        match &*self.state.lock() {
            State::Unavailable(reason) => Err(reason.clone()),
            State::Ready(listing) => listing.definitions.get(tool).cloned().ok_or_else(|| {
                format!("{} offers no tool of that name; try search_tools", self.server)
            }),
        }
    }

    /// The entries of its direct tools.
    pub fn direct_tools(&self) -> Vec<Arc<Value>> {
        let State::Ready(listing) = self.state.lock().clone() else { return Vec::new() };
        let tools = listing.shown.iter().map(|function| &function.tool);
        let direct = tools.filter(|tool| self.curation.offer(tool) == Offer::Direct);
        direct.filter_map(|tool| listing.definitions.get(tool).cloned()).collect()
    }

    fn new(server: &str, name: String, setup: &Setup, gate: &Arc<Gate>) -> Self {
        let entry = setup.servers.iter().find(|entry| entry.name == server);
        let (upstream, state) = match entry.map(|entry| &entry.server) {
            Some(Ok(address)) => (
                Some(Upstream::new(server.to_owned(), address.clone(), gate.clone())),
                State::Unavailable(format!(
                    "the server {server} is still starting; try again soon"
                )),
            ),
            Some(Err(fault)) => (None, State::failed(server, &fault.to_string(), gate)),
            None => (None, State::Ready(Arc::default())),
        };
        Self {
            server: server.to_owned(),
            name,
            upstream,
            curation: setup.config.servers.get(server).cloned().unwrap_or_default(),
            written: setup.written.get(server).cloned().unwrap_or_default(),
            state: Mutex::new(state),
            listing: tokio::sync::Mutex::default(),
            on_disk: Mutex::default(),
            created: Instant::now(),
        }
    }
}

impl State {
    fn failed(server: &str, reason: &str, gate: &Gate) -> Self {
        let sentence = format!("the server {server} is not available: {reason}");
        gate.say(&sentence);
        Self::Unavailable(sentence)
    }
}

/// How long after the start, and after a change, a server that is not needed is waited for.
const STARTING: Duration = Duration::from_secs(10);
const RELISTING: Duration = Duration::from_secs(2);
