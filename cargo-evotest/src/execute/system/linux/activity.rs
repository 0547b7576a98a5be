//! Asks the kernel what a child process is doing.

use std::fs;
use std::time::Duration;

use crate::execute::system::platform::Activity;

/// The unit of CPU time in `/proc`, which is part of Linux's ABI.
const TICK: Duration = Duration::from_millis(10);

/// Where the state, the user time and the system time are, among the fields after the program's name.
const STATE_FIELD: usize = 0;
const USER_TIME_FIELD: usize = 11;
const SYSTEM_TIME_FIELD: usize = 12;

/// Reads a process's CPU time and state. `None` if `/proc` is not mounted.
pub fn of(process: u32) -> Option<Activity> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let mut activity = parse(&stat)?;
    // The state of a process is that of its first thread.
    for thread in fs::read_dir(format!("/proc/{process}/task"))
        .ok()?
        .flatten()
    {
        let stat = fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
        if let Some(thread) = parse(&stat) {
            activity.is_blocked &= thread.is_blocked;
        }
    }
    Some(activity)
}

/// Whether the process has one thread, which waits with no time limit on a futex that no other process has.
pub fn is_deadlocked(process: u32) -> bool {
    let read =
        |name: &str| fs::read_to_string(format!("/proc/{process}/{name}")).unwrap_or_default();
    if !is_endless_wait(&read("syscall")) {
        return false;
    }
    // The status counts context switches. If it stays the same, no other thread has come or gone meanwhile.
    let status = read("status");
    status.contains("\nThreads:\t1\n")
        && is_endless_wait(&read("syscall"))
        && read("status") == status
}

/// Whether a line of `/proc/PID/syscall`, a call's number and arguments, is a private futex wait with no time limit.
fn is_endless_wait(line: &str) -> bool {
    let [number, _, operation, _, "0x0", ..] = line.split(' ').collect::<Vec<&str>>()[..] else {
        return false;
    };
    let operation = i32::from_str_radix(operation.trim_start_matches("0x"), 16).unwrap_or(0);
    let waits = [libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET].map(|it| it | libc::FUTEX_PRIVATE_FLAG);
    number.parse() == Ok(libc::SYS_futex)
        && waits.contains(&(operation & !libc::FUTEX_CLOCK_REALTIME))
}

fn parse(stat: &str) -> Option<Activity> {
    // The name may hold spaces and parentheses.
    let (_, after_name) = stat.rsplit_once(')')?;
    let fields: Vec<&str> = after_name.split_whitespace().collect();
    let time = |field: usize| TICK.checked_mul(fields.get(field)?.parse().ok()?);
    Some(Activity {
        cpu_time: time(USER_TIME_FIELD)? + time(SYSTEM_TIME_FIELD)?,
        is_blocked: fields[STATE_FIELD] == "S",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sleeping_process_is_blocked() {
        for (state, is_blocked) in [("S", true), ("R", false), ("D", false), ("T", false)] {
            let stat = format!("7 (a) S (b) {state} 1 7 7 0 -1 4194304 100 0 0 0 30 4 9 9 20 0 1");
            let expected = Activity {
                cpu_time: Duration::from_millis(340),
                is_blocked,
            };
            assert_eq!(parse(&stat), Some(expected), "{state}");
        }
    }

    #[test]
    fn only_a_private_wait_without_a_limit_is_endless() {
        let line = |operation: &str, limit: &str| {
            format!(
                "{} 0x5643f3ae8090 {operation} 0x0 {limit} 0x0 0xffffffff",
                libc::SYS_futex
            )
        };
        assert!(is_endless_wait(&line("0x89", "0x0")));
        assert!(is_endless_wait(&line("0x189", "0x0")));
        assert!(!is_endless_wait(&line("0x89", "0x7ffe6592c5e0")));
        assert!(!is_endless_wait(&line("0x9", "0x0")));
        assert!(!is_endless_wait(&line("0x81", "0x0")));
        assert!(!is_endless_wait("running"));
    }

    #[test]
    fn a_process_with_one_running_thread_is_not_blocked() {
        assert!(!of(std::process::id()).unwrap().is_blocked);
    }
}
