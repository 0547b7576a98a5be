//! Lists the Rust release that introduced each feature which a generated test may use.

/// The oldest release that the tests must build with, by its minor number.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct RustVersion(pub u64);

impl RustVersion {
    /// The version that is assumed for a package with no `rust-version`.
    pub const LATEST: Self = Self(u64::MAX);

    pub const MATCHES_MACRO: Self = Self(42);
    /// The release that allows `u32::MAX` in place of `std::u32::MAX`.
    pub const NUMBER_CONSTANTS: Self = Self(43);
    /// The release that implements `Debug` and `PartialEq` for arrays of more than 32 items.
    pub const LONG_ARRAY_TRAITS: Self = Self(47);
    pub const READY_FUTURE: Self = Self(48);
    pub const WAKE_TRAIT: Self = Self(51);
    /// The release that added `--include-ignored`, which a test needs to run itself again in a child process.
    pub const INCLUDE_IGNORED: Self = Self(51);
    pub const ARRAY_INTO_ITERATOR: Self = Self(53);
    pub const ARRAY_MAP: Self = Self(55);
    /// The release that allows `"{name}"` in a format string.
    pub const FORMAT_CAPTURES: Self = Self(58);
    pub const ESCAPE_ASCII: Self = Self(60);
    /// The release that exports `DefaultHasher` and `RandomState` from `std::hash`.
    pub const HASHERS_IN_HASH: Self = Self(76);
    /// The release that allows `NonZero<u8>` in place of `NonZeroU8`.
    pub const GENERIC_NON_ZERO: Self = Self(79);
    pub const ADDRESS_BITS: Self = Self(80);
    pub const NOOP_WAKER: Self = Self(85);
}

impl Default for RustVersion {
    fn default() -> Self {
        Self::LATEST
    }
}
