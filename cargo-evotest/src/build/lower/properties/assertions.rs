//! The helpers that state the properties. The harness and the written tests have the same.
//!
//! Each fails only by `assert_eq!`, and at its caller's line. That is how a breach is told from another panic.

use proc_macro2::TokenStream;
use quote::quote;

#[derive(Clone, Copy)]
pub struct PropertyHelper {
    pub name: &'static str,
    pub definition: fn(&TokenStream) -> TokenStream,
}

pub const ASSERTIONS: [PropertyHelper; 15] = [
    PARSES_BACK,
    PRINTS_BACK,
    ROUND_TRIP,
    HASH_AGREES,
    BORROW_AGREES,
    ORDER_AGREES,
    TOTAL_ORDER,
    CLONE_IS_EQUAL,
    SIZE_HINTS,
    LENGTHS,
    WALKS_BACK,
    SKIPS,
    AGREE,
    CHECKED_AGREES,
    IN_PLACE,
];

pub const PARSES_BACK: PropertyHelper = PropertyHelper {
    name: "assert_parses_back",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_parses_back<T>(value: &T)
            where
                T: std::fmt::Display + std::str::FromStr + PartialEq + std::fmt::Debug,
            {
                let text = value.to_string();
                assert_eq!(text.parse().ok().as_ref(), Some(value), "as {:?}", text);
            }
        }
    },
};

pub const PRINTS_BACK: PropertyHelper = PropertyHelper {
    name: "assert_text_is_stable",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_text_is_stable<T: std::fmt::Display + std::str::FromStr>(value: &T) {
                let text = value.to_string();
                assert_eq!(text.parse().ok().map(|it: T| it.to_string()), Some(text));
            }
        }
    },
};

pub const ROUND_TRIP: PropertyHelper = PropertyHelper {
    name: "assert_round_trip",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_round_trip<T, U>(value: &T, there_and_back: impl Fn(&T) -> U)
            where
                T: ?Sized + PartialEq + std::fmt::Debug,
                U: std::borrow::Borrow<T>,
            {
                assert_eq!(U::borrow(&there_and_back(value)), value);
            }
        }
    },
};

pub const HASH_AGREES: PropertyHelper = PropertyHelper {
    name: "assert_equal_values_hash_alike",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_equal_values_hash_alike<T: PartialEq + std::hash::Hash>(a: &T, b: &T) {
                let hash = |value: &T| {
                    let mut hasher = std::collections::hash_map::DefaultHasher::new();
                    std::hash::Hash::hash(value, &mut hasher);
                    std::hash::Hasher::finish(&hasher)
                };
                if a == b {
                    assert_eq!(hash(a), hash(b));
                }
            }
        }
    },
};

pub const BORROW_AGREES: PropertyHelper = PropertyHelper {
    name: "assert_hashes_as_borrowed",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_hashes_as_borrowed<T, U>(value: &T, borrow: fn(&T) -> &U)
            where
                T: std::hash::Hash,
                U: ?Sized + std::hash::Hash,
            {
                let mut own = std::collections::hash_map::DefaultHasher::new();
                let mut borrowed = own.clone();
                std::hash::Hash::hash(value, &mut own);
                std::hash::Hash::hash(borrow(value), &mut borrowed);
                assert_eq!(std::hash::Hasher::finish(&own), std::hash::Hasher::finish(&borrowed));
            }
        }
    },
};

pub const ORDER_AGREES: PropertyHelper = PropertyHelper {
    name: "assert_order_agrees_with_eq",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_order_agrees_with_eq<T: PartialOrd>(a: &T, b: &T) {
                let order = T::partial_cmp(a, b);
                assert_eq!(order == Some(std::cmp::Ordering::Equal), a == b);
                assert_eq!(order == Some(std::cmp::Ordering::Less), a < b);
                assert_eq!(order, T::partial_cmp(b, a).map(std::cmp::Ordering::reverse));
            }
        }
    },
};

