//! The counts and distances of the running case.

#[derive(Clone, Copy)]
pub(super) struct PointState {
    pub count: u32,
    /// Whether the decision that starts here still has an outcome that no clean case took.
    pub open: bool,
    pub operands_logged: u8,
    pub near: f64,
}

const UNTOUCHED: PointState = PointState {
    count: 0,
    open: true,
    operands_logged: 0,
    near: f64::INFINITY,
};

/// It lists the points that were touched, so that only those are cleared or reported.
pub(super) struct Trace {
    pub points: Vec<PointState>,
    pub reached: Vec<u32>,
    approached: Vec<u32>,
}

impl Trace {
    pub fn new(points: usize) -> Self {
        Self {
            points: vec![UNTOUCHED; points],
            reached: Vec::new(),
            approached: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn is_closed(&self, decision: u32) -> bool {
        self.points
            .get(decision as usize)
            .is_some_and(|state| !state.open)
    }

    #[inline(always)]
    pub fn count(&mut self, point: u32) {
        let state = &mut self.points[point as usize];
        if state.count == 0 {
            self.reached.push(point);
        }
        state.count = state.count.saturating_add(1);
    }

    #[inline]
    pub fn approach(&mut self, point: u32, distance: f64) {
        let state = &mut self.points[point as usize];
        if state.near == f64::INFINITY {
            self.approached.push(point);
        }
        state.near = state.near.min(distance);
    }

    /// The points that were reached, and how often.
    pub fn hits(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        self.reached
            .iter()
            .map(|&point| (point, self.points[point as usize].count))
    }

    /// The points that were missed, and by how much at least.
    pub fn near(&self) -> impl Iterator<Item = (u32, f64)> + '_ {
        self.approached.iter().filter_map(|&point| {
            let state = &self.points[point as usize];
            (state.count == 0).then_some((point, state.near))
        })
    }

    /// Adds what another thread of the case has recorded.
    pub fn absorb(&mut self, other: &Trace) {
        for (point, count) in other.hits() {
            self.count(point);
            let state = &mut self.points[point as usize];
            state.count = state.count.saturating_add(count - 1);
        }
        for (point, distance) in other.near() {
            self.approach(point, distance);
        }
    }

    pub fn forget_hits(&mut self) {
        for point in self.reached.drain(..) {
            self.points[point as usize].count = 0;
        }
    }

    pub fn clear(&mut self) {
        for point in self.reached.drain(..).chain(self.approached.drain(..)) {
            let state = &mut self.points[point as usize];
            *state = PointState {
                open: state.open,
                ..UNTOUCHED
            };
        }
    }
}
