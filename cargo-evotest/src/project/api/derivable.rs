//! Knows which std types implement the traits that depend on a type's parts, such as `Clone`.

use super::ty::{Ty, TyHead};

const DERIVABLE: &[&str] = &[
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "Display",
    "Eq",
    "Hash",
    "Ord",
    "PartialEq",
    "PartialOrd",
];
const SEQUENCES: &[&str] = &[
    "Vec",
    "VecDeque",
    "LinkedList",
    "BTreeSet",
    "HashSet",
    "BinaryHeap",
    "Option",
];
pub(super) const POINTERS: &[&str] = &["Box", "Rc", "Arc", "Cow"];
pub(super) const RANGES: &[&str] = &[
    "Range",
    "RangeInclusive",
    "RangeFrom",
    "RangeTo",
    "RangeToInclusive",
];
const MAPS: &[&str] = &["HashMap", "BTreeMap"];
/// The std wrappers that are `Copy` if their contents are.
const COPY_WRAPPERS: &[&str] = &["Option", "Result", "Bound", "Wrapping", "Reverse", "Poll"];
const CELLS: &[&str] = &["Cell", "RefCell"];
const ALWAYS_DEFAULT: &[&str] = &[
    "String",
    "PathBuf",
    "Duration",
    "RandomState",
    "DefaultHasher",
    "PhantomData",
];
const ALWAYS_CLONE: &[&str] = &["Rc", "Arc", "Cow", "RandomState", "Chars", "Iter"];

/// Types without arguments that implement `Clone`, `Debug`, `Eq` and little else that matters here.
const PLAIN: &[&str] = &[
    "String",
    "str",
    "PathBuf",
    "Path",
    "OsString",
    "OsStr",
    "CString",
    "CStr",
    "ParseIntError",
    "ParseFloatError",
    "TryFromIntError",
    "Utf8Error",
    "FromUtf8Error",
    "ParseBoolError",
];
const PLAIN_COPY: &[&str] = &[
    "Duration",
    "SystemTime",
    "Instant",
    "Ordering",
    "Ipv4Addr",
    "Ipv6Addr",
    "IpAddr",
    "SocketAddr",
    "SocketAddrV4",
    "NonZero",
    "RangeFull",
    "ErrorKind",
    "Infallible",
    "PhantomData",
    "SeekFrom",
];

/// Whether the std type `ty` implements the trait `wanted`. `part_has` answers that for its type arguments.
pub fn derives(ty: &Ty, wanted: &str, part_has: &dyn Fn(&Ty) -> bool) -> bool {
    if !DERIVABLE.contains(&wanted) {
        return false;
    }
    let parts_have = || ty.args.iter().all(part_has);
    match (&ty.head, wanted) {
        (TyHead::Within(..), _) => parts_have(),
        (TyHead::Ref, "Clone" | "Copy") | (TyHead::FnPointer, "Clone" | "Copy" | "Debug") => true,
        (TyHead::Closure, "Clone") => true,
        (TyHead::Stub, "Clone" | "Debug") => !ty.is_scripted(),
        (TyHead::Ref, "Default") => ty.args[0].name() == "str" || ty.args[0].head == TyHead::Slice,
        (TyHead::RefMut, "Clone" | "Copy" | "Default") | (TyHead::Slice, "Clone" | "Copy") => false,
        (TyHead::Tuple | TyHead::Array | TyHead::Slice, "Display") => false,
        (TyHead::Array, _) => part_has(&ty.args[0]),
        (TyHead::Ref | TyHead::RefMut | TyHead::Tuple | TyHead::Slice, _) => parts_have(),
        _ => named_derives(ty, wanted, &parts_have),
    }
}

fn named_derives(ty: &Ty, wanted: &str, parts_have: &dyn Fn() -> bool) -> bool {
    let name = ty.std_name();
    let is_among = |lists: &[&[&str]]| lists.iter().any(|list| list.contains(&name));
    match wanted {
        "Eq" | "Hash" | "Ord" if ty.is_float() => false,
        _ if ty.is_scalar() => true,
        _ if ty.name() == "std::io::Error" => matches!(wanted, "Debug" | "Display"),
        "Display" => {
            name.ends_with("Error")
                || name.ends_with("Addr")
                || matches!(name, "String" | "str" | "NonZero")
                || POINTERS.contains(&name) && parts_have()
        }
        "Default" => {
            is_among(&[ALWAYS_DEFAULT, SEQUENCES, MAPS]) || POINTERS.contains(&name) && parts_have()
        }
        _ if PLAIN_COPY.contains(&name) || ty.name() == "std::fmt::Error" => true,
        "Copy" => COPY_WRAPPERS.contains(&name) && parts_have(),
        "Clone" if ALWAYS_CLONE.contains(&name) => true,
        "Clone" if name == "Box" && !ty.args[0].is_sized() => ty.args[0].head != TyHead::Dyn,
        _ if PLAIN.contains(&name) => wanted != "Clone" || ty.is_sized(),
        "Hash" | "Ord" | "PartialOrd" if name.starts_with("Hash") => false,
        _ if name == "IntoIter" => matches!(wanted, "Clone" | "Debug") && parts_have(),
        _ => is_among(&[COPY_WRAPPERS, CELLS, SEQUENCES, MAPS, POINTERS, RANGES]) && parts_have(),
    }
}
