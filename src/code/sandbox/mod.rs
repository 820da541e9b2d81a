//! Runs one untrusted program to its end, confined and within limits.
//!
//! Landlock decides which files it can open (`files`), seccomp what else it can ask of the kernel
//! (`syscalls`), and a watching thread how much it can use (`watch`). Namespaces would do the same
//! with fewer parts, but containers and several distributions forbid them, and bubblewrap is one
//! more thing to install. This module knows nothing of MCP or of personal data.

#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod syscalls;
mod undertaker;
mod watch;

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

#[cfg(target_os = "linux")]
use self::linux as platform;

/// A program to run.
pub struct Job {
    /// The program, with its arguments, environment and folder.
    pub command: Command,
    /// Its standard input.
    pub input: Vec<u8>,
    /// Handed to it as descriptors 3, 4 and so on.
    pub channels: Vec<OwnedFd>,
    /// What it may open, or `None` to leave it unconfined.
    pub access: Option<Access>,
    /// What it may use.
    pub limits: Limits,
}

/// The files that a program may open, besides the system's own programs and libraries.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// Files and folders to read and execute.
    pub read: Vec<PathBuf>,
    /// Files and folders to change.
    pub write: Vec<PathBuf>,
    /// Canonical paths that stay unreadable even where a readable folder holds them.
    pub hidden: Vec<PathBuf>,
}

/// How much one run may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Time on the clock.
    pub time: Duration,
    /// Bytes of memory, over all its processes.
    pub memory: u64,
    /// Processes and threads alive at once.
    pub processes: u64,
    /// Bytes in one file.
    pub file_size: u64,
    /// Bytes written to standard output and standard error together.
    pub output: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(60),
            memory: 2 << 30,
            processes: 128,
            file_size: 1 << 30,
            output: 8 << 20,
        }
    }
}

/// How a run went.
#[derive(Debug)]
pub struct Outcome {
    /// Why it is over.
    pub end: End,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// Time on the clock.
    pub elapsed: Duration,
    /// The most memory that it was seen to hold, in bytes.
    pub memory: u64,
}

/// Why a run is over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// The program ended by itself, or the kernel ended it.
    Exited(ExitStatus),
    /// The caller asked for it.
    Cancelled,
    /// It passed the limit on time.
    Time,
    /// It passed the limit on memory.
    Memory,
    /// It passed the limit on processes.
    Processes,
    /// It passed the limit on output.
    Output,
}

/// Why a program could not be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This machine cannot confine a program.
    #[error("the sandbox cannot be enforced here: {0}")]
    Unavailable(String),
    /// Starting or watching the process failed.
    #[error("cannot run the program: {0}")]
    Process(#[from] io::Error),
}

/// Confines a trivial program to see that it can be done, and says by what means.
pub fn probe() -> Result<String, Error> {
    let means = platform::describe()?;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", ":"]).env_clear().current_dir("/");
    let job = Job {
        command,
        input: Vec::new(),
        channels: Vec::new(),
        access: Some(Access::default()),
        limits: Limits::default(),
    };
    match run(job, &CancellationToken::new()) {
        Ok(Outcome { end: End::Exited(status), .. }) if status.success() => Ok(means),
        Ok(_) => Err(Error::Unavailable("a confined /bin/sh does not run".into())),
        Err(Error::Process(error)) => Err(Error::Unavailable(error.to_string())),
        Err(error) => Err(error),
    }
}

/// Runs `job`, and blocks until none of its processes is left.
pub fn run(job: Job, cancel: &CancellationToken) -> Result<Outcome, Error> {
    let Job { mut command, input, channels, access, limits } = job;
    let confinement = access.map(|access| platform::Confinement::new(&access)).transpose()?;
    let resource_limits = platform::resource_limits(&limits);
    let mut descriptors: Vec<RawFd> = channels.iter().map(AsRawFd::as_raw_fd).collect();

    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let prepare = move || {
        // SAFETY: these take integers, and pointers to live values of the right type.
        unsafe {
            // A session of its own has no terminal to type into, and one signal ends all of it.
            check(libc::setsid())?;
            libc::umask(0o077);
            for (resource, wanted) in &resource_limits {
                let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
                check(libc::getrlimit(*resource as _, &mut limit))?;
                let lowest = limit.rlim_max.min(*wanted as libc::rlim_t);
                limit = libc::rlimit { rlim_cur: lowest, rlim_max: lowest };
                check(libc::setrlimit(*resource as _, &limit))?;
            }
        }
        if let Some(confinement) = &confinement {
            confinement.enter()?;
        }
        renumber(&mut descriptors)
    };
    // SAFETY: between fork and exec the closure only makes system calls; it takes no lock and
    // allocates nothing.
    unsafe { command.pre_exec(prepare) };

    let child = command.spawn()?;
    drop(channels);
    Ok(watch::until_over(child, &input, &limits, cancel)?)
}

/// Moves descriptors to 3, 4 and so on, by way of higher numbers so that none overwrites another.
fn renumber(descriptors: &mut [RawFd]) -> io::Result<()> {
    let above = 3 + descriptors.len() as RawFd;
    for descriptor in descriptors.iter_mut() {
        // SAFETY: duplicating a descriptor touches no memory.
        *descriptor = check(unsafe { libc::fcntl(*descriptor, libc::F_DUPFD_CLOEXEC, above) })?;
    }
    for (number, descriptor) in (3..).zip(descriptors) {
        // SAFETY: as above. What it replaces was about to be closed by exec.
        check(unsafe { libc::dup2(*descriptor, number) })?;
    }
    Ok(())
}

fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// What the processes of a run hold at one moment.
#[derive(Default)]
struct Usage {
    memory: u64,
    tasks: u64,
}

/// Other systems have no sandbox: only `--no-sandbox` gets this far.
#[cfg(not(target_os = "linux"))]
mod platform {
    use super::{Access, Error, Limits, OwnedFd, Usage, io};

    pub enum Confinement {}

    impl Confinement {
        pub fn new(_: &Access) -> Result<Self, Error> {
            Err(unavailable())
        }

        pub fn enter(&self) -> io::Result<()> {
            match *self {}
        }
    }

    pub fn describe() -> Result<String, Error> {
        Err(unavailable())
    }

    pub fn resource_limits(limits: &Limits) -> Vec<(i32, u64)> {
        vec![(libc::RLIMIT_CORE, 0), (libc::RLIMIT_FSIZE, limits.file_size)]
    }

    pub fn exit_notice(_: libc::pid_t) -> Option<OwnedFd> {
        None
    }

    pub fn usage(_: libc::pid_t, _: u64) -> Usage {
        Usage::default()
    }

    pub const MAXRSS_UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };

    fn unavailable() -> Error {
        Error::Unavailable("it needs Linux".into())
    }
}
