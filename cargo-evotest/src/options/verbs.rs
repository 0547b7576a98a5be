//! Which flags each verb cannot honour.

use super::Verb;

impl Verb {
    /// Typing one of these flags is an error. In the config they are defaults for the other verbs.
    pub(super) fn refused_flags(&self) -> &'static [&'static str] {
        match self {
            Self::Merge { .. } => &[],
            Self::Diff { .. } => &["fail-under", "in-diff", "fill-gaps"],
            Self::Update => &["fail-under", "in-diff", "fill-gaps"],
            Self::Coverage { .. } | Self::SelfCheck => &["deny-findings", "deny-new-findings"],
            Self::Clean => &[
                "fail-under",
                "deny-findings",
                "deny-new-findings",
                "in-diff",
                "fill-gaps",
            ],
            Self::List | Self::Trials { .. } | Self::Sample { .. } => &[
                "fail-under",
                "deny-findings",
                "deny-new-findings",
                "html",
                "sarif",
            ],
        }
    }
}
