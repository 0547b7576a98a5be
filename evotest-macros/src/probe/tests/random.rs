//! Puts random bodies through the macro. They parse, but need not have types that agree.

use evotest_runtime::basis::scramble;
use evotest_runtime::model::Level;

use super::probed;

const BODIES: u64 = 150;
/// How deep rules are nested, before only the first few of each kind are taken.
const DEPTH: u32 = 4;

/// In a rule, `$` and a letter stand for another rule of that kind.
struct Kind {
    letter: char,
    /// The rules to use at the depth limit. They name only kinds that come to an end.
    simple: &'static [&'static str],
    nested: &'static [&'static str],
}

const GRAMMAR: &[Kind] = &[
    Kind {
        letter: 'b',
        simple: &["{}", "{ $s }"],
        nested: &["{ $s\n$s }", "{ $s\n$v }", "{ $s\n$s\n$s }"],
    },
    Kind {
        letter: 's',
        simple: &[
            "a = $v;",
            "b += $v;",
            "self.n -= 1;",
            "let c = $v;",
            "let d;",
            "c.push($v);",
        ],
        nested: &[
            "if $g $b",
            "if $g $b else $b",
            "if $g $b else if $g $b else $b",
            "while $g $b",
            "'outer: for c in $v $b",
            "loop $b",
            "'outer: { $s break 'outer; }",
            "match $v { $p => $b $p if $g => $v, _ => $b }",
            "match $v { $p if $c => $b c if $c => $b $p => $v }",
            "let $p = $v else { $s return $v; };",
            "if $c { break; }",
            "if $c { continue 'outer; }",
            "return $v;",
            "println!(\"{a} {}\", $v);",
            "assert!($c);",
            "unreachable!();",
        ],
    },
    Kind {
        letter: 'g',
        simple: &["$c", "let $p = $v"],
        nested: &["let $p = $v && ($c)", "($c) && let $p = $v && let $p = $v"],
    },
    Kind {
        letter: 'c',
        simple: &["a", "!b", "$v < $v", "$v == $v", "$v >= 3", "c.is_empty()"],
        nested: &[
            "$c && $c",
            "$c || $c",
            "!($c)",
            "($c || $c) && $c",
            "matches!($v, $p)",
            "matches!($v, $p if $c)",
            "f($v).starts_with($v)",
            "a == Some(b)",
        ],
    },
    Kind {
        letter: 'v',
        simple: &["a", "b", "c", "self.n", "7", "\"text\""],
        nested: &[
            "($v + $v)",
            "-$v",
            "&mut a",
            "c[$v]",
            "f($v)?",
            "f($c)",
            "c.map(|c| $v)",
            "c.map(move |(a, _)| $b)",
            "f(async $b).await",
            "(if $g { $v } else { $v })",
            "(S { a, n: $v })",
            "vec![$v, $v]",
        ],
    },
    Kind {
        letter: 'p',
        simple: &["1", "2..=5", "\"key\"", "None", "Some(c)", "(1 | 2)"],
        nested: &[
            "Some($p)",
            "($p, $p)",
            "[$p, ..]",
            "S { a, n: $p }",
            "(A($p) | B($p))",
            "d @ $p",
        ],
    },
];

struct Generator {
    state: u64,
}

impl Generator {
    fn fill(&mut self, rule: &str, depth: u32) -> String {
        let mut parts = rule.split('$');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            let kind = GRAMMAR
                .iter()
                .find(|kind| part.starts_with(kind.letter))
                .unwrap();
            let mut rules = kind.simple.to_vec();
            if depth < DEPTH {
                rules.extend(kind.nested);
            }
            self.state = scramble(self.state);
            let chosen = rules[self.state as usize % rules.len()];
            text += &self.fill(chosen, depth + 1);
            text += &part[1..];
        }
        text
    }
}

fn function(seed: u64) -> String {
    let rule = "fn f(&mut self, a: u8, mut b: u8) -> Option<u8> {\n$s\n$s\n$v }";
    Generator { state: seed }.fill(rule, 0)
}

/// [`probed`] checks the code, the targets and the graph.
#[test]
fn a_random_body_is_probed_soundly_and_the_same_way_twice() {
    let mut decisions = 0;
    for seed in 0..BODIES {
        let source = function(seed);
        let first = probed(Level::Mutants, "", &source);
        let second = probed(Level::Mutants, "", &source);
        assert_eq!(first.bodies, second.bodies, "{source}");
        assert_eq!(first.code.to_string(), second.code.to_string());
        decisions += first.bodies[0].decisions.len() as u64;
    }
    assert!(decisions > 3 * BODIES, "the bodies are too plain to tell");
}

#[test]
fn a_body_that_gets_fewer_probes_keeps_its_branches() {
    for seed in BODIES..BODIES + BODIES / 3 {
        let source = function(seed);
        let branches = |level| {
            let bodies = probed(level, "", &source).bodies.into_iter();
            let decisions = bodies.flat_map(|body| body.decisions);
            let outcomes = decisions
                .filter(|it| it.branches)
                .flat_map(|it| it.outcomes);
            outcomes.map(|it| (it.line, it.label)).collect::<Vec<_>>()
        };
        let all = branches(Level::Mutants);
        assert_eq!(branches(Level::Distances), all, "{source}");
        assert_eq!(branches(Level::Branches), all, "{source}");
        assert_eq!(branches(Level::Entry), [], "{source}");
    }
}
