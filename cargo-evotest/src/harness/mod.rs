//! Writes the harness: a function for each operation, and a decoder and an observer for each type.
//!
//! It is compiled into the probed crate, as a child of each module whose private items it uses.
//! Each part has a line of its own, so that a compile error costs only that part.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use crate::api::{Home, Module};
use crate::cargo::diagnostic::Complaint;
use crate::catalog::code::{Code, Dialect, HELPER_PREFIX, Piece, Role};
use crate::catalog::{Catalog, Kind, ListKind, OpId, Pass, Shape, TypeId, UNREACHABLE};
use crate::files::write_file;
use crate::mirror::Addition;
use crate::mirror::build::GeneratedCode;
use crate::syntax::identifier;

const PREAMBLE: &str = "extern crate std; use self::std::prelude::v1::*; use self::std::{format, vec, unreachable}; \
    extern crate __evotest_runtime as rt; use self::rt::protocol::Observed; use self::rt::worker::machine::*;";

#[derive(Clone, Debug)]
enum Part {
    Frame,
    Op(OpId),
    Type(TypeId),
    Form(TypeId, usize),
    Reader(TypeId, usize),
    Source(TypeId, TypeId),
    Helper(String),
}

pub struct Harness<'a> {
    pub catalog: &'a mut Catalog,
    pub modules: &'a BTreeMap<Vec<String>, Module>,
    pub folder: PathBuf,
    /// The part on each line of each file that was written last.
    parts: BTreeMap<PathBuf, Vec<Part>>,
}

struct Emitter<'a> {
    catalog: &'a Catalog,
    lines: BTreeMap<Vec<String>, Vec<(Part, String)>>,
    decoders: BTreeSet<TypeId>,
    observers: BTreeSet<TypeId>,
    helpers: BTreeSet<String>,
}

fn module_of(home: &Home) -> &[String] {
    if let Home::Module(path) = home {
        path
    } else {
        &[]
    }
}

fn path_in(home: &Home, name: &str) -> String {
    let modules: String = module_of(home)
        .iter()
        .map(|module| identifier(module) + "::")
        .collect();
    format!("crate::{modules}__evotest::{name}")
}

impl<'a> Harness<'a> {
    pub fn new(
        catalog: &'a mut Catalog,
        modules: &'a BTreeMap<Vec<String>, Module>,
        folder: PathBuf,
    ) -> Self {
        Self {
            catalog,
            modules,
            folder,
            parts: BTreeMap::new(),
        }
    }
}

impl GeneratedCode for Harness<'_> {
    fn install(&mut self) -> Result<Vec<Addition>> {
        self.catalog.settle();
        let catalog = &*self.catalog;
        let lines = BTreeMap::from([(Vec::new(), Vec::new())]);
        let mut emitter = Emitter {
            catalog,
            lines,
            decoders: BTreeSet::new(),
            observers: BTreeSet::new(),
            helpers: BTreeSet::new(),
        };
        catalog
            .op_ids()
            .filter(|&op| catalog[op].is_usable())
            .for_each(|op| emitter.op(op));

        let (count, mut additions) = (emitter.lines.len(), Vec::new());
        for (number, (module, mut lines)) in emitter.lines.into_iter().enumerate() {
            let ops = lines.iter().filter_map(|(part, _)| {
                if let Part::Op(OpId(op)) = part {
                    Some(format!("({op}, op{op}),"))
                } else {
                    None
                }
            });
            // A module may be private to its parent, so the root reaches each by a symbol.
            let mut frame = format!(
                "{PREAMBLE} #[unsafe(export_name = \"evotest_{number}\")] fn register(table: &mut rt::worker::Table) {{ \
                 static OPS: &[(usize, Operation)] = &[{}]; table.extend_from_slice(OPS); }}",
                ops.collect::<String>()
            );
            if module.is_empty() {
                let each = |format: fn(usize) -> String| (0..count).map(format).collect::<String>();
                let declared = each(|n| format!("fn evotest_{n}(table: &mut rt::worker::Table);"));
                let called = each(|n| format!("evotest_{n}(table);"));
                frame += &format!(
                    " unsafe extern \"Rust\" {{ {declared} }} fn all(table: &mut rt::worker::Table) {{ unsafe {{ {called} }} }} rt::worker_main!(all);"
                );
            }
            lines.push((Part::Frame, frame));
            let file = self.folder.join(format!("harness_{number}.rs"));
            write_file(
                &file,
                lines
                    .iter()
                    .map(|(_, line)| line.replace('\n', " ") + "\n")
                    .collect::<String>(),
            )?;
            let code = format!("pub(crate) mod __evotest {{ include!({file:?}); }}");
            additions.extend(self.modules.get(&module).map(|at| Addition {
                file: at.file.clone(),
                offset: at.closing.map(|(_, offset)| offset),
                code,
            }));
            self.parts
                .insert(file, lines.into_iter().map(|(part, _)| part).collect());
        }
        Ok(additions)
    }

    fn withdraw(&mut self, error: &Complaint) -> bool {
        let part = error
            .places
            .iter()
            .find_map(|(file, line)| self.parts.get(file)?.get(*line as usize - 1));
        let Catalog {
            types,
            ops,
            helpers,
        } = &mut *self.catalog;
        match part.cloned().unwrap_or(Part::Frame) {
            Part::Frame => return false,
            Part::Op(op) => ops[op.0 as usize].withdrawn = Some(error.message.clone()),
            Part::Type(ty) => types[ty.0 as usize].code = None,
            Part::Source(ty, source) => types[ty.0 as usize]
                .sources
                .retain(|other| other.ty != source),
            Part::Helper(name) => helpers
                .get_mut(&name)
                .into_iter()
                .for_each(|helper| helper.withdrawn = true),
            part @ (Part::Form(ty, index) | Part::Reader(ty, index)) => {
                match (&mut types[ty.0 as usize].shape, part) {
                    (Shape::Forms(forms), Part::Form(..)) => forms[index].can_build = false,
                    (Shape::Forms(forms), _) => forms[index].reader = None,
                    (shape, _) => *shape = Shape::Opaque,
                }
            }
        }
        true
    }
}

