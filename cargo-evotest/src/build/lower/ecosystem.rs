//! The literals of types from widely used crates: `uuid`, `chrono`, `time`, `bytes`, `serde_json` and `tokio`.
//!
//! A literal that the crate's version lacks does not compile, and is then removed from the harness.

use super::helpers;
use super::library::{it, within};
use super::lowering::Lowering;
use super::templates::{map_items, trait_member};
use crate::model::catalog::{Form, Typing};
use crate::model::syntax::{Expr, Head, Item, Path, Type};
use crate::project::api::{Ty, TyHead};

/// The capacity of a channel, which is enough for all that a short test sends.
const CHANNEL_CAPACITY: usize = 16;

/// The first and the last second of the years 2020 to 2099.
const TIMESTAMPS: (i128, i128) = (1_577_836_800, 4_102_444_799);
/// The longest time span in a literal: about thirty years.
const SPAN_SECONDS: i128 = 1_000_000_000;

/// The fields of a date, each with the getter that reads it. Days end at 28, so that every date is valid.
fn date() -> [(Ty, &'static str); 3] {
    [
        (within("i32", 2020, 2099), "year"),
        (within("u32", 1, 12), "month"),
        (within("u32", 1, 28), "day"),
    ]
}

fn time_of_day() -> [(Ty, &'static str); 3] {
    [
        (within("u32", 0, 23), "hour"),
        (within("u32", 0, 59), "minute"),
        (within("u32", 0, 59), "second"),
    ]
}

/// The call of a getter of chrono's `Datelike` or `Timelike`.
fn chrono_part(getter: &str) -> Expr {
    let is_of_date = date().iter().any(|(_, name)| *name == getter);
    let of_trait = if is_of_date {
        "chrono::Datelike"
    } else {
        "chrono::Timelike"
    };
    Path::from(Item::imported(of_trait))
        .member(getter)
        .call([it()])
}

fn is_zero(number: Expr) -> Option<Expr> {
    Some(number.infix("==", Expr::count(0)))
}

impl Lowering<'_> {
    pub fn ecosystem_forms(&mut self, ty: &Ty) -> Option<Vec<Form>> {
        let (crate_name, _) = ty.name().split_once("::")?;
        if !["uuid", "chrono", "time", "bytes", "serde_json", "tokio"].contains(&crate_name) {
            return None;
        }
        let path = self.qualifier(ty)?.without_arguments();
        let form = match (crate_name, ty.short_name()) {
            ("uuid", "Uuid") => {
                let form = self.made_by(&path, "from_u128", &[Ty::named("u128")]);
                // A larger UUID is probably random, since our literals are small, so it is not read back.
                let is_small = it()
                    .dot("as_u128")
                    .infix("<=", Expr::count(u32::MAX as usize));
                form.read_if(Some(is_small), [it().dot("as_u128")])
            }
            ("bytes", "Bytes") => {
                let form = self.made_by(&path, "copy_from_slice", &[Ty::bytes()]);
                form.read_by([it().sliced().borrowed()])
            }
            ("chrono", _) => self.chrono_form(ty, &path)?,
            ("time", _) => self.time_crate_form(ty, &path)?,
            ("serde_json", "Value") => return Some(self.json_forms(ty, &path)),
            ("tokio", _) if ty.name().contains("::mpsc::") => self.channel_form(ty)?,
            _ => return None,
        };
        Some(vec![form])
    }

    fn chrono_form(&mut self, ty: &Ty, path: &Path) -> Option<Form> {
        let call = |function: &str, count| path.member(function).call(Expr::arguments(0..count));
        let is_whole = is_zero(chrono_part("nanosecond"));
        let (literal, parts, guard) = match ty.short_name() {
            "NaiveDate" => (call("from_ymd_opt", 3), date().to_vec(), None),
            "NaiveTime" => (call("from_hms_opt", 3), time_of_day().to_vec(), is_whole),
            "DateTime" if ty.args.first()?.short_name() == "Utc" => {
                let method = trait_member("chrono::TimeZone", "with_ymd_and_hms");
                let zone = Expr::from(self.qualifier(&ty.args[0])?);
                (
                    zone.method(method, Expr::arguments(0..6)),
                    [date(), time_of_day()].concat(),
                    is_whole,
                )
            }
            "NaiveDateTime" => {
                let fields = ["date::NaiveDate", "time::NaiveTime"]
                    .map(|it| Ty::named(&format!("chrono::naive::{it}")));
                let form = self.made_by(path, "new", &fields);
                return Some(form.read_by([it().dot("date"), it().dot("time")]));
            }
            "TimeDelta" => return Some(self.span_form(path, "num_seconds", "subsec_nanos")),
            _ => return None,
        };
        let (fields, getters): (Vec<Ty>, Vec<&str>) = parts.into_iter().unzip();
        let form = self.form(literal.dot("unwrap"), &fields);
        Some(form.read_if(guard, Vec::from_iter(getters.into_iter().map(chrono_part))))
    }

    /// A span of whole seconds in `chrono` or `time`, which differ only in the names of the two getters.
    fn span_form(&mut self, path: &Path, seconds: &str, nanos: &str) -> Form {
        let field = within("i64", -SPAN_SECONDS, SPAN_SECONDS);
        let form = self.made_by(path, "seconds", &[field]);
        form.read_if(is_zero(it().dot(nanos)), [it().dot(seconds)])
    }

    fn time_crate_form(&mut self, ty: &Ty, path: &Path) -> Option<Form> {
        let checked = |function: &str, count| {
            path.member(function)
                .call(Expr::arguments(0..count))
                .dot("unwrap")
        };
        let is_whole = is_zero(it().dot("nanosecond"));
        Some(match ty.short_name() {
            "Date" => {
                let fields = [
                    within("i32", 2020, 2099),
                    Ty::named("time::month::Month"),
                    within("u8", 1, 28),
                ];
                let getters = ["year", "month", "day"].map(|name| it().dot(name));
                self.form(checked("from_calendar_date", 3), &fields)
                    .read_by(getters)
            }
            "Time" => {
                let fields = [23, 59, 59].map(|last| within("u8", 0, last));
                let getters = ["hour", "minute", "second"].map(|name| it().dot(name));
                self.form(checked("from_hms", 3), &fields)
                    .read_if(is_whole, getters)
            }
            "OffsetDateTime" => {
                let form = self.form(
                    checked("from_unix_timestamp", 1),
                    &[within("i64", TIMESTAMPS.0, TIMESTAMPS.1)],
                );
                form.read_if(is_whole, [it().dot("unix_timestamp")])
            }
            "Duration" => self.span_form(path, "whole_seconds", "subsec_nanoseconds"),
            _ => return None,
        })
    }

    /// The literals of `serde_json::Value`. The printer writes their arrays and objects with `json!`.
    fn json_forms(&mut self, ty: &Ty, path: &Path) -> Vec<Form> {
        let as_a = |kind: &str| it().dot(&format!("as_{kind}")).dot("unwrap");
        let is_a = |kind: &str| Some(it().dot(&format!("is_{kind}")));
        let narrow = as_a("i64").cast(Type::plain("i32"));
        let fits = as_a("i64").infix("==", narrow.clone().cast(Type::plain("i64")));
        let key = Expr::variable("entry").field("0").dot("as_str");
        let value = Expr::variable("entry").field("1").dot("clone");
        let entries = map_items(
            as_a("object"),
            "entry",
            Expr::new(Head::Tuple, [key, value]),
        );

        let mut from = |field: Ty| self.made_by(path, "from", &[field]);
        let mut forms = vec![
            from(Ty::text()).read_if(is_a("string"), [as_a("str")]),
            from(Ty::named("i32")).read_if(is_a("i64").map(|it| it.infix("&&", fits)), [narrow]),
            from(Ty::named("bool")).read_if(is_a("boolean"), [as_a("bool")]),
            from(Ty::named("f64")).read_if(is_a("f64"), [as_a("f64")]),
            from(ty.clone().vec()).read_if(is_a("array"), [as_a("array").dereferenced()]),
        ];
        let pairs = Ty::new(TyHead::Tuple, [Ty::text(), ty.clone()]).vec();
        let object = self.made_by(path, "from_iter", &[pairs]);
        let mut object = object.read_if(is_a("object"), [entries]);
        object.is_document = true;
        forms.push(object);
        let null = self.form(path.member("Null").into(), &[]);
        forms.insert(0, null.read_if(is_a("null"), []));
        for form in &mut forms {
            form.is_sealed = true;
            form.typing = Typing::Fixed;
        }
        forms
    }

    /// The literal for one end of a tokio `mpsc` channel, whose other end is already dropped.
    fn channel_form(&mut self, ty: &Ty) -> Option<Form> {
        let make = |name: &str, arguments: Vec<Expr>| {
            let module = Path::from(Item::imported("tokio::sync::mpsc"));
            module.member(name).call(arguments).field("0")
        };
        Some(match ty.short_name() {
            "Sender" => self.form(make("channel", vec![Expr::count(CHANNEL_CAPACITY)]), &[]),
            "UnboundedSender" => self.form(make("unbounded_channel", Vec::new()), &[]),
            "Receiver" => {
                let literal = helpers::path(helpers::RECEIVER_OF).call([it()]);
                self.form(literal, &[ty.args.first()?.clone().vec()])
            }
            _ => return None,
        })
    }
}
