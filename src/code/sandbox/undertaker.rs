//! Ends the programs that are still running if standin is killed.
//!
//! The kernel would signal only each program's first process. So one shell, outside the sandbox, is
//! kept told of the live process groups, and kills them when its input closes.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;

pub fn add(group: libc::pid_t) {
    update(|groups| groups.push(group));
}

pub fn remove(group: libc::pid_t) {
    update(|groups| groups.retain(|other| *other != group));
}

fn update(change: impl FnOnce(&mut Vec<libc::pid_t>)) {
    static STATE: Mutex<(Vec<libc::pid_t>, Option<Child>)> = Mutex::new((Vec::new(), None));
    let (groups, shell) = &mut *STATE.lock();
    change(groups);
    if shell.is_none() {
        let mut command = Command::new("/bin/sh");
        // In a group of its own, since a client may kill all of standin's at once.
        command.args(["-c", SCRIPT]).env_clear().process_group(0);
        *shell =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
    }
    if let Some(input) = shell.as_mut().and_then(|shell| shell.stdin.as_mut()) {
        let line: String = groups.iter().map(|group| format!("-{group} ")).collect();
        let _ = input.write_all((line + "\n").as_bytes());
    }
}

const SCRIPT: &str = "while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- $group; done";
