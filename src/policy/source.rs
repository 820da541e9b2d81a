//! Finds a policy's files, and reads them again when they change.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use parking_lot::Mutex;
use ring::digest;

use super::layer::{Layer, Rank};
use super::problem::{Error, Problem};
use super::{PRESETS, Policy, parse, preset, words};

/// Where the layers of a policy are. The default has none but the built-in one.
#[derive(Clone, Debug, Default)]
pub struct Layers {
    /// This file, the user's and the project's need not exist.
    pub(super) administrator: Option<PathBuf>,
    pub user: Option<PathBuf>,
    /// From the root of the project down to the working folder.
    pub project: Vec<PathBuf>,
    /// A file, or else the name of a preset.
    pub named: Option<PathBuf>,
    pub flags: Vec<Flag>,
    /// The files for the groups that a gateway's caller is in.
    pub groups: Vec<PathBuf>,
}

/// An option of the command line, as the policy text that it stands for.
#[derive(Clone, Debug)]
pub struct Flag {
    pub name: &'static str,
    pub text: String,
}

/// The policy in force while a program runs.
pub struct Source {
    layers: Layers,
    say: fn(&str),
    state: Mutex<State>,
}

impl Layers {
    /// The administrator's file. No flag or variable moves it.
    pub const ADMINISTRATOR: &str = if cfg!(windows) {
        r"C:\ProgramData\standin\policy.toml"
    } else {
        "/etc/standin/policy.toml"
    };
    /// The name of the user's file in standin's home.
    pub const USER: &str = "policy.toml";
    /// The name of a project's file.
    pub const PROJECT: &str = "standin.toml";

    /// The layers of this machine, of the user whose state is in `home`, and of the project
    /// around `folder`.
    pub fn find(home: &Path, folder: &Path) -> Self {
        let depth = folder.ancestors().position(|folder| folder.join(".git").exists());
        let inside = folder.ancestors().take(depth.unwrap_or(0) + 1);
        let mut project: Vec<_> = inside.map(|folder| folder.join(Self::PROJECT)).collect();
        project.reverse();
        Self {
            administrator: Some(Self::ADMINISTRATOR.into()),
            user: Some(home.join(Self::USER)),
            project,
            ..Self::default()
        }
    }

    /// Whether this is the file of the administrator, the user or the project.
    pub fn includes(&self, file: &Path) -> bool {
        let mut files = self.administrator.iter().chain(&self.user).chain(&self.project);
        files.any(|own| is_same_file(own, file))
    }

    /// Reads the policy once.
    pub fn load(&self) -> Result<Policy, Error> {
        Loader::default().load(self)
    }
}

impl Source {
    /// Reads the policy. `say` is given, now and at each change, what its user should know.
    pub fn open(layers: Layers, say: fn(&str)) -> Result<Self, Error> {
        let mut loader = Loader::default();
        let policy = Arc::new(loader.load(&layers)?);
        policy.notices().iter().for_each(|notice| say(notice));
        let state = State { policy, watched: loader.watched, looked: Instant::now() };
        Ok(Self { layers, say, state: Mutex::new(state) })
    }

    /// The same layers, and then those of a caller's groups.
    pub fn for_groups(&self, groups: Vec<PathBuf>) -> Result<Self, Error> {
        Self::open(Layers { groups, ..self.layers.clone() }, self.say)
    }

    /// The policy as its files now have it or, after a bad edit, the last good one.
    pub fn current(&self) -> Arc<Policy> {
        let mut state = self.state.lock();
        if state.looked.elapsed() >= LOOK_EVERY {
            if state.watched.iter().any(|(path, stamp)| Stamp::of(path) != *stamp) {
                self.reload(&mut state);
            }
            state.looked = Instant::now();
        }
        Arc::clone(&state.policy)
    }

    fn reload(&self, state: &mut State) {
        // An editor empties a file before it writes it, and an empty policy is a valid one.
        let stamps = || state.watched.iter().map(|(path, _)| Stamp::of(path)).collect::<Vec<_>>();
        for _ in 0..20 {
            let before = stamps();
            thread::sleep(SETTLE);
            if stamps() == before {
                break;
            }
        }
        let required = state.policy.sources().map(|(_, name)| name.into()).collect();
        let mut loader = Loader { required, ..Loader::default() };
        match loader.load(&self.layers) {
            Ok(policy) if policy.digest == state.policy.digest => {}
            Ok(policy) => {
                (self.say)(&format!("the policy changed, and is now {}", policy.digest));
                policy.notices().iter().for_each(|notice| (self.say)(notice));
                state.policy = Arc::new(policy);
            }
            Err(error) => (self.say)(&format!("keeping the last good policy, since {error}")),
        }
        state.watched = loader.watched;
    }
}

struct State {
    policy: Arc<Policy>,
    watched: Vec<(PathBuf, Option<Stamp>)>,
    looked: Instant,
}

