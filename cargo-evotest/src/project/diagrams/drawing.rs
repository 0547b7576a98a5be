//! A graph to be drawn: that of a diagram, or the control flow of a function.

/// Nodes with their labels, and links between them.
#[derive(Clone, Default)]
pub struct Drawing {
    pub nodes: Vec<String>,
    pub links: Vec<Link>,
}

#[derive(Clone)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub target: u32,
    pub label: String,
    pub is_covered: bool,
}