pub const TOTAL_ORDER: PropertyHelper = PropertyHelper {
    name: "assert_total_order",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_total_order<T: Ord>(a: &T, b: &T, c: &T) {
                assert_eq!(T::partial_cmp(a, b), Some(T::cmp(a, b)));
                if T::cmp(a, b) == T::cmp(b, c) {
                    assert_eq!(T::cmp(a, c), T::cmp(a, b));
                }
            }
        }
    },
};

pub const CLONE_IS_EQUAL: PropertyHelper = PropertyHelper {
    name: "assert_clone_is_equal",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_clone_is_equal<T: Clone + PartialEq>(value: &T) {
                assert_eq!(T::eq(&T::clone(value), value), T::eq(value, value));
            }
        }
    },
};

pub const SIZE_HINTS: PropertyHelper = PropertyHelper {
    name: "assert_size_hints_hold",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_size_hints_hold(mut items: impl Iterator) {
                let mut hints = vec![items.size_hint()];
                while items.next().is_some() {
                    if hints.len() == 1000 {
                        return;
                    }
                    hints.push(items.size_hint());
                }
                for (left, (lower, upper)) in hints.into_iter().rev().enumerate() {
                    assert_eq!(left.max(lower).min(upper.unwrap_or(usize::MAX)), left);
                }
            }
        }
    },
};

pub const LENGTHS: PropertyHelper = PropertyHelper {
    name: "assert_len_counts_down",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_len_counts_down(mut items: impl ExactSizeIterator) {
                for left in (0..=items.len()).rev().take(1000) {
                    assert_eq!((items.len(), items.next().is_some()), (left, left > 0));
                }
            }
        }
    },
};

pub const WALKS_BACK: PropertyHelper = PropertyHelper {
    name: "assert_same_from_the_back",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_same_from_the_back<I: DoubleEndedIterator>(items: impl Fn() -> I)
            where
                I::Item: PartialEq + std::fmt::Debug,
            {
                let all: Vec<_> = items().take(1000).collect();
                if all.len() < 1000 && items().eq(items()) {
                    let mut back: Vec<_> = items().rev().take(1000).collect();
                    back.reverse();
                    assert_eq!(back, all);
                }
            }
        }
    },
};

pub const SKIPS: PropertyHelper = PropertyHelper {
    name: "assert_skips_agree_with_next",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_skips_agree_with_next<I: Iterator>(items: impl Fn() -> I)
            where
                I::Item: PartialEq + std::fmt::Debug,
            {
                let mut rest = items();
                let all: Vec<_> = std::iter::from_fn(|| rest.next()).take(1000).collect();
                if all.len() < 1000 && items().eq(items()) {
                    assert_eq!(items().count(), all.len());
                    assert_eq!(items().last().as_ref(), all.last());
                    for n in 0..all.len().min(10) {
                        let mut rest = items();
                        assert_eq!(rest.nth(n).as_ref(), all.get(n));
                        assert_eq!(rest.next().as_ref(), all.get(n + 1));
                    }
                }
            }
        }
    },
};

pub const AGREE: PropertyHelper = PropertyHelper {
    name: "assert_agree",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_agree<T: PartialEq + std::fmt::Debug>(one: T, other: T) {
                assert_eq!(one, other);
            }
        }
    },
};

pub const CHECKED_AGREES: PropertyHelper = PropertyHelper {
    name: "assert_same_unless_refused",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_same_unless_refused<T>(checked: Option<T>, plain: impl Fn() -> T)
            where
                T: PartialEq + std::fmt::Debug,
            {
                if let Some(result) = checked {
                    assert_eq!(plain(), result);
                }
            }
        }
    },
};

pub const IN_PLACE: PropertyHelper = PropertyHelper {
    name: "assert_same_in_place",
    definition: |visibility| {
        quote! {
            #[track_caller]
            #visibility fn assert_same_in_place<A, B>(mut a: A, b: B, plain: fn(A, B) -> A, assign: fn(&mut A, B))
            where
                A: Clone + PartialEq + std::fmt::Debug,
                B: Clone,
            {
                let expected = plain(A::clone(&a), B::clone(&b));
                assign(&mut a, b);
                assert_eq!(a, expected);
            }
        }
    },
};
