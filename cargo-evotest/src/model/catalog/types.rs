//! A type of the catalog: its literals, and the slots that can be passed for it.

use super::ids::{OpId, TypeId};
use crate::model::syntax::{self, Expr};
use crate::project::api::ty::FAILING_WRITER;
use crate::project::api::{Home, Ty};

#[derive(Clone)]
pub struct TypeEntry {
    pub ty: Ty,
    /// `None` if not even the harness can name it. Such a value can be made, but not used.
    pub spelling: Option<syntax::Type>,
    /// A name for a variable of this type.
    pub noun: String,
    pub home: Home,
    pub shape: Shape,
    /// The slots that can be passed for it.
    pub sources: Vec<Source>,
    pub is_copy: bool,
    /// It may hold a borrow.
    pub borrows: bool,
    /// Its literal borrows a temporary, and so does not outlive the statement.
    pub is_temporary: bool,
    /// `assert_eq!` takes it.
    pub is_comparable: bool,
    /// `==` takes a string literal on its right.
    pub equals_text: bool,
    /// Defined outside std: calls are at least as good a way to get one as a literal.
    pub is_custom: bool,
    /// It is, or holds, a struct that we write to stand in for a trait.
    pub is_stub: bool,

    // The rest is worked out by `Catalog::settle`.
    /// The size of its smallest literal that uses no slot.
    pub literal_cost: u32,
    /// The size of the least code that passes one.
    pub cost: u32,
    /// The size of the least code that leaves one in a slot.
    pub slot_cost: u32,
    /// It is one of the crate's own, and a function makes it from other things.
    pub has_constructor: bool,
    pub producers: Vec<OpId>,
    /// The operations that take a slot of this type, and as which argument.
    pub consumers: Vec<(OpId, usize)>,
}

/// How a literal of a type is made up.
#[derive(Clone)]
pub enum Shape {
    Opaque,
    /// `restricted` if the user gave the range.
    Int {
        name: &'static str,
        min: i128,
        max: i128,
        restricted: bool,
    },
    Bool,
    Char,
    Float {
        single: bool,
    },
    Text,
    Bytes,
    List {
        item: TypeId,
        kind: ListKind,
    },
    Forms(Vec<Form>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum ListKind {
    Vec,
    Slice,
    Array(usize),
}

/// One way to write a value from its fields, such as a variant.
#[derive(Clone)]
pub struct Form {
    /// A variant's name, in snake case.
    pub name: String,
    /// A template over its fields.
    pub literal: Expr,
    /// What people write when its one field is an empty text.
    pub empty: Option<Expr>,
    pub fields: Vec<TypeId>,
    pub typing: Typing,
    pub can_build: bool,
    /// Its fields must be literals all the way down.
    pub is_sealed: bool,
    /// It only puts a `&` before its one field.
    pub is_borrow: bool,
    /// It holds entries by keys, and is mostly nested.
    pub is_document: bool,
    pub reader: Option<Reader>,
    /// Matches it, given patterns for its fields.
    pub pattern: Option<Expr>,
}

/// What a literal tells the compiler about the types of its fields.
#[derive(Clone, Copy, PartialEq)]
pub enum Typing {
    /// They follow from its own type.
    Follows,
    /// They are always the same.
    Fixed,
    /// They go to a type parameter, and so are not coerced.
    Generic,
}

/// How the harness takes a value apart. In each template, argument 0 is the value.
#[derive(Clone)]
pub enum Reader {
    /// By the form's own pattern.
    Pattern,
    Fields {
        /// Whether the value has this form.
        guard: Option<Box<Expr>>,
        fields: Vec<Expr>,
    },
}

#[derive(Clone)]
pub struct Source {
    pub ty: TypeId,
    pub pass: Pass,
    /// The slot is itself a `&mut`, which is borrowed again.
    pub through: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pass {
    /// A move, or a copy.
    Value,
    Shared,
    Mutable,
}

impl TypeEntry {
    /// An entry about which nothing is known yet.
    pub fn opaque(ty: Ty) -> Self {
        Self {
            ty,
            spelling: None,
            noun: String::new(),
            home: Home::Public,
            shape: Shape::Opaque,
            sources: Vec::new(),
            is_copy: false,
            borrows: false,
            is_temporary: false,
            is_comparable: false,
            equals_text: false,
            is_custom: false,
            is_stub: false,
            literal_cost: 0,
            cost: 0,
            slot_cost: 0,
            has_constructor: false,
            producers: Vec::new(),
            consumers: Vec::new(),
        }
    }

    pub fn forms(&self) -> &[Form] {
        match &self.shape {
            Shape::Forms(forms) => forms,
            _ => &[],
        }
    }

    /// Which of two variants stands for a failure: `Err`, or the one without a value, as `None` is.
    pub fn failure_form(&self) -> Option<usize> {
        let [first, second] = self.forms() else {
            return None;
        };
        first.pattern.as_ref()?;
        match (first.fields.len(), second.fields.len()) {
            _ if self.ty.std_name() == "Result" => Some(1),
            (0, 1) => Some(0),
            (1, 0) => Some(1),
            _ => None,
        }
    }

    pub fn source(&self, slot: TypeId) -> Option<&Source> {
        self.sources.iter().find(|source| source.ty == slot)
    }

    /// Whether its values can be passed on.
    pub fn is_usable(&self) -> bool {
        self.spelling.is_some()
    }

    pub fn is_failing_writer(&self) -> bool {
        self.ty.name() == FAILING_WRITER
    }

    pub fn is_unit(&self) -> bool {
        self.ty == Ty::unit()
    }

    pub fn is_reference(&self) -> bool {
        self.ty.pointee().is_some()
    }
}

impl Form {
    pub fn new(literal: Expr, fields: impl Into<Vec<TypeId>>) -> Self {
        Self {
            name: String::new(),
            literal,
            empty: None,
            fields: fields.into(),
            typing: Typing::Follows,
            can_build: true,
            is_sealed: false,
            is_borrow: false,
            is_document: false,
            reader: None,
            pattern: None,
        }
    }

    /// Lets the harness read any value of the type back as this form.
    pub fn read_by(self, fields: impl Into<Vec<Expr>>) -> Self {
        self.read_if(None, fields)
    }

    pub fn read_if(self, guard: Option<Expr>, fields: impl Into<Vec<Expr>>) -> Self {
        let guard = guard.map(Box::new);
        let fields = fields.into();
        Self {
            reader: Some(Reader::Fields { guard, fields }),
            ..self
        }
    }

    /// Makes it its own pattern, as a variant is.
    pub fn matched(self, name: &str) -> Self {
        Self {
            name: heck::ToSnakeCase::to_snake_case(name),
            reader: Some(Reader::Pattern),
            pattern: Some(self.literal.without_hints()),
            ..self
        }
    }

    pub fn typed(self, typing: Typing) -> Self {
        Self { typing, ..self }
    }
}
