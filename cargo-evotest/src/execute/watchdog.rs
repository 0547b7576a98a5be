//! Decides when a busy worker is given up, by what it has done and not by the time that has passed.

use std::time::Duration;

use evotest_runtime::protocol::Progress;

use super::system::Activity;

pub const LOOK_INTERVAL: Duration = Duration::from_millis(100);

/// A sure deadlock is looked for more often. The tests of a channel or a lock run into hundreds.
pub const GLANCES_PER_LOOK: u32 = 10;

/// The CPU time that one run may take after the first look at it. Fuel stops most hangs far sooner.
const CPU_LIMIT: Duration = Duration::from_millis(500);

/// A mutant gets longer to use up its second allowance, since its probes cost more and only the fuel proves it a runaway.
const CONFIRMING_CPU_LIMIT: Duration = Duration::from_secs(2);

/// A worker that is blocked at this many looks in a row is deadlocked: its sleeps take no time, and it has no input.
const BLOCKED_LOOKS: u32 = 6;

/// A minute of looks. A worker that has not had its CPU time by then is stopped, or as good as stopped.
const STALLED_LOOKS: u32 = 600;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alarm {
    /// The run has used up its CPU time, or is deadlocked.
    TimedOut,
    /// The system does not let the worker run, which says nothing about the case.
    Stalled,
}

/// Tells one run of a case from the next.
#[derive(Clone, Copy, PartialEq)]
struct Position {
    case: u64,
    mutant: Option<u32>,
    is_confirming: bool,
    child: u64,
}

/// Watches one batch.
#[derive(Default)]
pub struct Watchdog {
    position: Option<Position>,
    cpu_time_at_first_look: Duration,
    looks: u32,
    blocked_looks: u32,
}

impl Watchdog {
    /// To be called after each [`LOOK_INTERVAL`] without an answer. With no `activity`, all of that time counts.
    pub fn look(&mut self, progress: &Progress, activity: Option<Activity>) -> Option<Alarm> {
        let position = Position {
            case: progress.finished,
            mutant: progress.active_mutant(),
            is_confirming: progress.is_confirming(),
            child: progress.child,
        };
        if self.position != Some(position) {
            *self = Self {
                position: Some(position),
                cpu_time_at_first_look: activity.map_or(Duration::ZERO, |it| it.cpu_time),
                ..Self::default()
            };
        }
        let used = match activity {
            Some(it) => it.cpu_time.saturating_sub(self.cpu_time_at_first_look),
            None => LOOK_INTERVAL * self.looks,
        };
        self.looks += 1;
        if activity.is_some_and(|it| it.is_blocked) {
            self.blocked_looks += 1;
        } else {
            self.blocked_looks = 0;
        }

        let limit = if position.is_confirming {
            CONFIRMING_CPU_LIMIT
        } else {
            CPU_LIMIT
        };
        if used >= limit || self.blocked_looks >= BLOCKED_LOOKS {
            Some(Alarm::TimedOut)
        } else if self.looks >= STALLED_LOOKS {
            Some(Alarm::Stalled)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first alarm and the number of its look, for a worker that is as `progress` and `activity` say at each.
    fn first_alarm(
        progress: impl Fn(u64) -> Progress,
        activity: impl Fn(u64) -> Option<Activity>,
    ) -> Option<(u64, Alarm)> {
        let mut watchdog = Watchdog::default();
        (1..=2000).find_map(|look| Some((look, watchdog.look(&progress(look), activity(look))?)))
    }

    fn stuck(_: u64) -> Progress {
        Progress::default()
    }

    fn with_percent_of_a_core(percent: u64) -> impl Fn(u64) -> Option<Activity> {
        move |look| {
            Some(Activity {
                cpu_time: Duration::from_millis(9000 + look * percent),
                is_blocked: false,
            })
        }
    }

    fn blocked_when(is_blocked: impl Fn(u64) -> bool) -> impl Fn(u64) -> Option<Activity> {
        move |look| {
            Some(Activity {
                cpu_time: Duration::ZERO,
                is_blocked: is_blocked(look),
            })
        }
    }

    #[test]
    fn a_starved_worker_gets_the_same_cpu_time_as_any() {
        for (percent, look) in [(100, 6), (10, 51), (1, 501)] {
            let alarm = first_alarm(stuck, with_percent_of_a_core(percent));
            assert_eq!(alarm, Some((look, Alarm::TimedOut)), "{percent}%");
        }
    }

    #[test]
    fn a_stopped_worker_is_given_up_but_has_not_timed_out() {
        let alarm = first_alarm(stuck, with_percent_of_a_core(0));
        assert_eq!(alarm, Some((600, Alarm::Stalled)));
    }

    #[test]
    fn a_worker_is_deadlocked_only_if_it_stays_blocked() {
        let alarm = first_alarm(stuck, blocked_when(|_| true));
        assert_eq!(alarm, Some((6, Alarm::TimedOut)));
        let alarm = first_alarm(stuck, blocked_when(|look| look % 5 != 0));
        assert_eq!(alarm, Some((600, Alarm::Stalled)));
    }

    #[test]
    fn each_case_and_each_mutant_has_its_own_time() {
        let next_case = |look| Progress {
            finished: look / 5,
            ..Progress::default()
        };
        let next_mutant = |look| Progress {
            mutant: look / 5,
            ..Progress::default()
        };
        assert_eq!(first_alarm(next_case, with_percent_of_a_core(100)), None);
        assert_eq!(first_alarm(next_mutant, with_percent_of_a_core(100)), None);
    }

    #[test]
    fn a_mutant_gets_longer_to_use_up_its_second_allowance() {
        let confirming = |_| Progress {
            mutant: 1,
            confirming: 1,
            ..Progress::default()
        };
        let alarm = first_alarm(confirming, with_percent_of_a_core(100));
        assert_eq!(alarm, Some((21, Alarm::TimedOut)));
    }

    #[test]
    fn wall_time_counts_where_the_system_tells_nothing() {
        assert_eq!(first_alarm(stuck, |_| None), Some((6, Alarm::TimedOut)));
    }
}