impl Emitter<'_> {
    fn add(&mut self, home: &Home, lines: impl IntoIterator<Item = (Part, String)>) {
        self.lines
            .entry(module_of(home).to_vec())
            .or_default()
            .extend(lines);
    }

    /// Gives the imports that the code needs, and the code. Its arguments are `a0`, `a1` and so on.
    fn expand(&mut self, code: &Code, types: &[TypeId]) -> (String, String) {
        let (mut imports, mut text) = (String::new(), String::new());
        for piece in code.pieces(Dialect::Harness) {
            match piece {
                Piece::Text(part) => text += part,
                Piece::Argument(n, role)
                    if role == Role::Value || !self.catalog[types[n]].label.starts_with('&') =>
                {
                    text += &format!("a{n}")
                }
                Piece::Argument(n, _) => text += &format!("(*a{n})"),
                Piece::Path(path) => {
                    text += &path
                        .strip_prefix(HELPER_PREFIX)
                        .map_or(path.to_owned(), |name| self.helper(name))
                }
                Piece::Trait(path) => {
                    imports += &format!(
                        "use {}{path} as _; ",
                        if path.starts_with("std::") {
                            "self::"
                        } else {
                            ""
                        }
                    )
                }
            }
        }
        (imports, text)
    }

    fn helper(&mut self, name: &str) -> String {
        let helper = &self.catalog.helpers[name];
        if !helper.withdrawn && self.helpers.insert(name.to_owned()) {
            let (_, text) = self.expand(&helper.code, &[]);
            self.add(&helper.home, [(Part::Helper(name.to_owned()), text)]);
        }
        path_in(&helper.home, name)
    }

    fn name(&mut self, ty: TypeId) -> Option<String> {
        Some(self.expand(self.catalog[ty].code.as_ref()?, &[]).1)
    }

    /// Statements that decode a value of each type, and then `code`.
    fn apply(&mut self, code: &Code, types: &[TypeId]) -> (String, String) {
        let (mut before, text) = self.expand(code, types);
        for (n, &ty) in types.iter().enumerate() {
            before += &format!("let mut a{n} = {}; ", self.decode(ty));
        }
        (before, text)
    }

    fn op(&mut self, id: OpId) {
        let op = &self.catalog[id];
        let (arguments, call) = self.apply(
            &op.code,
            &op.params
                .iter()
                .map(|param| param.ty)
                .collect::<Vec<TypeId>>(),
        );
        let leak = if op.wants_static {
            "m.leak_literals();"
        } else {
            ""
        };
        let borrow = if op.kind == Kind::Place { "&" } else { "" };
        let (ty, observer) = (
            self.name(op.result).unwrap_or_else(|| "_".to_owned()),
            self.observer(op.result),
        );
        let line = format!(
            "unsafe fn op{}(m: &mut Machine) {{ {leak} let m: *mut Machine = m; {arguments} (*m).call(); \
             let result: {ty} = {borrow}{call}; (*m).finish(result, {}, {observer}) }}",
            id.0, op.result.0
        );
        self.add(&op.home, [(Part::Op(id), line)]);
    }

    /// An expression that decodes a value. The `&'static ()` makes every elided lifetime static.
    fn decode(&mut self, id: TypeId) -> String {
        let (catalog, ty) = (self.catalog, &self.catalog[id]);
        if self.decoders.insert(id) {
            let name = self.name(id).unwrap_or_default();
            let head = format!(
                "pub(crate) unsafe fn d{}(m: *mut Machine, _: &'static ()) -> {name} {{ match (*m).form() {{",
                id.0
            );
            let mut lines = vec![(Part::Type(id), head + " None => match (*m).slot() {")];
            for source in ty
                .sources
                .iter()
                .filter(|source| catalog[source.ty].slot_cost < UNREACHABLE)
            {
                let (slot, deref) = (
                    self.name(source.ty).unwrap_or_default(),
                    if source.through { "**" } else { "*" },
                );
                let value = match source.pass {
                    Pass::Value if catalog[source.ty].is_copy => {
                        format!("*(*m).place::<{slot}>(slot)")
                    }
                    Pass::Value => format!("(*m).take::<{slot}>(slot)"),
                    Pass::Shared => format!("&{deref}(*m).place::<{slot}>(slot)"),
                    Pass::Mutable => format!("&mut {deref}(*m).place::<{slot}>(slot)"),
                };
                lines.push((
                    Part::Source(id, source.ty),
                    format!("(slot, {}) => {value},", source.ty.0),
                ));
            }
            lines.push((Part::Type(id), "_ => unreachable!() },".to_owned()));
            lines.extend(
                self.literals(id)
                    .into_iter()
                    .map(|(n, code)| (Part::Form(id, n), format!("Some({n}) => {{ {code} }}"))),
            );
            lines.push((Part::Type(id), "_ => unreachable!() } }".to_owned()));
            self.add(&ty.home, lines);
        }
        path_in(&ty.home, &format!("d{}(m, &())", id.0))
    }

    fn literals(&mut self, id: TypeId) -> Vec<(usize, String)> {
        let (catalog, ty) = (self.catalog, &self.catalog[id]);
        let only = match &ty.shape {
            Shape::Opaque => return Vec::new(),
            Shape::Int { .. } => "(*m).int() as _".to_owned(),
            Shape::Bool => "(*m).int() != 0".to_owned(),
            Shape::Char => "(*m).char()".to_owned(),
            Shape::Float { .. } => "(*m).float() as _".to_owned(),
            Shape::Text => "(*m).text()".to_owned(),
            Shape::Bytes => "(*m).bytes()".to_owned(),
            Shape::List { item, kind } => {
                let next = if catalog[*item].cost < UNREACHABLE {
                    self.decode(*item)
                } else {
                    "unreachable!()".to_owned()
                };
                let items = format!(
                    "let mut items = Vec::new(); for _ in 0..(*m).length() {{ items.push({next}); }}"
                );
                match kind {
                    ListKind::Vec => format!("{items} items"),
                    ListKind::Slice => {
                        format!(
                            "{items} &*(*m).{}(items)",
                            if ty.is_temporary {
                                "temporary"
                            } else {
                                "fixture"
                            }
                        )
                    }
                    ListKind::Array(_) => format!("(*m).length(); std::array::from_fn(|_| {next})"),
                }
            }
            Shape::Forms(forms) => {
                let buildable = forms
                    .iter()
                    .enumerate()
                    .filter(|(_, form)| catalog.form_cost(form, |field| field.cost) < UNREACHABLE);
                return buildable
                    .map(|(n, form)| {
                        (
                            n,
                            <[String; 2]>::from(self.apply(&form.code, &form.fields)).concat(),
                        )
                    })
                    .collect();
            }
        };
        vec![(0, only)]
    }

    /// The path of a function that reads a value without running the user's code.
    fn observer(&mut self, id: TypeId) -> String {
        let ty = &self.catalog[id];
        let unreadable = matches!(ty.shape, Shape::Opaque | Shape::Forms(_))
            && ty.forms().iter().all(|form| form.reader.is_none());
        let Some(name) = self.name(id).filter(|_| !unreadable) else {
            return "opaque".to_owned();
        };
        if self.observers.insert(id) {
            let whole = |reading: &str| vec![(Part::Reader(id, 0), format!("_ => {reading},"))];
            let arms = match &ty.shape {
                Shape::Int { .. } | Shape::Bool | Shape::Char => whole("Observed::Int(*v as i128)"),
                Shape::Float { .. } => whole("Observed::Float(*v as f64)"),
                Shape::Text => whole("observe_text(v.as_bytes())"),
                Shape::Bytes => whole("observe_text(v)"),
                Shape::List { item, .. } => whole(&format!(
                    "observe_list(&mut v.iter().map({}))",
                    self.observer(*item)
                )),
                _ => {
                    let readers = ty
                        .forms()
                        .iter()
                        .enumerate()
                        .filter_map(|(n, form)| Some((n, form, form.reader.as_ref()?)));
                    let arms = readers.map(|(n, form, reader)| {
                        let fields = form
                            .fields
                            .iter()
                            .zip(&reader.fields)
                            .map(|(&field, place)| format!("{}(&{place}),", self.observer(field)));
                        let fields: String = fields.collect();
                        (
                            Part::Reader(id, n),
                            format!(
                                "{} => observe_form({n}, &[{fields}]),",
                                self.expand(&reader.pattern, &[]).1
                            ),
                        )
                    });
                    arms.collect()
                }
            };
            let head = (
                Part::Type(id),
                format!(
                    "pub(crate) fn o{}(v: &({name})) -> Observed {{ match v {{",
                    id.0
                ),
            );
            self.add(
                &ty.home,
                [head]
                    .into_iter()
                    .chain(arms)
                    .chain([(Part::Type(id), "_ => Observed::Opaque } }".to_owned())]),
            );
        }
        path_in(&ty.home, &format!("o{}", id.0))
    }
}
