//! Sets of slots. A slot is the variable that holds the result of a statement.

/// A set of slots, a bit for each. Slot `n` holds the result of statement `n`.
pub type Slots = u64;

pub fn members(slots: Slots) -> impl DoubleEndedIterator<Item = usize> {
    let end = (Slots::BITS - slots.leading_zeros()) as usize;
    (0..end).filter(move |&slot| contains(slots, slot))
}

pub fn contains(slots: Slots, slot: usize) -> bool {
    slots >> slot & 1 == 1
}

pub fn set_of(slots: impl IntoIterator<Item = usize>) -> Slots {
    slots.into_iter().fold(0, |set, slot| set | 1 << slot)
}