/// What changes when a file does.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    modified: Option<SystemTime>,
    length: u64,
    /// This also tells of a change of permissions, or a copy that kept its date.
    #[cfg(unix)]
    changed: (i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;

        let metadata = fs::metadata(path).ok()?;
        Some(Self {
            modified: metadata.modified().ok(),
            length: metadata.len(),
            #[cfg(unix)]
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

#[derive(Default)]
struct Loader {
    /// Files that were in force. If one is gone, that is a bad edit and not a looser policy.
    required: Vec<PathBuf>,
    watched: Vec<(PathBuf, Option<Stamp>)>,
    layers: Vec<Layer>,
    problems: Vec<Problem>,
}

impl Loader {
    fn load(&mut self, layers: &Layers) -> Result<Policy, Error> {
        self.add(Rank::Default, PRESETS[0].0, PRESETS[0].1, None);
        let is_named = |path| layers.named.as_ref().is_some_and(|named| is_same_file(named, path));
        layers.administrator.iter().for_each(|path| self.add_file(Rank::Administrator, path));
        layers.user.iter().for_each(|path| self.add_file(Rank::User, path));
        let project = layers.project.iter().filter(|path| !is_named(path));
        project.for_each(|path| self.add_file(Rank::Project, path));
        layers.named.iter().for_each(|path| self.add_file(Rank::Named, path));
        layers.flags.iter().for_each(|flag| self.add(Rank::Flag, flag.name, &flag.text, None));
        layers.groups.iter().for_each(|path| self.add_file(Rank::Group, path));
        Error::unless_empty(std::mem::take(&mut self.problems))?;

        let policy = Policy::new(std::mem::take(&mut self.layers))?;
        // A file serves many runs, so what it may not do is passed over. A flag is meant for this one.
        let is_flag = |problem: &Problem| layers.flags.iter().any(|flag| flag.name == problem.file);
        Error::unless_empty(policy.overruled().into_iter().filter(is_flag).collect())?;
        Ok(policy)
    }

    fn add_file(&mut self, rank: Rank, path: &Path) {
        let name = path.display().to_string();
        // A preset goes before a file of its name, which the agent could make.
        if let Some(text) = preset(&name) {
            return self.add(rank, &format!("preset {name}"), text, None);
        }
        let may_be_absent = rank < Rank::Named && !self.required.iter().any(|known| known == path);
        let decode =
            |bytes: Vec<u8>| words::decode(&bytes).ok_or(io::Error::other("it is not text"));
        match self.read(path).and_then(decode) {
            Ok(text) => self.add(rank, &name, &text, path.parent()),
            Err(error) if may_be_absent && is_absent(path, &error) => {}
            Err(error) => {
                let help =
                    "check the path and its permissions; `standin policy init` writes a file";
                self.problems.push(Problem::with_file(
                    name,
                    format!("cannot read it: {error}"),
                    help,
                ));
            }
        }
    }

    fn add(&mut self, rank: Rank, name: &str, text: &str, folder: Option<&Path>) {
        let mut hash = digest::Context::new(&digest::SHA256);
        hash.update(text.as_bytes());
        let mut open = |relative: &str| {
            let path = folder.unwrap_or(Path::new("")).join(relative);
            if rank == Rank::Project && !folder.is_some_and(|folder| is_inside(&path, folder)) {
                return Err("a project's word list must be inside the project".to_owned());
            }
            let bytes = self.read(&path).map_err(|e| format!("cannot read this word list: {e}"))?;
            hash.update(digest::digest(&digest::SHA256, &bytes).as_ref());
            Ok((path, bytes))
        };
        let text: Arc<str> = text.into();
        match parse::parse(name, &text, &mut open) {
            Ok(rules) => {
                if let Some((preset, text)) = rules.extends.filter(|&preset| preset != PRESETS[0]) {
                    self.add(rank, &format!("preset {preset}"), text, None);
                }
                let layer = Layer { rank, name: name.into(), text, hash: hash.finish(), rules };
                self.layers.push(layer);
            }
            Err(error) => self.problems.extend(error.problems().iter().cloned().map(|problem| {
                if rank == Rank::Flag { Problem { text: "".into(), ..problem } } else { problem }
            })),
        }
    }

    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        self.watched.push((path.to_owned(), Stamp::of(path)));
        // Opening a pipe would wait for ever.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        fs::File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
        match bytes.len() as u64 > LARGEST_FILE {
            true => Err(io::Error::other(format!("it is over {} MiB", LARGEST_FILE >> 20))),
            false => Ok(bytes),
        }
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

/// A broken link is not absence: someone meant a policy to be there.
fn is_absent(path: &Path, error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
        && !path.is_symlink()
}

/// A file that does not exist passes, so that reading it gives the better error.
fn is_inside(path: &Path, folder: &Path) -> bool {
    match (path.canonicalize(), folder.canonicalize()) {
        (Ok(path), Ok(folder)) => path.starts_with(folder),
        (path, _) => path.is_err(),
    }
}

const LOOK_EVERY: Duration = Duration::from_millis(20);
const SETTLE: Duration = Duration::from_millis(25);
const LARGEST_FILE: u64 = 64 << 20;
