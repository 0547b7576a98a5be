//! Names the random number generator that the whole tool uses.

use rand_xoshiro::Xoshiro256PlusPlus;

/// The generator of every random choice. Its output is the same on every machine.
pub type Random = Xoshiro256PlusPlus;
