//! Puts a freshly forked process into the sandbox, and reads from /proc what it then uses.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use seccompiler::BpfProgram;

use super::{Access, Error, Limits, Usage, check, files, syscalls};

/// Everything that confining takes, made before the fork since the child cannot allocate.
pub struct Confinement {
    ruleset: OwnedFd,
    filters: &'static [BpfProgram],
}

impl Confinement {
    pub fn new(access: &Access) -> Result<Self, Error> {
        Ok(Self { ruleset: files::ruleset(access)?, filters: syscalls::filters(files::abi()?)? })
    }

    /// Confines the calling process and all that it starts, for good.
    pub fn enter(&self) -> io::Result<()> {
        // Version 3 of the capability header for this process, then three empty sets in two halves.
        let (header, nothing) = ([0x2008_0522_u32, 0], [0_u32; 6]);
        // SAFETY: these take integers, and two arrays laid out as capset(2) reads them.
        unsafe {
            check(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL, 0, 0, 0))?;
            // This also keeps root from getting its capabilities back at exec.
            check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))?;
            check(libc::syscall(libc::SYS_capset, header.as_ptr(), nothing.as_ptr()) as _)?;
            // Whatever started standin may have left descriptors open in it.
            check(libc::syscall(libc::SYS_close_range, 3, !0_u32, libc::CLOSE_RANGE_CLOEXEC) as _)?;
            let ruleset = self.ruleset.as_raw_fd();
            check(libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) as _)?;
        }
        for filter in self.filters {
            seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
        }
        Ok(())
    }
}

pub fn describe() -> Result<String, Error> {
    if fs::metadata("/proc/self/status").is_err() {
        return Err(Error::Unavailable("/proc is not mounted, so limits cannot be kept".into()));
    }
    Ok(format!("Landlock (ABI {}) and seccomp", files::abi()?))
}

/// The limits that the kernel keeps by itself, between two looks of the watcher and without it.
pub fn resource_limits(limits: &Limits) -> Vec<(i32, u64)> {
    let cores = std::thread::available_parallelism().map_or(1, |count| count.get() as u64);
    let mut all = vec![
        (libc::RLIMIT_CORE as i32, 0),
        (libc::RLIMIT_FSIZE as i32, limits.file_size),
        (libc::RLIMIT_CPU as i32, limits.time.as_secs().saturating_add(2).saturating_mul(cores)),
        // Not the address space, of which V8 reserves gigabytes that it never uses.
        (libc::RLIMIT_DATA as i32, limits.memory.saturating_add(THREAD_STACKS)),
        // Each pipe and socket can hold kernel memory that nothing else counts.
        (libc::RLIMIT_NOFILE as i32, 1024),
    ];
    // This one counts every thread of the user, so it can only be a ceiling against fork bombs.
    if let Some(running) = threads_on_machine() {
        all.push((libc::RLIMIT_NPROC as i32, limits.processes.saturating_add(running + 1024)));
    }
    all
}

/// A descriptor that becomes readable when the process ends.
pub fn exit_notice(process: libc::pid_t) -> Option<OwnedFd> {
    // SAFETY: the call takes integers, and a descriptor that it returns is new and ours.
    unsafe {
        let descriptor = check(libc::syscall(libc::SYS_pidfd_open, process, 0) as _).ok()?;
        Some(OwnedFd::from_raw_fd(descriptor))
    }
}

/// Adds up a process group, which seccomp lets no process leave.
///
/// Forked processes share pages, which the quick count takes once for each. The exact count walks
/// their page tables, so it is made only when the quick one is over `memory_limit`.
pub fn usage(group: libc::pid_t, memory_limit: u64) -> Usage {
    let mut usage = Usage::default();
    let mut counted = Vec::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let process = entry.file_name().to_str().and_then(|name| name.parse().ok());
        // SAFETY: the call takes an integer.
        if process.is_none_or(|process| unsafe { libc::getpgid(process) } != group) {
            continue;
        }
        let threads = fs::read_dir(entry.path().join("task")).into_iter().flatten().flatten();
        let threads: Vec<PathBuf> = threads.map(|thread| thread.path()).collect();
        usage.tasks += threads.len() as u64;
        // Once its first thread has ended, a process reports memory only under the others.
        counted.extend(threads.into_iter().find_map(|thread| {
            Some((memory_in(&thread.join("status"), ["RssAnon:", "RssShmem:", "VmSwap:"])?, thread))
        }));
    }
    usage.memory = counted.iter().map(|(bytes, _)| bytes).sum();
    if usage.memory > memory_limit && counted.len() > 1 {
        let labels = ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"];
        let exact = |(bytes, thread): &(u64, PathBuf)| {
            memory_in(&thread.join("smaps_rollup"), labels).unwrap_or(*bytes)
        };
        usage.memory = counted.iter().map(exact).sum();
    }
    usage
}

/// Mapped files are not among the labels: the kernel can drop those pages at will.
fn memory_in(file: &Path, labels: [&str; 3]) -> Option<u64> {
    // The process chooses its own name, on the first line, and it need not be UTF-8.
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let bytes_of = |label: &str| {
        let line = text.lines().find_map(|line| line.strip_prefix(label))?;
        Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
    };
    labels.into_iter().map(bytes_of).sum()
}

fn threads_on_machine() -> Option<u64> {
    let load = fs::read_to_string("/proc/loadavg").ok()?;
    load.split_once('/')?.1.split(' ').next()?.parse().ok()
}

pub const MAXRSS_UNIT: u64 = 1024;

/// The data limit counts each thread's whole stack, though little of it is ever touched.
const THREAD_STACKS: u64 = 512 << 20;
