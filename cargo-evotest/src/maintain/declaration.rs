//! Models the lock file's record of a crate's item, from which `update` works out how the item has changed.

use std::fmt;

const SEPARATOR: &str = " | ";
const KINDS: [(DeclarationKind, &str); 5] = [
    (DeclarationKind::Module, "mod"),
    (DeclarationKind::Type, "type"),
    (DeclarationKind::Trait, "trait"),
    (DeclarationKind::Variant, "variant"),
    (DeclarationKind::Function, "fn"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeclarationKind {
    /// The module that a file of unit tests is a child of.
    Module,
    Type,
    Trait,
    Variant,
    /// A function, a method or a constant.
    Function,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub kind: DeclarationKind,
    /// The path by which a test names the item, starting with `crate`.
    pub path: String,
    /// The function's parameters, or the fields of the struct or variant.
    pub inputs: Vec<DeclaredInput>,
    pub output: String,
    /// A hash of a function's body with all identifiers removed, or the position of a variant in its enum.
    pub shape: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeclaredInput {
    /// The name of the parameter or field. Empty for a tuple field.
    pub name: String,
    pub ty: String,
}

impl Declaration {
    pub fn bare(kind: DeclarationKind, path: String) -> Self {
        Self {
            kind,
            path,
            inputs: Vec::new(),
            output: String::new(),
            shape: 0,
        }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }

    /// The path of the module or type that contains the item.
    pub fn parent(&self) -> &str {
        self.path.rsplit_once("::").map_or("", |(parent, _)| parent)
    }

    /// The return type of a function or the type of a constant. Other items have none.
    pub fn result(&self) -> Option<String> {
        (self.kind == DeclarationKind::Function).then(|| self.output.clone())
    }

    pub fn has_receiver(&self) -> bool {
        self.inputs.first().is_some_and(|it| it.name == "self")
    }

    pub fn parse(line: &str) -> Option<Self> {
        let parts: Vec<&str> = line.trim_end().split(SEPARATOR).collect();
        let [head, inputs @ .., output, shape] = &parts[..] else {
            return None;
        };
        let (word, path) = head.split_once(' ')?;
        let input = |text: &&str| {
            let (name, ty) = text.split_once(": ")?;
            Some(DeclaredInput {
                name: name.to_owned(),
                ty: ty.to_owned(),
            })
        };
        Some(Self {
            kind: KINDS.iter().find(|(_, own)| *own == word)?.0,
            path: path.to_owned(),
            inputs: inputs.iter().map(input).collect::<Option<_>>()?,
            output: output.strip_prefix("->")?.trim().to_owned(),
            shape: u32::from_str_radix(shape, 16).ok()?,
        })
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = KINDS.iter().find(|(kind, _)| *kind == self.kind);
        write!(f, "{} {}", word.map_or("", |it| it.1), self.path)?;
        for DeclaredInput { name, ty } in &self.inputs {
            write!(f, "{SEPARATOR}{name}: {ty}")?;
        }
        let output = format!("-> {}", self.output);
        let output = output.trim_end();
        write!(f, "{SEPARATOR}{output}{SEPARATOR}{:x}", self.shape)
    }
}
