//! Sorts paths into the classes that `all-paths` counts.
//!
//! Two paths are of one class if they agree outside loops, in each loop's first round, on whether
//! the loop went round never, once or more often, and on the edge by which they left it.

use crate::basis::scramble;
use crate::protocol::Step;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tour {
    pub signature: u64,
    /// The loop that is past its first round, and whether it has ended another.
    repeating: Option<(u32, bool)>,
}

impl Tour {
    #[inline]
    pub fn advance(&mut self, step: &Step) {
        match self.repeating {
            Some((number, again)) if step.stays >> number & 1 == 1 => {
                if !again && step.repeats == Some(number) {
                    *self = Self {
                        signature: scramble(!self.signature),
                        repeating: Some((number, true)),
                    };
                }
            }
            _ => {
                let signature = scramble(self.signature ^ u64::from(step.edge));
                *self = Self {
                    signature,
                    repeating: step.repeats.map(|number| (number, false)),
                };
            }
        }
    }
}
