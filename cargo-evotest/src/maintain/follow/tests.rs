//! Each test gives the crate's items before and after a change, as the lock file declares them.

use super::anchor::Anchor;
use super::fill::Slot;
use super::matching::Matching;
use super::rewrite;
use crate::maintain::declaration::Declaration;
use crate::maintain::splice::spliced;

fn declarations(lines: &str) -> Vec<Declaration> {
    let parse = |line: &str| Declaration::parse(line.trim()).expect(line);
    lines.lines().map(parse).collect()
}

fn matching(old: &str, new: &str, known: &[&str]) -> Matching {
    let known = known.iter().map(|&it| it.to_owned()).collect();
    let new = declarations(new);
    Matching::new(&declarations(old), &Vec::from_iter(&new), &known)
}

/// Rewrites `code` for the change from the `old` items to the `new`. Every new parameter or field gets the value `NEW`.
fn followed(old: &str, new: &str, code: &str, is_ours: bool) -> String {
    let anchor = Anchor {
        root: "demo".to_owned(),
        module: Vec::new(),
    };
    let matching = matching(old, new, &[]);
    let mut fill = |_: &Slot, _| Some("NEW".to_owned());
    let rewritten = rewrite(code, &matching, [&anchor; 2], &|_| is_ours, &mut fill);
    spliced(code, 0..code.len(), rewritten.unwrap().splices)
}

const FEE: &str = "fn crate::fee | age: u8 | days: u8 | -> u32 | a";

#[test]
fn a_function_is_known_by_its_body_or_by_its_parameters() {
    for (new, is_paired) in [
        ("fn crate::price | a: u8 | b: u8 | -> u32 | a", true),
        ("fn crate::price | age: u8 | days: u8 | -> u32 | b", true),
        (
            "fn crate::price | age: u8 | days: u8 | vat: bool | -> u32 | b",
            true,
        ),
        (
            "fn crate::till::fee | age: u8 | days: u8 | -> u32 | b",
            true,
        ),
        (
            "fn crate::till::price | age: u8 | days: u8 | -> u32 | b",
            false,
        ),
        (
            "fn crate::area | width: u8 | height: u8 | -> u32 | b",
            false,
        ),
    ] {
        let pairs = matching(FEE, new, &[]).pairs;
        assert_eq!(pairs.contains_key("crate::fee"), is_paired, "{new}");
    }
}

#[test]
fn an_item_that_was_there_before_is_no_renamed_one() {
    let twin = FEE.replace("fee", "toll");
    assert_eq!(matching(FEE, &twin, &["crate::toll"]).gone().count(), 1);
}

#[test]
fn two_renamed_functions_are_told_apart_by_their_bodies() {
    let old = "fn crate::a | n: u8 | -> u8 | 1\nfn crate::b | n: u8 | -> u8 | 2";
    let new = "fn crate::x | n: u8 | -> u8 | 2\nfn crate::y | n: u8 | -> u8 | 1";
    let pairs = matching(old, new, &[]).pairs;
    assert_eq!(pairs["crate::a"].new.path, "crate::y");
    assert_eq!(pairs["crate::b"].new.path, "crate::x");
}

#[test]
fn arguments_follow_their_parameters_and_comments_stay() {
    let code = |arguments: &str| format!("fn t() {{ demo::fee({arguments}); }}");
    for (parameters, before, after) in [
        ("days: u8 | age: u8", "1, 2", "2, 1"),
        ("days: u8", "1, 2", "2"),
        ("age: u8 | vat: bool | days: u8", "1, 2", "1, NEW, 2"),
        (
            "age: u8 | days: u8 | vat: bool",
            "1, /* a */ 2,",
            "1, /* a */ 2, NEW,",
        ),
        ("age: u8", "1, /* a */ 2", "1, /* a */ 2"),
    ] {
        let new = format!("fn crate::fee | {parameters} | -> u32 | a");
        assert_eq!(followed(FEE, &new, &code(before), true), code(after));
    }
}

#[test]
fn nothing_is_taken_out_of_the_code_of_the_user() {
    let new = "fn crate::price | age: u8 | -> u32 | a";
    let code = "use demo::fee; fn t() { fee(1, 2); }";
    assert_eq!(
        followed(FEE, new, code, false),
        code.replace("fee", "price")
    );
}

#[test]
fn a_member_is_renamed_only_on_its_own_type() {
    let old = "type crate::Shelf | size: u8 | -> | 0
        fn crate::Shelf::len | self: &Shelf | -> usize | 1
        fn crate::Shelf::new | -> Option<Shelf> | 2";
    let new = old.replace("len", "count").replace(" size", " width");
    let code = |method: &str, field: &str| {
        format!(
            "use demo::Shelf; fn t() {{ let shelf = Shelf::new().unwrap(); let size = [1].len();
            assert_eq!(shelf.{method}(), shelf.{field}, \"len\"); }}"
        )
    };
    let after = followed(old, &new, &code("len", "size"), false);
    assert_eq!(after, code("count", "width"));
}

#[test]
fn a_literal_and_a_pattern_gain_a_field() {
    let old = "type crate::Box | w: u8 | -> | 0";
    let new = "type crate::Box | w: u8 | h: u8 | -> | 0";
    let code = "use demo::*; fn t() { assert!(matches!(Box { w: 1 }, Box { w: 1 })); }";
    assert_eq!(
        followed(old, new, code, true),
        "use demo::*; fn t() { assert!(matches!(Box { w: 1, h: NEW }, Box { w: 1, h: _ })); }"
    );
}

#[test]
fn an_import_is_parted_when_one_of_its_items_moves() {
    let new = FEE.replace("fee", "till::fee");
    assert_eq!(
        followed(FEE, &new, "use demo::{fee as f, toll}; // Mine.", false),
        "use demo::toll;\nuse demo::till::fee as f; // Mine."
    );
}
