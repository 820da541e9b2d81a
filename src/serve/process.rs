//! What a process needs to be a gateway: threads, file descriptors, and privacy from its children.

use tokio::runtime::{Builder, Runtime};

/// Sets up this process, and returns the runtime to serve on.
pub fn prepare() -> std::io::Result<Runtime> {
    #[cfg(unix)]
    raise_file_limit();
    // Servers run as the same user, and could otherwise read the key from /proc/PID/environ.
    #[cfg(target_os = "linux")]
    // SAFETY: this option takes one integer and no pointers.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0)
    };
    let processors = std::thread::available_parallelism().map_or(2, usize::from);
    Builder::new_multi_thread()
        // Most of these wait for a commit that they share. Many more would only cost memory.
        .max_blocking_threads(16 * processors.max(2))
        // Enough for a message as deep as a policy may allow. Untouched pages cost nothing.
        .thread_stack_size(64 << 20)
        .enable_all()
        .build()
}

/// A session with a process takes about eight descriptors, and the usual allowance is 1,024.
#[cfg(unix)]
fn raise_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a pointer to a live `rlimit`. If either fails, the old limit stays.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            let most = if cfg!(target_os = "macos") { 10_240 } else { 65_536 };
            limit.rlim_cur = limit.rlim_cur.max(limit.rlim_max.min(most));
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}
