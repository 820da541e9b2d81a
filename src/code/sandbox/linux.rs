//! Puts a freshly forked process into the sandbox, and reads from /proc what it then uses.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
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
pub fn usage(group: libc::pid_t) -> Usage {
    let mut usage = Usage::default();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(process) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
            continue;
        };
        // SAFETY: the call takes an integer.
        if unsafe { libc::getpgid(process) } != group {
            continue;
        }
        // Once its first thread has ended, a process reports memory only under the others.
        let threads = fs::read_dir(entry.path().join("task")).into_iter().flatten().flatten();
        let mut memory = None;
        for thread in threads {
            usage.tasks += 1;
            memory = memory.or_else(|| memory_in(&fs::read(thread.path().join("status")).ok()?));
        }
        usage.memory += memory.unwrap_or(0);
    }
    usage
}

/// Mapped files are left out: the kernel can drop those pages at will.
fn memory_in(status: &[u8]) -> Option<u64> {
    // The process chooses its own name, on the first line, and it need not be UTF-8.
    let status = String::from_utf8_lossy(status);
    let kibibytes = |label: &str| -> Option<u64> {
        let line = status.lines().find_map(|line| line.strip_prefix(label))?;
        line.split_whitespace().next()?.parse().ok()
    };
    Some((kibibytes("RssAnon:")? + kibibytes("RssShmem:")? + kibibytes("VmSwap:")?) * 1024)
}

fn threads_on_machine() -> Option<u64> {
    let load = fs::read_to_string("/proc/loadavg").ok()?;
    load.split_once('/')?.1.split(' ').next()?.parse().ok()
}

pub const MAXRSS_UNIT: u64 = 1024;

/// The data limit counts each thread's whole stack, though little of it is ever touched.
const THREAD_STACKS: u64 = 512 << 20;
