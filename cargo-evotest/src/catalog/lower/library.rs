//! The literals of std's types, and of closures.

use super::Lowering;
use crate::api::builtin::{FAILING_READER, FAILING_WRITER};
use crate::api::ty::{Head, Ty};
use crate::catalog::code::{Code, code};
use crate::catalog::{Form, TypeId};

const ERROR_KINDS: [&str; 6] = [
    "Other",
    "NotFound",
    "InvalidInput",
    "InvalidData",
    "UnexpectedEof",
    "WriteZero",
];

fn within(name: &str, low: i128, high: i128) -> Ty {
    Ty::new(Head::Within(low, high), [Ty::named(name)])
}

impl Lowering<'_> {
    fn form(&mut self, code: Code, fields: &[Ty]) -> Form {
        Form::new(
            code,
            fields
                .iter()
                .map(|field| self.intern(field))
                .collect::<Vec<TypeId>>(),
        )
    }

    /// A variant of one of std's enums. `exact` is its turbofish.
    fn variant(&mut self, path: &str, name: &str, exact: &str, field: Option<&Ty>) -> Form {
        let body = if field.is_some() { "($0)" } else { "" };
        let form = self.form(
            code!("{path}{name}⟨{exact}⟩{body}"),
            &Vec::from_iter(field.cloned()),
        );
        form.matched_by(name, code!("{path}{name}{body}"))
    }

    pub fn library_forms(&mut self, ty: &Ty) -> Option<Vec<Form>> {
        if matches!(ty.head, Head::Closure | Head::FnPointer) {
            return self.closure_forms(ty);
        }
        let path = self.item(ty.name())?;
        let turbofish = self.qualifier(ty)?.0[path.0.len()..].to_owned();
        let (first, of_enum) = (ty.args.first(), format!("{path}::"));
        let only = |form: Form| Some(vec![form]);
        let (text, duration) = (Ty::text(), Ty::named("std::time::Duration"));
        match ty.std_name() {
            "Option" => Some(vec![self.variant("", "None", &turbofish, None), self.variant("", "Some", "", first)]),
            "Result" => Some(vec![
                self.variant("", "Ok", &turbofish, first),
                self.variant("", "Err", &turbofish, ty.args.get(1)),
            ]),
            "Bound" => Some(vec![
                self.variant(&of_enum, "Unbounded", &turbofish, None),
                self.variant(&of_enum, "Included", "", first),
                self.variant(&of_enum, "Excluded", "", first),
            ]),
            "Ordering" if ty.name().contains("cmp") => {
                Some(["Less", "Equal", "Greater"].map(|it| self.variant(&of_enum, it, "", None)).into())
            }
            "Ordering" => only(self.variant(&of_enum, "SeqCst", "", None)),
            "Poll" => Some(vec![
                self.variant(&of_enum, "Pending", &turbofish, None),
                self.variant(&of_enum, "Ready", "", first),
            ]),
            "SeekFrom" => Some(
                [("Start", "u64"), ("Current", "i64"), ("End", "i64")]
                    .map(|(name, offset)| self.variant(&of_enum, name, "", Some(&Ty::named(offset))))
                    .into(),
            ),
            "Pin" if first?.pointee().is_some() => only(self.form(code!("{path}::new($0)"), &ty.args)),
            "Context" => only(self.form(code!("{path}::from_waker(«std::task::Waker»::noop())"), &[])),
            "Ready" => only(self.form(code!("«std::future::ready»($0)"), &ty.args)),
            "Arguments" => only(self.form(code!("format_args!(\"text\")"), &[])),
            "ErrorKind" => Some(ERROR_KINDS.map(|kind| self.variant(&of_enum, kind, "", None)).into()),
            "Error" if ty.name() == "std::io::Error" => {
                only(self.form(code!("{path}::from($0)"), &[Ty::named("std::io::ErrorKind")]))
            }
            "Error" if ty.name() == "std::fmt::Error" => only(self.variant("", &path.0, "", None)),
            "PhantomData" => only(self.variant("", &path.0, &turbofish, None)),
            "ParseIntError" => only(self.form(code!("\"x\".parse::<u8>().unwrap_err()"), &[])),
            "ParseFloatError" => only(self.form(code!("\"x\".parse::<f64>().unwrap_err()"), &[])),
            "String" => only(self.form(code!("String::from($0)"), &[text]).read_by(&["v.as_str()"])),
            "PathBuf" | "OsString" => {
                only(self.form(code!("{path}::from($0)"), &[text]).read_by(&["text_of(v.to_str())"]))
            }
            "Vec" => only(self.form(code!("⟦a0¦@0⟧.to_vec()"), &[Ty::bytes()]).read_by(&["v.as_slice()"])),
            "Cow" if !first?.is_sized() => {
                let borrowed = first?.clone().shared();
                let owned = self.form(code!("{path}::Owned(@0.to_owned())"), std::slice::from_ref(&borrowed));
                Some(vec![self.form(code!("{path}::Borrowed($0)"), &[borrowed]).read_by(&["&**v"]), owned])
            }
            "Cow" => only(self.form(code!("{path}{turbofish}::Owned($0)"), &ty.args).read_by(&["**v"])),
            "Box" | "Rc" | "Arc" if first?.head == Head::Dyn => {
                let implementors = self.object_implementors(first?);
                Some(implementors.into_iter().map(|it| self.form(code!("{path}::new($0)"), &[it])).collect())
            }
            "Box" | "Rc" | "Arc" if !first?.is_sized() => {
                only(self.form(code!("{path}⟨{turbofish}⟩::from($0)"), &[first?.clone().shared()]).read_by(&["&**v"]))
            }
            "Box" | "Rc" | "Arc" => only(self.form(code!("{path}::new($0)"), &ty.args[..1]).read_by(&["**v"])),
            "Cell" | "RefCell" | "Mutex" | "RwLock" | "Cursor" => only(self.form(code!("{path}::new($0)"), &ty.args)),
            "Wrapping" | "Reverse" => only(self.variant("", &path.0, "", first)),
            name @ ("VecDeque" | "LinkedList" | "BinaryHeap" | "BTreeSet" | "HashSet" | "BTreeMap" | "HashMap") => {
                let is_map = name.ends_with("Map");
                let item = if is_map { Ty::new(Head::Tuple, ty.args.get(..2)?) } else { first?.clone() };
                let form = self
                    .form(code!("‹std::iter::FromIterator›{path}⟨{turbofish}⟩::from_iter($0)"), &[item.clone().vec()]);
                let items = if is_map { "v.iter().map(|(k, v)| (k.clone(), v.clone()))" } else { "v.iter().cloned()" };
                // Sorted, since a hash table's order differs from run to run.
                let (sort, needs) = if name.starts_with("Hash") {
                    ("items.sort();", "std::cmp::Ord")
                } else {
                    ("", "std::marker::Sized")
                };
                let reader = format!("{{ let mut items: Vec<_> = {items}.collect(); {sort} items }}");
                let readable = name != "BinaryHeap"
                    && self.api.implements(&item, needs)
                    && self.api.implements(&item, "std::clone::Clone");
                only(if readable { form.read_by(&[&reader]) } else { form })
            }
            "Range" => {
                only(self.form(code!("$0..$1"), &[first?.clone(), first?.clone()]).read_by(&["v.start", "v.end"]))
            }
            "RangeInclusive" => only(
                self.form(code!("$0..=$1"), &[first?.clone(), first?.clone()]).read_by(&["*v.start()", "*v.end()"]),
            ),
            "RangeFrom" => only(self.form(code!("$0.."), &ty.args)),
            "RangeTo" => only(self.form(code!("..$0"), &ty.args)),
            "RangeToInclusive" => only(self.form(code!("..=$0"), &ty.args)),
            "RangeFull" => only(self.form(code!(".."), &[])),
            "NonZero" => {
                let positive = within(first?.name(), 1, i128::MAX);
                only(self.form(code!("{path}⟨{turbofish}⟩::new($0).unwrap()"), &[positive]).read_by(&["v.get()"]))
            }
            "Duration" => {
                let whole = self.form(code!("{path}::from_secs($0)"), &[Ty::named("u64")]);
                let mut whole = whole.read_by(&["v.as_secs()"]);
                whole.reader.iter_mut().for_each(|reader| reader.pattern = code!("_ if v.subsec_nanos() == 0"));
                let exact = self.form(code!("{path}::new($0, $1)"), &[Ty::named("u64"), within("u32", 0, 999_999_999)]);
                Some(vec![whole, exact.read_by(&["v.as_secs()", "v.subsec_nanos()"])])
            }
            "SystemTime" => Some(Vec::from(["+", "-"].map(|sign| {
                let mut form = self.form(code!("«std::time::UNIX_EPOCH» {sign} $0"), std::slice::from_ref(&duration));
                let pattern = code!("_ if *v {} «std::time::UNIX_EPOCH»", if sign == "+" { ">=" } else { "<" });
                form = form
                    .read_by(&["v.duration_since(std::time::UNIX_EPOCH).unwrap_or_else(|before| before.duration())"]);
                form.reader.iter_mut().for_each(|reader| reader.pattern = pattern.clone());
                form
            }))),
            "Ipv4Addr" => {
                let octets = ["v.octets()[0]", "v.octets()[1]", "v.octets()[2]", "v.octets()[3]"];
                only(self.form(code!("{path}::new($0, $1, $2, $3)"), &vec![Ty::named("u8"); 4]).read_by(&octets))
            }
            "Ipv6Addr" => {
                only(self.form(code!("{path}::from_bits($0)"), &[Ty::named("u128")]).read_by(&["v.to_bits()"]))
            }
            "IpAddr" => Some(
                [("V4", "std::net::Ipv4Addr"), ("V6", "std::net::Ipv6Addr")]
                    .map(|(name, address)| self.variant(&of_enum, name, "", Some(&Ty::named(address))))
                    .into(),
            ),
            "SocketAddr" => only(
                self.form(code!("{path}::new($0, $1)"), &[Ty::named("std::net::IpAddr"), Ty::named("u16")])
                    .read_by(&["v.ip()", "v.port()"]),
            ),
            "DefaultHasher" | "RandomState" => only(self.form(code!("{path}::new()"), &[])),
            "IntoIter" if ty.name().contains("::vec::") => {
                only(self.form(code!("@0.into_iter()"), &[first?.clone().vec()]))
            }
            "Iter" if ty.name().contains("::slice::") => {
                only(self.form(code!("⟦a0¦@0⟧.iter()"), &[first?.clone().slice().shared()]))
            }
            "Chars" => only(self.form(code!("⟦a0¦@0⟧.chars()"), &[text])),
            _ if ty.name() == FAILING_READER => only(self.form(path, &[])),
            _ if ty.name() == FAILING_WRITER => {
                only(self.form(code!("{path} {{ room: $0 }}"), &[within("usize", 0, 64)]))
            }
            _ => None,
        }
    }

    fn closure_forms(&mut self, ty: &Ty) -> Option<Vec<Form>> {
        let (inputs, output) = (&ty.args[0].args, &ty.args[1]);
        let ignoring = format!("|{}|", vec!["_"; inputs.len()].join(", "));
        let mut bodies: Vec<(String, Option<Ty>)> = Vec::new();
        match &inputs[..] {
            [only] if only == output => bodies.push(("|x| x".to_owned(), None)),
            [only]
                if output.name() == "bool"
                    && only.peeled().is_scalar()
                    && !only.peeled().is_float() =>
            {
                let stars = "*".repeat(only.depth() - 1);
                let operators = ["==", "<"]
                    .into_iter()
                    .filter(|_| only.peeled().name() != "bool");
                bodies.extend(operators.map(|operator| {
                    (
                        format!("|x| {stars}x {operator} $0"),
                        Some(only.peeled().clone()),
                    )
                }));
            }
            [a, b]
                if a == b
                    && a.head == Head::Ref
                    && output.std_name() == "Ordering"
                    && self.api.implements(a, "std::cmp::Ord") =>
            {
                bodies.push(("|a, b| a.cmp(b)".to_owned(), None));
            }
            _ => {}
        }
        if *output == Ty::unit() {
            bodies.push((format!("{ignoring} {{}}"), None));
        } else if ty.head == Head::Closure && self.api.implements(output, "std::clone::Clone") {
            bodies.push((format!("{ignoring} ⟦a0.clone()¦$0⟧"), Some(output.clone())));
        } else if output.name() == "bool" {
            bodies.extend(["true", "false"].map(|answer| (format!("{ignoring} {answer}"), None)));
        } else if self.api.implements(output, "std::default::Default") {
            bodies.push((
                format!("{ignoring} {}::default()", self.qualifier(output)?),
                None,
            ));
        } else if output.std_name() == "Result" {
            let types = self.qualifier(output)?.0.split_off("Result".len());
            let variants = ["Ok", "Err"].into_iter().zip(&output.args);
            let made = variants
                .filter(|(_, payload)| self.api.implements(payload, "std::default::Default"));
            bodies.extend(made.map(|(variant, _)| {
                (
                    format!("{ignoring} {variant}{types}(Default::default())"),
                    None,
                )
            }));
        }
        let object = self.closure_object(ty)?;
        // A function pointer can capture nothing.
        bodies.retain(|(_, field)| ty.head == Head::Closure || field.is_none());
        let forms = bodies.into_iter().map(|(body, field)| {
            let code = match ty.head {
                Head::Closure => code!(
                    "⟦{{ let f: Box<{object}> = Box::new(move ¦⟧{body}⟦); &**(*m).fixture(f) }}¦⟧"
                ),
                _ => Code(body),
            };
            Form {
                is_sealed: true,
                ..self.form(code, &Vec::from_iter(field))
            }
        });
        Some(forms.collect())
    }
}
