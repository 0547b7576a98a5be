//! Releases of Rust, and which of them brought each thing that a written test may use.

/// The oldest release that the tests must build with, by its minor number.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct RustVersion(pub u64);

impl RustVersion {
    /// For a package that names no `rust-version`.
    pub const LATEST: Self = Self(u64::MAX);

    pub const MATCHES_MACRO: Self = Self(42);
    /// `u32::MAX`, for `std::u32::MAX`.
    pub const NUMBER_CONSTANTS: Self = Self(43);
    /// `Debug` and `PartialEq` for an array of more than 32 items.
    pub const LONG_ARRAY_TRAITS: Self = Self(47);
    pub const READY_FUTURE: Self = Self(48);
    pub const WAKE_TRAIT: Self = Self(51);
    /// `--include-ignored`, with which a test runs itself again.
    pub const INCLUDE_IGNORED: Self = Self(51);
    pub const ARRAY_INTO_ITERATOR: Self = Self(53);
    pub const ARRAY_MAP: Self = Self(55);
    /// `"{name}"` in a format string.
    pub const FORMAT_CAPTURES: Self = Self(58);
    pub const ESCAPE_ASCII: Self = Self(60);
    /// `DefaultHasher` and `RandomState` in `std::hash`.
    pub const HASHERS_IN_HASH: Self = Self(76);
    /// `NonZero<u8>`, for `NonZeroU8`.
    pub const GENERIC_NON_ZERO: Self = Self(79);
    pub const ADDRESS_BITS: Self = Self(80);
    pub const NOOP_WAKER: Self = Self(85);
}

impl Default for RustVersion {
    fn default() -> Self {
        Self::LATEST
    }
}
