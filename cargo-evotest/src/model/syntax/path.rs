//! Names: of items, of their members, and of types.

/// Something that has a name. The file that code goes into decides how to spell it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    /// An item that needs no import: a primitive, a constant argument, or a name of the prelude.
    Plain(String),
    /// An item known by its full path, which starts with `crate` for the crate under test.
    Imported(String),
    /// A helper that is defined beside the code that uses it.
    Helper(String),
}

/// A name that a file has, and the path behind it if it is imported.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub name: String,
    pub path: String,
}

/// A method, or what follows a `::`.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    pub name: String,
    pub arguments: Vec<Type>,
    /// The trait that must be in scope for the name to be found.
    pub of_trait: Option<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    Item(Item, Vec<Type>),
    /// `<T>`, or `<T as Trait>`.
    Qualified(Type, Option<Type>),
}

/// A path in an expression or a pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub start: Start,
    pub members: Vec<Segment>,
    /// The path's type arguments are needed only where inference would not find them.
    pub has_hints: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Named(Item, Vec<Type>),
    /// A reference or a pointer: what stands before the target, and the target.
    Pointer(&'static str, Box<Type>),
    Slice(Box<Type>),
    /// An array type: the type of its items, and its length.
    Array(Box<Type>, Box<Type>),
    Tuple(Vec<Type>),
    /// `fn` or one of the `Fn` traits, its inputs, and its output.
    Function(String, Vec<Type>, Option<Box<Type>>),
    Dyn(Vec<Type>),
    Impl(Vec<Type>),
    /// `Name = T`, among a trait's arguments.
    Binding(String, Box<Type>),
    Inferred,
    /// A type that a test cannot name. The harness keeps its values as the type given here.
    Unnamed(Box<Type>),
}

impl Item {
    pub fn plain(name: &str) -> Self {
        Self::Plain(name.to_owned())
    }

    pub fn imported(path: &str) -> Self {
        Self::Imported(path.to_owned())
    }

    /// The last segment of the item's path.
    pub fn name(&self) -> &str {
        let (Self::Plain(path) | Self::Imported(path) | Self::Helper(path)) = self;
        path.rsplit("::").next().unwrap_or(path)
    }
}

impl From<&str> for Segment {
    fn from(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            arguments: Vec::new(),
            of_trait: None,
        }
    }
}

impl From<Start> for Path {
    fn from(start: Start) -> Self {
        Self {
            start,
            members: Vec::new(),
            has_hints: false,
        }
    }
}

impl From<Item> for Path {
    fn from(item: Item) -> Self {
        Start::Item(item, Vec::new()).into()
    }
}

impl Path {
    pub fn plain(name: &str) -> Self {
        Item::plain(name).into()
    }

    pub fn member(&self, member: impl Into<Segment>) -> Self {
        let mut path = self.clone();
        path.members.push(member.into());
        path
    }

    /// Whether the path names a constant such as `u32::MAX`.
    pub(super) fn is_number_constant(&self) -> bool {
        let (Start::Item(Item::Plain(ty), _), [_]) = (&self.start, &self.members[..]) else {
            return false;
        };
        let width = ty.strip_prefix(['f', 'i', 'u']);
        width.is_some_and(|it| it == "size" || it.parse::<u8>().is_ok())
    }

    /// The same path, with its type arguments left to inference where that can find them.
    pub fn hinted(self) -> Self {
        Self {
            has_hints: true,
            ..self
        }
    }

    pub fn without_arguments(&self) -> Self {
        let mut path = self.clone();
        if let Start::Item(_, arguments) = &mut path.start {
            arguments.clear();
        }
        for member in &mut path.members {
            member.arguments.clear();
        }
        path.has_hints = false;
        path
    }
}

impl Type {
    pub fn plain(name: &str) -> Self {
        Self::Named(Item::plain(name), Vec::new())
    }

    pub fn shared(self) -> Self {
        Self::Pointer("&", Box::new(self))
    }

    pub fn unnamed(self) -> Self {
        Self::Unnamed(Box::new(self))
    }

    /// Replaces every `old` inside this type by `new`.
    pub fn replace(&mut self, old: &Type, new: &Type) {
        match self {
            _ if self == old => *self = new.clone(),
            Self::Named(_, parts) | Self::Tuple(parts) => {
                for part in parts {
                    part.replace(old, new);
                }
            }
            Self::Pointer(_, part) | Self::Slice(part) | Self::Array(part, _) => {
                part.replace(old, new);
            }
            _ => {}
        }
    }

    /// Whether a `+` after this type would be parsed as a part of it.
    pub(super) fn is_open_ended(&self) -> bool {
        match self {
            Self::Dyn(_) | Self::Function(..) => true,
            Self::Pointer(_, target) | Self::Unnamed(target) => target.is_open_ended(),
            _ => false,
        }
    }
}
