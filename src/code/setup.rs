//! Everything that is read and checked before code mode starts. One serves any number of sessions.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::api::Api;
use super::config::{Config, Offer};
use super::interpreter::{Interpreter, Missing};
use super::wrappers::{Files, Language, names};
use super::{Error, Isolation, Mode, sandbox};
use crate::mcp::servers::Entry;
use crate::settings;

/// What code mode has to know of the standin that it runs in.
pub struct Host {
    /// Its state and every file that it takes settings from. No program may open these.
    pub protected: Vec<PathBuf>,
    /// The files of its policy. A word list may be data too, so a program may be given one to read.
    pub unchangeable: Vec<PathBuf>,
    /// Tells whoever runs it of a fault that stops nothing.
    pub say: fn(&str),
}

pub struct Setup {
    pub mode: Mode,
    pub(super) isolation: Isolation,
    pub(super) servers: Vec<Entry>,
    /// With the granted paths made canonical.
    pub(super) config: Config,
    pub(super) apis: BTreeMap<String, Api>,
    /// The wrappers written by hand, by server.
    pub(super) written: BTreeMap<String, Files>,
    /// Each server's name, and the name that programs import it by.
    pub(super) packages: Vec<(String, String)>,
    /// Canonical paths that no program may open.
    pub(super) protected: Vec<PathBuf>,
    pub(super) say: fn(&str),
    interpreters: [OnceLock<Result<Interpreter, Missing>>; 2],
}

impl Setup {
    pub fn new(
        servers: Vec<Entry>,
        mut config: Config,
        mode: Mode,
        isolation: Isolation,
        host: &Host,
    ) -> Result<Self, Error> {
        if isolation == Isolation::Sandbox {
            sandbox::probe().map_err(Error::NoSandbox)?;
        }
        for path in config.read.iter_mut().chain(&mut config.write).chain(&mut config.wrappers) {
            *path = path.canonicalize().map_err(Error::file(path))?;
        }
        let protected = locations(&host.protected);
        check_grants(&config, &protected, &locations(&host.unchangeable))?;

        let mut known = config.servers.keys();
        if let Some(name) = known.find(|name| servers.iter().all(|entry| entry.name != **name)) {
            return Err(Error::UnknownServer(name.clone()));
        }
        let api = |(name, settings): (&String, _)| match Api::new(settings) {
            Ok(api) => Ok((name.clone(), api)),
            Err(problem) => Err(Error::Api { name: name.clone(), problem }),
        };
        let apis = config.apis.iter().map(api).collect::<Result<_, _>>()?;

        let mut packages = with_identifiers(servers.iter().map(|entry| &*entry.name));
        let mut written = BTreeMap::new();
        for (folder, files) in
            config.wrappers.as_deref().map(read_wrappers).transpose()?.unwrap_or_default()
        {
            // The folder may be spelled as the server is, or as it is imported.
            let server =
                packages.iter().find(|(server, name)| *server == folder || *name == folder);
            written.insert(server.map_or(folder, |(server, _)| server.clone()), files);
        }
        let others = written.keys().filter(|name| servers.iter().all(|entry| entry.name != **name));
        packages = with_identifiers(
            servers.iter().map(|entry| &entry.name).chain(others).map(|name| &**name),
        );

        let interpreters = Default::default();
        Ok(Self {
            mode,
            isolation,
            servers,
            config,
            apis,
            written,
            packages,
            protected,
            say: host.say,
            interpreters,
        })
    }

    /// The server and tool that a direct tool's name stands for.
    ///
    /// It depends on the settings alone, so that the relay and the server always agree on it.
    pub fn direct_route<'a>(&'a self, name: &'a str) -> Option<(&'a str, &'a str)> {
        self.packages.iter().find_map(|(server, package)| {
            let tool = name.strip_prefix(package)?.strip_prefix(DIRECT_SEPARATOR)?;
            (self.config.servers.get(server)?.offer(tool) == Offer::Direct)
                .then_some((&**server, tool))
        })
    }

    /// Looks for it on first use, which takes as long as starting it.
    pub(super) fn interpreter(&self, language: Language) -> Result<&Interpreter, Missing> {
        let named = language.pick(&self.config.python, &self.config.node).as_deref();
        let find = || {
            let found = Interpreter::find(language, named, &self.config.write);
            // Many machines have only one of the two, so only one that was asked for is missed.
            if let (Err(missing), Some(_)) = (&found, named) {
                (self.say)(&missing.to_string());
            }
            found
        };
        self.interpreters[language.pick(0, 1)].get_or_init(find).as_ref().map_err(Missing::clone)
    }

    /// Refuses a folder for workspaces that would open something protected, or that a grant opens.
    pub(super) fn check_workspace(&self, folder: &Path) -> Result<(), Error> {
        let grants = self.config.read.iter().filter(|path| path.starts_with(folder));
        let grants = grants.chain(self.config.write.iter().filter(|path| overlap(path, folder)));
        let held = self.protected.iter().chain(&self.config.wrappers);
        let held = held.filter(|path| {
            [Mode::Open, Mode::Sealed].iter().any(|mode| path.starts_with(folder.join(mode.name())))
        });
        match grants.chain(held).next() {
            Some(other) => {
                Err(Error::Overlap { granted: other.clone(), protected: folder.to_owned() })
            }
            None => Ok(()),
        }
    }
}

