//! The folders that a program sees.
//!
//! ```text
//! <folder>/open or sealed/     where programs run; writable, and kept
//!     workspace/  skills/      theirs to fill
//!     servers                  a link to the session's wrappers
//! <folder>/sessions/<random>/  one for each running standin, removed when it ends
//!     library/servers/         the wrappers; read-only, so it cannot lie under a writable folder
//!     library/.runtime/        what Node loads first
//!     <random>/                one run's home and temporary folder
//! ```
//!
//! Programs can put anything under the first, so standin never follows a link there.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::wrappers::Files;
use super::{Error, Mode};
use crate::settings;

pub struct Workspace {
    folder: PathBuf,
    mode: Mode,
    session: TempDir,
    /// Held while this session lives, which tells it from one that was killed.
    _lock: File,
}

impl Workspace {
    pub fn open(folder: &Path, mode: Mode) -> Result<Self, Error> {
        Self::create(folder, mode).map_err(Error::file(folder))
    }

    /// Everything here, for both modes.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A program's working directory.
    pub fn root(&self) -> PathBuf {
        self.folder.join(self.mode.name())
    }

    pub fn library(&self) -> PathBuf {
        self.session.path().join("library")
    }

    pub fn shapes(&self) -> PathBuf {
        self.folder.join(format!("{}-shapes.json", self.mode.name()))
    }

    /// Puts back what an earlier program removed, and makes this run's temporary folder.
    pub fn prepare_run(&self) -> io::Result<TempDir> {
        let root = self.root();
        create_private(&root)?;
        // If a program has put something else in these places, that is its own affair.
        for name in ["workspace", "skills"] {
            let _ = fs::DirBuilder::new().mode(0o700).create(root.join(name));
        }
        let scratch = tempfile::Builder::new().prefix("run-").tempdir_in(self.session.path())?;
        let (link, servers) = (root.join("servers"), self.library().join("servers"));
        if fs::read_link(&link).ok().as_ref() != Some(&servers) {
            let new = scratch.path().join("servers");
            symlink(servers, &new)?;
            let _ = fs::rename(new, link);
        }
        Ok(scratch)
    }

    /// Changes the library's folder `place` from `old` to `new`, each file whole or not at all.
    pub fn publish(&self, place: &str, old: &Files, new: &Files) -> io::Result<()> {
        let folder = self.library().join(place);
        create_private(&folder)?;
        let changed = new.iter().filter(|(name, content)| old.get(*name) != Some(content));
        let (replaced, added): (Vec<_>, Vec<_>) =
            changed.partition(|(name, _)| old.contains_key(*name));
        // New files first: no program looks for one until an index names it.
        for (name, content) in added {
            let mut file = OpenOptions::new();
            let mut file = file.write(true).create(true).mode(0o600).open(folder.join(name))?;
            file.write_all(content.as_bytes())?;
        }
        for (name, content) in replaced {
            let mut file = tempfile::NamedTempFile::new_in(self.session.path())?;
            file.write_all(content.as_bytes())?;
            file.persist(folder.join(name))?;
        }
        let mut gone = old.keys().filter(|name| !new.contains_key(*name));
        gone.try_for_each(|name| fs::remove_file(folder.join(name)))
    }

    /// The text of a plain file that really lies under the root.
    pub fn read(&self, path: &Path) -> Option<String> {
        let mut options = OpenOptions::new();
        // Opening a named pipe would otherwise wait for a writer.
        let file = options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path);
        let file = file.ok().filter(|file| file.metadata().is_ok_and(|facts| facts.is_file()))?;
        if !true_path(&file, path).ok()?.starts_with(self.root()) {
            return None;
        }
        let mut bytes = Vec::new();
        file.take(LARGEST_READ + 1).read_to_end(&mut bytes).ok()?;
        // Not its first part: that could end in the middle of a value.
        settings::text(&bytes).ok().filter(|_| bytes.len() as u64 <= LARGEST_READ)
    }

    fn create(folder: &Path, mode: Mode) -> io::Result<Self> {
        create_private(&folder.join("sessions"))?;
        let folder = folder.canonicalize()?;
        let sessions = File::open(folder.join("sessions"))?;
        // So that no one sweeps a session between its making and its locking.
        sessions.lock()?;
        for entry in fs::read_dir(folder.join("sessions"))?.flatten() {
            if File::open(entry.path()).is_ok_and(|session| session.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let session = tempfile::Builder::new().prefix("").tempdir_in(folder.join("sessions"))?;
        let lock = File::open(session.path())?;
        lock.lock()?;
        sessions.unlock()?;

        let workspace = Self { folder, mode, session, _lock: lock };
        let runtime = Files::from([
            ("setup.mjs".to_owned(), include_str!("runtime/setup.mjs").to_owned()),
            ("streams.cjs".to_owned(), include_str!("runtime/streams.cjs").to_owned()),
            ("hooks.mjs".to_owned(), include_str!("runtime/hooks.mjs").to_owned()),
        ]);
        workspace.publish(".runtime", &Files::new(), &runtime)?;
        Ok(workspace)
    }
}

fn create_private(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Asks about the open file, since a running program could swap a folder on the way to it.
#[cfg(target_os = "linux")]
fn true_path(file: &File, _: &Path) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)))
}

/// With no sandbox, a program has no need of such tricks.
#[cfg(not(target_os = "linux"))]
fn true_path(_: &File, path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

const LARGEST_READ: u64 = 256 << 10;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_killed_session_is_swept_and_a_live_one_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let live = Workspace::open(folder.path(), Mode::Open).unwrap();
        let killed = folder.path().join("sessions/killed/library");
        fs::create_dir_all(&killed).unwrap();
        let _next = Workspace::open(folder.path(), Mode::Sealed).unwrap();
        assert!(live.library().exists());
        assert!(!killed.exists());
    }
}
