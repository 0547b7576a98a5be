//! Maps the items of std to their public paths.
//!
//! rustdoc gives only the path at which an item is defined, which is private and moves between releases. So a module
//! that imports each relevant item by its public path is added to the crate that rustdoc reads.

use std::collections::BTreeMap;

use super::json::{Document, text};

pub const MODULE: &str = "__evotest_std";

/// Modules of std, with items that each has in every supported release.
const PUBLIC: &[(&str, &str)] = &[
    ("any", "Any TypeId"),
    ("borrow", "Borrow BorrowMut Cow ToOwned"),
    ("boxed", "Box"),
    ("cell", "Cell OnceCell Ref RefCell RefMut UnsafeCell"),
    ("clone", "Clone"),
    ("cmp", "Eq Ord Ordering PartialEq PartialOrd Reverse"),
    (
        "collections",
        "BTreeMap BTreeSet BinaryHeap HashMap HashSet LinkedList TryReserveError VecDeque",
    ),
    ("collections::binary_heap", "Drain IntoIter Iter"),
    (
        "collections::btree_map",
        "Entry IntoIter Iter IterMut Keys Range Values ValuesMut",
    ),
    ("collections::btree_set", "IntoIter Iter Range"),
    (
        "collections::hash_map",
        "Drain Entry IntoIter Iter IterMut Keys Values ValuesMut",
    ),
    ("collections::hash_set", "Drain IntoIter Iter"),
    ("collections::linked_list", "IntoIter Iter IterMut"),
    ("collections::vec_deque", "Drain IntoIter Iter IterMut"),
    (
        "convert",
        "AsMut AsRef From Infallible Into TryFrom TryInto",
    ),
    ("default", "Default"),
    ("error", "Error"),
    ("ffi", "CStr CString NulError OsStr OsString"),
    (
        "fmt",
        "Arguments Binary Debug Display Error Formatter LowerExp LowerHex Octal Result UpperExp \
         UpperHex Write",
    ),
    ("future", "Future IntoFuture Ready"),
    (
        "hash",
        "BuildHasher BuildHasherDefault DefaultHasher Hash Hasher RandomState",
    ),
    (
        "io",
        "BufRead BufReader BufWriter Cursor Error ErrorKind Read Result Seek SeekFrom Write",
    ),
    (
        "iter",
        "DoubleEndedIterator ExactSizeIterator Extend FromIterator FusedIterator IntoIterator \
         Iterator Peekable Product Sum",
    ),
    (
        "marker",
        "Copy PhantomData PhantomPinned Send Sized Sync Unpin",
    ),
    (
        "net",
        "AddrParseError IpAddr Ipv4Addr Ipv6Addr SocketAddr SocketAddrV4 SocketAddrV6",
    ),
    (
        "num",
        "NonZero NonZeroI8 NonZeroI16 NonZeroI32 NonZeroI64 NonZeroI128 NonZeroIsize NonZeroU8 \
         NonZeroU16 NonZeroU32 NonZeroU64 NonZeroU128 NonZeroUsize ParseFloatError ParseIntError \
         TryFromIntError Wrapping",
    ),
    (
        "ops",
        "Add AddAssign AsyncFn AsyncFnMut AsyncFnOnce BitAnd BitAndAssign BitOr BitOrAssign BitXor \
         BitXorAssign Bound ControlFlow Deref DerefMut Div DivAssign Drop Fn FnMut FnOnce Index \
         IndexMut Mul MulAssign Neg Not Range RangeBounds RangeFrom RangeFull RangeInclusive \
         RangeTo RangeToInclusive Rem RemAssign Shl ShlAssign Shr ShrAssign Sub SubAssign",
    ),
    ("option", "Option"),
    ("panic", "RefUnwindSafe UnwindSafe"),
    ("path", "Path PathBuf"),
    ("pin", "Pin"),
    ("rc", "Rc Weak"),
    ("result", "Result"),
    ("slice", "Iter IterMut"),
    (
        "str",
        "Bytes Chars FromStr Lines ParseBoolError SplitWhitespace Utf8Error",
    ),
    ("string", "FromUtf8Error String ToString"),
    (
        "sync",
        "Arc Mutex MutexGuard OnceLock RwLock RwLockReadGuard RwLockWriteGuard Weak",
    ),
    (
        "sync::atomic",
        "AtomicBool AtomicPtr AtomicU32 AtomicU64 AtomicUsize Ordering",
    ),
    ("sync::mpsc", "Receiver Sender SyncSender"),
    ("task", "Context Poll Waker"),
    ("time", "Duration Instant SystemTime"),
    ("vec", "Drain IntoIter Vec"),
];

/// The public path of each item in [`PUBLIC`], keyed by the path at which std defines it.
#[derive(Default)]
pub struct StdPaths(BTreeMap<Vec<String>, String>);

/// The source of the module that imports every item in [`PUBLIC`], on one line, to be added to the crate's root.
pub fn module() -> String {
    let mut imports = String::new();
    for (number, (module, names)) in PUBLIC.iter().enumerate() {
        for name in names.split(' ') {
            imports += &format!("pub use self::std::{module}::{name} as {name}{number}_; ");
        }
    }
    format!("mod {MODULE} {{ extern crate std; {imports}}}")
}

impl StdPaths {
    /// Records the public paths that the added [`module`] imports, if the document contains that module.
    pub(super) fn learn(&mut self, document: &Document) {
        let members = |module| document.members(module);
        let ours = members(document.item(&document.root)).filter(|it| it["name"] == MODULE);
        for member in ours.flat_map(members) {
            let import = &member["inner"]["use"];
            if let Some(public) = text(&import["source"]).strip_prefix("self::")
                && let Some(defined) = document.defining_path(&import["id"])
            {
                self.0.insert(defined.to_vec(), public.to_owned());
            }
        }
    }

    /// The public path of a std item, or `None` for others. An unlisted item's path is a guess that rustc checks.
    pub(super) fn public(&self, defined: &[String]) -> Option<String> {
        if let Some(public) = self.0.get(defined) {
            return Some(public.clone());
        }
        let [root, module, .., name] = defined else {
            return None;
        };
        if !["alloc", "core", "std"].contains(&root.as_str()) {
            return None;
        }
        let inner = format!("{module}::{}", defined[2]);
        let is_public = PUBLIC.iter().any(|(known, _)| *known == inner);
        let module = if is_public { &inner } else { module };
        Some(format!("std::{module}::{name}"))
    }
}

#[test]
fn an_item_that_std_moves_keeps_its_public_path() {
    let json = serde_json::json!({
        "format_version": 57,
        "root": 0,
        "index": {
            "0": { "inner": { "module": { "items": [1] } } },
            "1": { "name": MODULE, "inner": { "module": { "items": [2] } } },
            "2": { "inner": { "use": { "source": "self::std::sync::Arc", "id": 3 } } },
        },
        "paths": { "3": { "crate_id": 1, "path": ["alloc", "counted", "shared", "Arc"] } },
    });
    let mut paths = StdPaths::default();
    paths.learn(&serde_json::from_value(json).unwrap());
    let public = |path: &str| paths.public(&Vec::from_iter(path.split("::").map(String::from)));
    assert_eq!(
        public("alloc::counted::shared::Arc").unwrap(),
        "std::sync::Arc"
    );
    assert_eq!(
        public("core::mem::manually_drop::ManuallyDrop").unwrap(),
        "std::mem::ManuallyDrop"
    );
    assert_eq!(public("other::sync::Arc"), None);
}
