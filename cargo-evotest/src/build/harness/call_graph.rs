//! Which functions of a linked ELF binary refer to which others.
//!
//! The linker keeps a relocation for each call, each address that is taken and each entry of a vtable. So the graph has
//! every call that can happen, also those in dependencies, in destructors and through trait objects.

use std::collections::{BTreeMap, BTreeSet};

use object::{
    Architecture, File, Object, ObjectSection, ObjectSymbol, Relocation, RelocationKind,
    RelocationTarget, SectionKind, SymbolKind,
};

/// The argument by which a linker keeps the relocations.
pub const KEEP_RELOCATIONS: &str = "-Wl,--emit-relocs";

/// On x86-64 a relative address counts from the end of its four bytes.
const RELATIVE_BIAS: i64 = 4;

/// A function or a piece of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Node<'a> {
    /// An item that the binary defines, identified by its start address.
    Defined(u64),
    /// A function of a shared library, by its name.
    Imported(&'a str),
}

#[derive(Default)]
pub struct CallGraph<'a> {
    /// Functions with the same code may share one node, which then has several names.
    names: BTreeMap<Node<'a>, Vec<String>>,
    callers: BTreeMap<Node<'a>, Vec<Node<'a>>>,
}

impl<'a> CallGraph<'a> {
    /// Reads the graph from a binary. Returns `None` if that is not ELF, or was linked without relocations.
    pub fn read(binary: &'a [u8]) -> Option<Self> {
        let file = File::parse(binary).ok()?;
        file.section_by_name(".rela.text")?;
        let mut graph = Self::default();
        let mut ends: BTreeMap<u64, u64> = BTreeMap::new();
        for symbol in file.symbols() {
            let node = if symbol.is_undefined() {
                Node::Imported(imported_name(symbol.name().ok()?))
            } else if matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data) {
                let end = ends.entry(symbol.address()).or_default();
                *end = (symbol.address() + symbol.size()).max(*end);
                Node::Defined(symbol.address())
            } else {
                continue;
            };
            let name = rustc_demangle::demangle(imported_name(symbol.name().ok()?));
            // Rust's two name mangling schemes put angle brackets in different places.
            let name = format!("{name:#}").replace(['<', '>'], "");
            graph.names.entry(node).or_default().push(name);
        }

        // A constant such as a vtable has no symbol. It starts where it is referred to, and ends where the next starts.
        let references = references(&file);
        let mut starts: BTreeSet<u64> = ends.keys().copied().collect();
        for (_, target) in &references {
            if let Node::Defined(address) = *target {
                let around = ends.range(..=address).next_back();
                if around.is_none_or(|(_, &end)| end <= address) {
                    starts.insert(address);
                }
            }
        }
        let node_at = |address: u64| starts.range(..=address).next_back().copied();
        for (place, target) in references {
            let target = match target {
                Node::Defined(address) => node_at(address).map(Node::Defined),
                imported => Some(imported),
            };
            if let (Some(caller), Some(target)) = (node_at(place), target) {
                let callers = graph.callers.entry(target).or_default();
                callers.push(Node::Defined(caller));
            }
        }
        Some(graph)
    }

    /// Names everything that can reach an `is_wanted` function without passing through an `is_ignored` one.
    pub fn callers_of(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        is_ignored: impl Fn(&str) -> bool,
    ) -> BTreeSet<&str> {
        let names_of = |node: &Node<'a>| self.names.get(node).map_or(&[][..], Vec::as_slice);
        let nodes = self.names.keys().copied();
        let mut pending: Vec<Node<'a>> = nodes
            .filter(|node| names_of(node).iter().any(|name| is_wanted(name)))
            .collect();
        let mut reached: BTreeSet<Node<'a>> = BTreeSet::new();
        while let Some(node) = pending.pop() {
            let names = names_of(&node);
            let is_passed_over = !names.is_empty() && names.iter().all(|name| is_ignored(name));
            if !is_passed_over && reached.insert(node) {
                pending.extend(self.callers.get(&node).into_iter().flatten());
            }
        }
        reached
            .iter()
            .flat_map(names_of)
            .map(String::as_str)
            .collect()
    }
}

/// Strips the library version that some linkers append to a symbol, as in `unlink@GLIBC_2.2.5`.
fn imported_name(name: &str) -> &str {
    name.split('@').next().unwrap_or(name)
}

/// Lists each relocation as the address where it stands and the node that it refers to.
fn references<'a>(file: &File<'a>) -> Vec<(u64, Node<'a>)> {
    let mut references = Vec::new();
    for section in file.sections().filter(|it| it.address() != 0) {
        let is_code = section.kind() == SectionKind::Text;
        for (place, relocation) in section.relocations() {
            // In data, a relative address is part of a jump table or of unwinding, and stays within its function.
            if is_code || relocation.kind() == RelocationKind::Absolute {
                references.extend(target_of(file, &relocation).map(|it| (place, it)));
            }
        }
    }
    references
}

fn target_of<'a>(file: &File<'a>, relocation: &Relocation) -> Option<Node<'a>> {
    let RelocationTarget::Symbol(index) = relocation.target() else {
        return None;
    };
    let symbol = file.symbol_by_index(index).ok()?;
    if symbol.is_undefined() {
        return Some(Node::Imported(imported_name(symbol.name().ok()?)));
    }
    let offset = match symbol.kind() {
        SymbolKind::Tls => return None,
        SymbolKind::Section if is_biased(file, relocation) => relocation.addend() + RELATIVE_BIAS,
        SymbolKind::Section => relocation.addend(),
        _ => 0,
    };
    Some(Node::Defined(symbol.address().wrapping_add_signed(offset)))
}

fn is_biased(file: &File<'_>, relocation: &Relocation) -> bool {
    file.architecture() == Architecture::X86_64 && relocation.kind() != RelocationKind::Absolute
}
