//! The counts and distances of the running case.

#[derive(Clone, Copy)]
pub(super) struct TargetState {
    pub count: u32,
    /// Whether the decision that starts here still has an outcome that no clean case took.
    pub open: bool,
    pub operands_logged: u8,
    pub near: f64,
}

const UNTOUCHED: TargetState = TargetState {
    count: 0,
    open: true,
    operands_logged: 0,
    near: f64::INFINITY,
};

/// The hit count and the least distance of each target. Touched targets are listed, so clearing and reports are quick.
pub(super) struct Counts {
    pub targets: Vec<TargetState>,
    pub reached: Vec<u32>,
    approached: Vec<u32>,
}

impl Counts {
    pub fn new(targets: usize) -> Self {
        Self {
            targets: vec![UNTOUCHED; targets],
            reached: Vec::new(),
            approached: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn is_closed(&self, decision: u32) -> bool {
        self.targets
            .get(decision as usize)
            .is_some_and(|state| !state.open)
    }

    #[inline(always)]
    pub fn count(&mut self, target: u32) {
        let state = &mut self.targets[target as usize];
        if state.count == 0 {
            self.reached.push(target);
        }
        state.count = state.count.saturating_add(1);
    }

    #[inline]
    pub fn approach(&mut self, target: u32, distance: f64) {
        let state = &mut self.targets[target as usize];
        if state.near == f64::INFINITY {
            self.approached.push(target);
        }
        state.near = state.near.min(distance);
    }

    /// The targets that were reached, and how often.
    pub fn hits(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        self.reached
            .iter()
            .map(|&target| (target, self.targets[target as usize].count))
    }

    /// The targets that were missed, each with its least branch distance.
    pub fn near(&self) -> impl Iterator<Item = (u32, f64)> + '_ {
        self.approached.iter().filter_map(|&target| {
            let state = &self.targets[target as usize];
            (state.count == 0).then_some((target, state.near))
        })
    }

    /// Adds what another thread of the case has recorded.
    pub fn absorb(&mut self, other: &Counts) {
        for (target, count) in other.hits() {
            self.count(target);
            let state = &mut self.targets[target as usize];
            state.count = state.count.saturating_add(count - 1);
        }
        for (target, distance) in other.near() {
            self.approach(target, distance);
        }
    }

    pub fn forget_hits(&mut self) {
        for target in self.reached.drain(..) {
            self.targets[target as usize].count = 0;
        }
    }

    pub fn clear(&mut self) {
        for target in self.reached.drain(..).chain(self.approached.drain(..)) {
            let state = &mut self.targets[target as usize];
            *state = TargetState {
                open: state.open,
                ..UNTOUCHED
            };
        }
    }
}
