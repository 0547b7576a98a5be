//! What the user has chosen for the suite.

#[derive(Clone, Copy)]
pub struct SuiteSettings {
    pub minimizer: Minimizer,
    pub size_policy: SizePolicy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Minimizer {
    /// Drop each redundant test, the longest first
    #[default]
    Greedy,
    /// Evolve subsets of the suite
    Ga,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SizePolicy {
    /// Every goal that was met gets its test.
    #[default]
    Off,
    On,
}
