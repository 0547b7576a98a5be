//! Asks the kernel what a child process is doing.

use std::fs;
use std::time::Duration;

use crate::system::Activity;

/// The unit of CPU time in `/proc`, which is part of Linux's ABI.
const TICK: Duration = Duration::from_millis(10);

/// Where the state, the user time and the system time are, among the fields after the program's name.
const STATE_FIELD: usize = 0;
const USER_TIME_FIELD: usize = 11;
const SYSTEM_TIME_FIELD: usize = 12;

/// `None` if `/proc` is not mounted.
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
    fn a_process_with_one_running_thread_is_not_blocked() {
        assert!(!of(std::process::id()).unwrap().is_blocked);
    }
}
