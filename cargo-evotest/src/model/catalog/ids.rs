//! The positions of types and operations in the catalog.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(pub u32);

/// The cost of what cannot be made.
pub const UNREACHABLE: u32 = u32::MAX / 1024;
