//! A value of any type, on the heap.

use std::alloc::{alloc, dealloc, handle_alloc_error, Layout};

use crate::record::with_recorder;

/// The most alignment that code is likely to check for. An allocator always gives it, but a test's stack does not.
const BEST_ALIGNMENT: usize = 16;

pub struct Erased {
    pub pointer: *mut (),
    pub type_id: u32,
    drop: unsafe fn(*mut ()),
    _block: Block,
}

struct Block {
    start: *mut u8,
    layout: Layout,
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(self.start, self.layout) }
    }
}

impl Erased {
    /// Boxes `value`. If `is_skewed`, its address is a multiple of its alignment and of no greater power of two.
    #[inline]
    pub fn new<T>(value: T, type_id: u32, is_skewed: bool) -> Self {
        unsafe fn drop_value<T>(pointer: *mut ()) {
            // SAFETY: called once, on the value that `new` wrote.
            unsafe { pointer.cast::<T>().drop_in_place() }
        }
        let erased = Self::empty(Layout::new::<T>(), type_id, is_skewed, drop_value::<T>);
        // SAFETY: there is aligned room for a `T`.
        unsafe { erased.pointer.cast::<T>().write(value) };
        erased
    }

    #[inline(never)]
    fn empty(value: Layout, type_id: u32, is_skewed: bool, drop: unsafe fn(*mut ())) -> Self {
        let offset = if is_skewed { value.align() } else { 0 };
        let size = (offset + value.size()).max(1);
        let alignment = if is_skewed { BEST_ALIGNMENT } else { 1 };
        let layout = Layout::from_size_align(size, value.align().max(alignment));
        let layout = layout.expect("the value is in memory");
        // SAFETY: the size is not zero.
        let start = unsafe { alloc(layout) };
        if start.is_null() {
            handle_alloc_error(layout);
        }
        let pointer: *mut () = start.wrapping_add(offset).cast();
        with_recorder(|it| it.note_value(pointer.addr()..pointer.addr() + value.size()));
        Self {
            pointer,
            type_id,
            drop,
            _block: Block { start, layout },
        }
    }

    /// # Safety
    /// The value must be a `T`.
    #[inline]
    pub unsafe fn into_inner<T>(mut self) -> T {
        self.drop = |_| {};
        // SAFETY: the value is read once, and no longer dropped.
        unsafe { self.pointer.cast::<T>().read() }
    }
}

impl Drop for Erased {
    fn drop(&mut self) {
        // SAFETY: `drop` was made for the type behind `pointer`.
        unsafe { (self.drop)(self.pointer) }
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn a_skewed_value_is_aligned_as_badly_as_it_may_be() {
        assert_eq!(Erased::new(7u8, 0, true).pointer.addr() % 16, 1);
        assert_eq!(Erased::new(7u32, 0, true).pointer.addr() % 16, 4);
    }

    #[test]
    fn a_value_is_dropped_once_whether_it_is_taken_or_not() {
        let shared = Rc::new(());
        drop(Erased::new(shared.clone(), 0, false));
        // SAFETY: that is its type.
        let taken: Rc<()> = unsafe { Erased::new(shared.clone(), 0, true).into_inner() };
        assert_eq!(Rc::strong_count(&taken), 2);
    }
}
