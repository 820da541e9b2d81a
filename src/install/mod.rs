//! Puts `standin wrap` in front of the servers in a client's configuration, and takes it off again.
//!
//! An edit splices text, so comments, layout and unexpanded variables stay as they are. It keeps no
//! record elsewhere: a copy of the entry would hold its credentials, and would not follow a file that
//! is moved or shared. What undoing needs to know is in the entry's own `--installed` argument.

mod clients;
mod editor;
mod entry;
mod proof;
mod tree;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use clients::{Client, Folders};
use editor::Editor;
pub use entry::{Obstacle, State, Wrapping};
pub use proof::{Proof, prove};
use tree::{Node, Syntax};

/// A client's configuration file.
pub struct Configuration {
    pub path: PathBuf,
    /// The project that it belongs to, unless it is the user's own.
    project: Option<PathBuf>,
    text: String,
    root: Node,
}

/// One entry of a configuration.
#[derive(Clone)]
pub struct Server {
    pub name: String,
    /// The project that it is for, unless it is for all of the user's.
    pub project: Option<PathBuf>,
    pub state: State,
    /// Its command and arguments, or its address.
    pub words: Vec<String>,
    /// The keys that lead to it, and their indexes.
    keys: Vec<String>,
    indexes: Vec<usize>,
}

impl Server {
    /// Its project, where one file lists the servers of many.
    pub fn listed_under(&self) -> Option<&str> {
        (self.keys[0] == "projects").then(|| self.keys[1].as_str())
    }

    pub fn is_remote(&self) -> bool {
        self.words.first().is_some_and(|word| word.contains("://") || word == "…")
    }
}

impl Configuration {
    pub fn read(path: &Path, folders: &Folders) -> Result<Self, Error> {
        let bytes = fs::read(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
        let text = String::from_utf8(bytes).map_err(|_| Error::NotText(path.into()))?;
        let root = parse(path, &text)?;
        Ok(Self { path: path.into(), project: folders.project_of(path), text, root })
    }

    /// Every entry, in the order written.
    pub fn servers(&self) -> Vec<Server> {
        let lists: [&[&str]; 5] = [
            &["mcpServers", "*"],
            &["servers", "*"],
            &["mcp_servers", "*"],
            &["mcp", "servers", "*"],
            &["projects", "*", "mcpServers", "*"],
        ];
        let found = lists.into_iter().flat_map(|keys| self.root.select(keys));
        let server = |(keys, indexes): (Vec<String>, Vec<usize>)| {
            let node = self.root.at(&indexes)?;
            // On Windows these keys have forward slashes, and a working directory does not.
            let project =
                (keys[0] == "projects").then(|| Path::new(&keys[1]).components().collect());
            Some(Server {
                name: keys.last()?.clone(),
                project: project.or_else(|| self.project.clone()),
                state: entry::state(node),
                words: entry::words(node, &self.text),
                keys,
                indexes,
            })
        };
        found.filter_map(server).collect()
    }

    /// Wraps a server, in memory. An edit that would not undo exactly is not made.
    pub fn wrap(&mut self, server: &Server, wrapping: &Wrapping) -> Result<Server, Obstacle> {
        self.edit(server, State::Open, |editor| {
            let original = editor.text.clone();
            entry::wrap(editor, &server.name, wrapping)?;
            let mut undone = editor.clone();
            entry::unwrap(&mut undone, &server.name)?;
            (undone.text == original).then_some(())
        })
    }

    /// Undoes [`Self::wrap`], in memory.
    pub fn unwrap(&mut self, server: &Server) -> Result<Server, Obstacle> {
        if self.root.at(&self.find(server, State::Installed)?).is_some_and(entry::has_additions) {
            return Err(Obstacle::Additions);
        }
        self.edit(server, State::Installed, |editor| entry::unwrap(editor, &server.name))
    }

    /// Replaces the file whole or not at all. It keeps its permissions, and a link stays a link.
    pub fn save(&self) -> Result<(), Error> {
        let save = || {
            let path = fs::canonicalize(&self.path)?;
            let metadata = fs::metadata(&path)?;
            if metadata.permissions().readonly() {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
            }
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            file.write_all(self.text.as_bytes())?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, and only under root would the owner change.
                let _ = fchown(file.as_file(), Some(metadata.uid()), Some(metadata.gid()));
            }
            file.as_file().set_permissions(metadata.permissions())?;
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        save().map_err(|cause| Error::Write { path: self.path.clone(), cause })
    }

    /// The server may come from an earlier reading of the file, so it is found again by its keys.
    fn find(&self, server: &Server, state: State) -> Result<Vec<usize>, Obstacle> {
        let is_same = |other: &Server| other.keys == server.keys && other.words == server.words;
        let current =
            self.servers().into_iter().find(|other| is_same(other) && other.state == state);
        Ok(current.ok_or(Obstacle::Changed)?.indexes)
    }

    fn edit(
        &mut self,
        server: &Server,
        state: State,
        change: impl FnOnce(&mut Editor) -> Option<()>,
    ) -> Result<Server, Obstacle> {
        let indexes = self.find(server, state)?;
        // The editor parses its text at every step, and `.claude.json` can be megabytes long. An entry
        // in JSON can be parsed alone; one in TOML may be spread over the file.
        let syntax = Syntax::of(&self.path);
        let (span, below) = match syntax {
            Syntax::Json => (self.root.at(&indexes).ok_or(Obstacle::Changed)?.span.clone(), vec![]),
            Syntax::Toml => (0..self.text.len(), indexes.clone()),
        };
        let mut editor = Editor::new(self.text[span.clone()].to_owned(), syntax, below);
        change(&mut editor).ok_or(Obstacle::Layout)?;
        let text = [&self.text[..span.start], &editor.text, &self.text[span.end..]].concat();
        self.root = parse(&self.path, &text).map_err(|_| Obstacle::Layout)?;
        self.text = text;
        self.servers().into_iter().find(|edited| edited.indexes == indexes).ok_or(Obstacle::Layout)
    }
}

/// A configuration file that cannot be used. No message quotes from it: it may hold credentials.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is not UTF-8 text; save it as UTF-8", .0.display())]
    NotText(PathBuf),
    #[error("{} is not valid {syntax} at line {line}", path.display())]
    Invalid { path: PathBuf, syntax: &'static str, line: usize },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

fn parse(path: &Path, text: &str) -> Result<Node, Error> {
    let syntax = Syntax::of(path);
    syntax.parse(text).map_err(|at| Error::Invalid {
        path: path.into(),
        syntax: if syntax == Syntax::Toml { "TOML" } else { "JSON" },
        line: 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count(),
    })
}

#[cfg(test)]
mod tests;
