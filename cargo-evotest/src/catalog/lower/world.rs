//! Enters the scratch folder in the catalog, and for a binary the run of its `main`.

use super::calls::Call;
use super::library::it;
use super::{Lowering, helpers, scratch};
use crate::api::builtin::HELPERS;
use crate::api::ty::Ty;
use crate::api::{FunctionId, Home, Input};
use crate::catalog::usage::Usage;
use crate::catalog::world::Binary;
use crate::catalog::{
    Form, Kind, ListKind, OpId, Pass, Shape, Source, Type, TypeId, Typing, View, World,
};
use crate::selection::Part;
use crate::syntax::{self, Expr, Item, Path, RustVersion, Segment};

const NO_SCRATCH: &str =
    "it is `main`, which is run only in the sandbox of Linux; run there, without `--no-sandbox`";
const TOO_OLD: &str = "it is `main`, and its tests need a `rust-version` of 1.51 or more";

fn own(name: &str) -> Ty {
    Ty::named(&format!("{HELPERS}{name}"))
}

fn listing() -> Ty {
    Ty::new(crate::api::ty::Head::Tuple, [Ty::text(), Ty::text()]).vec()
}

impl Lowering<'_> {
    /// It comes last, so that its types bring no operations for the search to use.
    pub fn add_world(&mut self) {
        let is_main =
            |&id: &FunctionId| self.api[id].is_main() && self.choices[id].part == Part::Target;
        let main = self.api.function_ids().find(is_main);
        let is_too_old = self.package.rust_version < RustVersion::INCLUDE_IGNORED;
        if is_too_old || !self.package.has_scratch {
            let obstacle = if is_too_old { TOO_OLD } else { NO_SCRATCH };
            self.obstacles
                .extend(main.map(|it| (it, obstacle.to_owned())));
            return;
        }
        self.catalog.helpers.extend(scratch::helpers(
            self.package.program,
            self.package.is_compared,
        ));
        let name = self.text_type("Name");
        let scratch = self.scratch_type(name);
        let enter = helpers::path(scratch::ISOLATED).call([it()]);
        let files = helpers::path(scratch::FILES_IN).call([Expr::text(".")]);
        let variable = Path::from(Item::imported("std::env"))
            .member("var")
            .call([it()]);
        self.catalog.world = Some(World {
            scratch,
            name,
            enter: self.world_op(Kind::Enter, enter, &[("scratch", scratch)], Ty::unit()),
            files: self.world_op(Kind::Plumbing, files, &[], listing()),
            variable: self.world_op(
                Kind::Plumbing,
                variable.dot("unwrap"),
                &[("name", name)],
                Ty::string(),
            ),
            binary: main
                .zip(self.package.program)
                .map(|(main, name)| self.binary(main, name, scratch)),
        });
    }

    fn add_type(&mut self, name: &str, entry: impl FnOnce(Type, TypeId) -> Type) -> TypeId {
        let id = TypeId(self.catalog.types.len() as u32);
        let plain = Type {
            spelling: Some(syntax::Type::Named(
                Item::Helper(name.to_owned()),
                Vec::new(),
            )),
            noun: name.to_lowercase(),
            ..Type::opaque(own(name))
        };
        self.ids.insert(own(name), id);
        self.catalog.types.push(entry(plain, id));
        id
    }

    /// A `&str` that the search can tell from others.
    fn text_type(&mut self, name: &str) -> TypeId {
        let spelling = self.spell(&Ty::text());
        self.add_type(name, |plain, _| Type {
            spelling,
            shape: Shape::Text,
            is_copy: true,
            ..plain
        })
    }

    fn scratch_type(&mut self, name: TypeId) -> TypeId {
        let text = self.intern(&Ty::text());
        self.add_type(scratch::SCRATCH, |plain, id| {
            let with = |method: &str, fields: &[TypeId]| {
                let literal = it().method(method, Expr::arguments(1..fields.len() + 1));
                Form {
                    is_sealed: true,
                    ..Form::new(literal, [&[id], fields].concat()).typed(Typing::Fixed)
                }
            };
            let empty = helpers::path(scratch::SCRATCH).member("new").call([]);
            let forms = vec![
                Form::new(empty, []),
                with("file", &[name, text]),
                with("var", &[name, text]),
                with("stdin", &[text]),
            ];
            Type {
                shape: Shape::Forms(forms),
                ..plain
            }
        })
    }

    fn world_op(
        &mut self,
        kind: Kind,
        template: Expr,
        inputs: &[(&str, TypeId)],
        output: Ty,
    ) -> OpId {
        let input = |&(name, ty): &(&str, TypeId)| Input::plain(name, self.catalog[ty].ty.clone());
        let call = Call {
            name: "world".to_owned(),
            inputs: inputs.iter().map(input).collect(),
            view: matches!(kind, Kind::Plumbing | Kind::Place).then_some(View::Part),
            kind,
            template,
            output,
        };
        let mut op = self
            .op(call, &Home::Public)
            .expect("all its types are public");
        for param in &mut op.params {
            param.is_exact = false;
        }
        self.catalog.ops.push(op);
        OpId(self.catalog.ops.len() as u32 - 1)
    }

    fn binary(&mut self, main: FunctionId, name: &str, scratch: TypeId) -> Binary {
        let word = self.text_type("Word");
        let spelling = self.spell(&Ty::text().slice().shared());
        let arguments = self.add_type("Arguments", |plain, _| Type {
            spelling,
            shape: Shape::List {
                item: word,
                kind: ListKind::Slice,
            },
            is_temporary: true,
            ..plain
        });
        let output = self.add_type(scratch::OUTPUT, |plain, _| Type {
            noun: "output".to_owned(),
            ..plain
        });
        let reference = own(scratch::OUTPUT).shared();
        let spelling = self.spell(&reference);
        let borrowed = self.add_type("&", |plain, _| Type {
            spelling,
            sources: vec![Source {
                ty: output,
                pass: Pass::Shared,
                through: false,
            }],
            ..plain
        });
        self.catalog.types[borrowed.0 as usize].ty = reference.clone();
        self.ids.insert(reference, borrowed);

        let call = helpers::path(scratch::RUN_PROGRAM).call(Expr::arguments(0..2));
        let inputs = [("args", arguments), ("scratch", scratch)];
        let run = self.world_op(Kind::Call, call, &inputs, own(scratch::OUTPUT));
        let op = &mut self.catalog.ops[run.0 as usize];
        op.name = "main".to_owned();
        op.function = Some(main);
        op.is_target = true;

        let mut collect = Segment::from("collect");
        let list = syntax::Type::Named(Item::plain("Vec"), vec![syntax::Type::Inferred]);
        collect.arguments.push(list);
        let mut look =
            |kind, template, ty| self.world_op(kind, template, &[("output", borrowed)], ty);
        let stdout = it().field("stdout");
        Binary {
            name: name.to_owned(),
            run,
            arguments,
            word,
            code: look(Kind::Plumbing, it().field("code"), Ty::named("i32")),
            stdout: look(Kind::Plumbing, stdout.clone(), Ty::text()),
            stdout_length: look(
                Kind::Plumbing,
                stdout.clone().dot("len"),
                Ty::named("usize"),
            ),
            stdout_lines: look(
                Kind::Plumbing,
                stdout.dot("lines").method(collect, []),
                Ty::text().vec(),
            ),
            error: look(Kind::Plumbing, it().field("error"), Ty::text()),
            files: look(Kind::Place, it().field("files"), listing().shared()),
            usage: Usage::default(),
        }
    }
}
