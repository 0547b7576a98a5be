//! Sorts paths into the classes that `all-paths` counts.
//!
//! Two paths are of one class if they agree outside loops, in each loop's first round, on whether
//! the loop went round never, once or more often, and on the edge by which they left it.

use crate::basis::scramble;
use crate::protocol::FlowStep;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tour {
    pub signature: u64,
    repeating: Option<Repetition>,
}

/// A loop that is past its first round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Repetition {
    number: u32,
    /// Whether the loop has finished a second round.
    again: bool,
}

impl Tour {
    #[inline]
    pub fn advance(&mut self, step: &FlowStep) {
        match self.repeating {
            Some(Repetition { number, again }) if step.stays >> number & 1 == 1 => {
                if !again && step.repeats == Some(number) {
                    self.signature = scramble(!self.signature);
                    self.repeating = Some(Repetition {
                        number,
                        again: true,
                    });
                }
            }
            _ => {
                self.signature = scramble(self.signature ^ u64::from(step.edge));
                self.repeating = step.repeats.map(|number| Repetition {
                    number,
                    again: false,
                });
            }
        }
    }
}
