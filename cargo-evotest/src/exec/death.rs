//! What a worker's death shows about the case or the mutant that it was running.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use evotest_runtime::protocol::{Ending, OUT_OF_MEMORY_STATUS, Progress};
use rustix::process::Signal;

use super::watchdog::Alarm;

/// The signals by which a user or the system ends a process. The crate's code raises none of them.
const FROM_OUTSIDE: [Signal; 5] = [
    Signal::KILL,
    Signal::TERM,
    Signal::INT,
    Signal::HUP,
    Signal::XCPU,
];

#[derive(Clone, Copy, Debug)]
pub enum Death {
    Watchdog(Alarm),
    Exit(ExitStatus),
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// The case ended so, with no mutant switched on.
    Ended(Ending),
    /// The case is not to blame, and can be run again.
    Interrupted,
    /// The mutant would end a test's process too, so it is killed.
    Crashing(u32),
    /// The mutant ran out of fuel, and with more it ran out of memory.
    Runaway(u32),
    /// A test might well pass under the mutant, so it is not killed.
    Abandoned(u32),
}

impl Death {
    /// `progress` is the last that the worker published.
    pub fn verdict(self, progress: &Progress) -> Verdict {
        let Some(mutant) = progress.active_mutant() else {
            return match self {
                Death::Watchdog(Alarm::Stalled) => Verdict::Interrupted,
                Death::Watchdog(Alarm::TimedOut) => Verdict::Ended(Ending::TimedOut),
                Death::Exit(status) => Verdict::Ended(ending_of(status)),
            };
        };
        let Death::Exit(status) = self else {
            return Verdict::Abandoned(mutant);
        };
        // A test runs in no sandbox, so a forbidden call would not fail it.
        if is_from_outside(status) || ending_of(status) == Ending::Denied {
            Verdict::Abandoned(mutant)
        } else if progress.is_confirming() {
            Verdict::Runaway(mutant)
        } else {
            Verdict::Crashing(mutant)
        }
    }
}

fn is_from_outside(status: ExitStatus) -> bool {
    FROM_OUTSIDE
        .iter()
        .any(|signal| status.signal() == Some(signal.as_raw()))
}

fn ending_of(status: ExitStatus) -> Ending {
    match status.signal() {
        Some(signal) if signal == Signal::SYS.as_raw() => Ending::Denied,
        Some(signal) if signal == Signal::KILL.as_raw() => Ending::OutOfMemory,
        Some(signal) => Ending::Crashed(signal as u32),
        None if status.code() == Some(OUT_OF_MEMORY_STATUS) => Ending::OutOfMemory,
        None => Ending::Exited,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMED_OUT: Death = Death::Watchdog(Alarm::TimedOut);
    const STALLED: Death = Death::Watchdog(Alarm::Stalled);

    fn by(signal: Signal) -> Death {
        Death::Exit(ExitStatus::from_raw(signal.as_raw()))
    }

    fn huge_allocation() -> Death {
        Death::Exit(ExitStatus::from_raw(OUT_OF_MEMORY_STATUS << 8))
    }

    fn under_mutant_7(is_confirming: bool) -> Progress {
        Progress {
            mutant: 8,
            confirming: is_confirming.into(),
            ..Progress::default()
        }
    }

    #[test]
    fn a_worker_that_is_ended_from_outside_kills_no_mutant() {
        let signals = [Signal::KILL, Signal::TERM, Signal::SYS].map(by);
        for death in signals.into_iter().chain([TIMED_OUT, STALLED]) {
            for is_confirming in [false, true] {
                let verdict = death.verdict(&under_mutant_7(is_confirming));
                assert_eq!(verdict, Verdict::Abandoned(7), "{death:?}");
            }
        }
    }

    #[test]
    fn a_mutant_that_ends_its_own_worker_is_killed() {
        for death in [by(Signal::SEGV), by(Signal::ABORT), huge_allocation()] {
            assert_eq!(death.verdict(&under_mutant_7(false)), Verdict::Crashing(7));
            assert_eq!(death.verdict(&under_mutant_7(true)), Verdict::Runaway(7));
        }
    }

    #[test]
    fn a_case_is_blamed_for_any_death_but_a_stall() {
        for (death, expected) in [
            (STALLED, Verdict::Interrupted),
            (TIMED_OUT, Verdict::Ended(Ending::TimedOut)),
            (by(Signal::SYS), Verdict::Ended(Ending::Denied)),
            (by(Signal::KILL), Verdict::Ended(Ending::OutOfMemory)),
            (huge_allocation(), Verdict::Ended(Ending::OutOfMemory)),
        ] {
            assert_eq!(death.verdict(&Progress::default()), expected, "{death:?}");
        }
    }
}