/// Between a server's name and a tool's, in the name of a direct tool.
pub const DIRECT_SEPARATOR: &str = "__";

/// A folder to read may hold something protected, which the sandbox then leaves out. One to write
/// may not: Landlock cannot keep a program from replacing a file in a folder that it can change.
fn check_grants(
    config: &Config,
    protected: &[PathBuf],
    unchangeable: &[PathBuf],
) -> Result<(), Error> {
    let refuse = |granted: &PathBuf, protected: &PathBuf| {
        Err(Error::Overlap { granted: granted.clone(), protected: protected.clone() })
    };
    let processes = PathBuf::from("/proc");
    for granted in &config.read {
        if let Some(holder) =
            protected.iter().chain([&processes]).find(|it| granted.starts_with(it))
        {
            return refuse(granted, holder);
        }
    }
    let program = std::env::current_exe().ok();
    let guarded = protected.iter().chain(unchangeable).chain(&config.wrappers);
    let guarded = guarded.chain(&program).chain([&processes]);
    for (guarded, granted) in guarded.flat_map(|it| config.write.iter().map(move |to| (it, to))) {
        if overlap(granted, guarded) {
            return refuse(granted, guarded);
        }
    }
    Ok(())
}

fn overlap(first: &Path, second: &Path) -> bool {
    first.starts_with(second) || second.starts_with(first)
}

/// Where each path is, or would be once made, and where it leads if it is a link.
fn locations(paths: &[PathBuf]) -> Vec<PathBuf> {
    let locate = |path: &PathBuf| {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let beside = path.ancestors().skip(1).find_map(|folder| {
            Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?))
        });
        beside.into_iter().chain(path.canonicalize())
    };
    paths.iter().flat_map(locate).collect()
}

fn with_identifiers<'a>(servers: impl Iterator<Item = &'a str> + Clone) -> Vec<(String, String)> {
    let identifiers = names::identifiers(servers.clone(), names::RESERVED_FOR_SERVERS);
    servers.map(str::to_owned).zip(identifiers).collect()
}

/// Reads `<folder>/<server>/<function>.py` and `.ts`.
fn read_wrappers(folder: &Path) -> Result<BTreeMap<String, Files>, Error> {
    let entries = |folder: &Path| -> Result<Vec<(String, PathBuf)>, Error> {
        let entries = fs::read_dir(folder).map_err(Error::file(folder))?.flatten();
        let named = entries.filter_map(|it| Some((it.file_name().into_string().ok()?, it.path())));
        Ok(named.filter(|(name, _)| !name.starts_with('.') && !name.starts_with("__")).collect())
    };
    let mut packages = BTreeMap::new();
    for (server, path) in entries(folder)? {
        if !path.is_dir() {
            Language::of_file(&server).map_or(Ok(()), |_| Err(Error::Wrapper(path)))?;
            continue;
        }
        let mut files = Files::new();
        for (file, path) in
            entries(&path)?.into_iter().filter(|(file, _)| Language::of_file(file).is_some())
        {
            let stem = file[..file.len() - ".py".len()].trim_start_matches('_');
            if names::identifiers([stem], names::RESERVED_FOR_TOOLS) != [stem] {
                return Err(Error::Wrapper(path));
            }
            let source = fs::read(&path).and_then(|bytes| settings::text(&bytes));
            files.insert(file, source.map_err(Error::file(&path))?);
        }
        if !files.is_empty() {
            packages.insert(server, files);
        }
    }
    Ok(packages)
}
