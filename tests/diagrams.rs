//! Code against its diagrams, MC/DC, and the neural filter.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::project::{Project, assert_contains, findings, function, said, tally};

fn goals<'a>(report: &'a Value, name: &str) -> &'a Value {
    &report["diagrams"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == name)
        .unwrap()["goals"]
}

fn all(count: u64) -> Value {
    json!({ "covered": count, "total": count })
}

#[test]
fn code_that_follows_its_diagrams_meets_every_transition_and_row_with_no_finding() {
    let project = Project::fixture("diagrams");
    let report = project.evotest("--max-evals 150000");
    assert_eq!(findings(&report), []);
    assert_eq!(
        goals(&report, "Connection"),
        &json!({ "transitions": all(7), "pairs": all(8), "ignored": all(10) })
    );
    assert_eq!(goals(&report, "Machine")["transitions"], all(15));
    assert_eq!(goals(&report, "fee")["rows"], all(5));
    let step = "    connection.switch_on();\n    assert_eq!(connection.state(), State::Connecting);\n    connection.multiple_failure();\n    assert_eq!(connection.state(), State::Error);\n";
    assert_contains(&project.read("tests/evotest/connection.rs"), step);
    project.assert_tests_pass();
    assert_eq!(
        project.evotest("--max-evals 2000 --seed 2")["tests"]["unread"],
        json!([])
    );
}

/// A module of the fixture, and a change to it.
const FAULTS: &[(&str, &str, &str)] = &[
    // Wrong targets.
    ("connection", "Self(State::Offline)", "Self(State::Online)"),
    (
        "connection",
        "self.0 = State::Connecting",
        "self.0 = State::Online",
    ),
    (
        "connection",
        "self.0 = State::Error",
        "self.0 = State::Offline",
    ),
    (
        "vending",
        "(Mode::Idle, count)",
        "(Mode::Collecting, count)",
    ),
    (
        "vending",
        "Mode::Idle } else { Mode::SoldOut }",
        "Mode::Idle } else { Mode::Service }",
    ),
    // Missing transitions.
    ("connection", "self.0 = State::Online;", ""),
    (
        "connection",
        "self.0 = State::Offline;",
        "if self.0 != State::Error { self.0 = State::Offline; }",
    ),
    (
        "vending",
        "Mode::Collecting | Mode::Ready { .. }",
        "Mode::Collecting",
    ),
    (
        "vending",
        "code == 4711",
        "code == 4711 && !matches!(self.mode, Mode::SoldOut)",
    ),
    // Extra transitions.
    (
        "connection",
        "self.0 == State::Offline",
        "self.0 != State::Online",
    ),
    (
        "connection",
        "matches!(self.0, State::Connecting)",
        "self.0 != State::Offline",
    ),
    (
        "connection",
        "pub fn switch_off",
        "pub fn poke(&mut self, n: u32) { if n == 90_210 { self.0 = State::Online; } }\npub fn switch_off",
    ),
    (
        "vending",
        "code == 4711",
        "code == 4711 || code / 3 == 41_152",
    ),
    (
        "vending",
        "Mode::Idle | Mode::Collecting",
        "Mode::Idle | Mode::Collecting | Mode::SoldOut",
    ),
    // Guards that are off by one.
    ("vending", "self.credit < 150", "self.credit <= 150"),
    ("vending", "1..=40", "1..40"),
    ("vending", "1..=40", "1..=41"),
    ("vending", "self.stock > 0", "self.stock > 1"),
    ("vending", "stock == 0", "stock <= 1"),
    ("fee", "age < 12", "age <= 12"),
    ("fee", "(90)", "(91)"),
    // Wrong outcomes.
    ("fee", "550", "560"),
    ("fee", "return Fee::Free", "return Fee::Due(0)"),
    (
        "fee",
        "base + 5 *",
        "base + if is_member { 4 } else { 5 } *",
    ),
];

#[test]
fn every_planted_fault_is_reported_and_its_reproducer_fails() {
    let (project, mut root) = (Project::fixture("diagrams"), String::new());
    project.write(".cargo/evotest.toml", "");
    for (number, (module, old, new)) in FAULTS.iter().enumerate() {
        let (item, argument) = match *module {
            "connection" => ("impl Connection", "statechart = \"docs/connection.md\""),
            "vending" => ("impl Machine", "statechart = \"docs/vending.puml\""),
            _ => ("pub fn fee", "activity = \"docs/fee.mmd\""),
        };
        let file = format!("src/fault{number}.rs");
        project.write(
            &file,
            &project.read(&format!("src/{module}.rs")).replace(
                item,
                &format!("#[cfg_attr(any(), evotest({argument}))] {item}"),
            ),
        );
        project.replace(&file, old, new);
        root += &format!("pub mod fault{number};\n");
    }
    project.write("src/lib.rs", &root);
    let report = project.evotest("--criterion branch,boundary --max-evals 400000");
    let found = |number: usize| {
        report["findings"].as_array().unwrap().iter().find(|it| {
            it["file"] == format!("src/fault{number}.rs") && it["kind"] == "nonconformance"
        })
    };
    assert_eq!(
        Vec::from_iter((0..FAULTS.len()).filter(|&number| found(number).is_none())),
        [0; 0]
    );
    assert_eq!(
        found(2).unwrap()["diagram"],
        json!({ "file": "docs/connection.md", "line": 8 })
    );
    assert_eq!(
        found(2).unwrap()["message"],
        "`multiple_failure` in `Connecting` leads to `Offline`, but docs/connection.md:8 says `Error`"
    );
    assert_eq!(
        found(6).unwrap()["reproducer"]
            .as_str()
            .unwrap()
            .matches("state()")
            .count(),
        4,
        "the shortest sequence has four steps"
    );
    project.assert_tests_pass();
    let ignored = said(&project.cargo("test --test evotest -- --ignored"));
    assert_contains(&ignored, "test result: FAILED. 0 passed");
    (0..FAULTS.len())
        .for_each(|number| assert_contains(&ignored, &format!("test fault{number}::")));
}

#[test]
fn a_bad_diagram_is_an_error_at_its_line_with_the_nearest_name() {
    let cases = [
        (
            "docs/connection.md",
            "--> Error :",
            "--> Eror :",
            "connection.md:8: `State` has no variant `Eror`; did you mean `Error`?",
        ),
        (
            "docs/connection.md",
            "switch on",
            "swich_on",
            "connection.md:6: `Connection` has no method `swich_on`; did you mean `switch_on`?",
        ),
        (
            "docs/vending.puml",
            "self.stock > 1",
            "self.stok > 1",
            "vending.puml:15: this does not compile in `vend`",
        ),
        (
            "docs/fee.mmd",
            "minutes > 90",
            "minuts > 90",
            "fee.mmd:6: this does not compile in `fee`: cannot find value `minuts` in this scope; did you mean `minutes`?",
        ),
        (
            "docs/vending.puml",
            "<<choice>>",
            "<<history>>",
            "vending.puml:8: this syntax is not supported",
        ),
        (
            ".cargo/evotest.toml",
            "Machine=",
            "Machin=",
            "no type with methods `Machin`; did you mean `Machine`?",
        ),
    ];
    for (file, old, new, cause) in cases {
        let project = Project::fixture("diagrams");
        project.replace(file, old, new);
        let (before, output) = (project.files(), project.attempt("--max-evals 100"));
        assert!(!output.status.success());
        assert_contains(&said(&output), cause);
        assert_eq!(project.files(), before);
    }
}

const TURNSTILE: &str = "
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arm { Locked, Open }
#[derive(Debug)]
pub struct Gate(Arm);
#[cfg_attr(test, evotest_macros::evotest(statechart = \"gate.mmd\", observer = \"arm\"))]
impl Gate {
    pub fn try_new(height: u8) -> Option<Self> { (height > 9).then_some(Self(Arm::Locked)) }
    pub fn arm(&self) -> Arm { self.0 }
    pub fn pay(self) -> Self { Self(Arm::Open) }
    pub fn push(&mut self) -> &mut Self { self.0 = Arm::Locked; self }
}
#[cfg_attr(test, evotest_macros::evotest(activity = \"size.puml\"))]
pub const fn size(n: u8) -> &'static str { if n > 9 { return \"very large\"; } \"small\" }
";

#[test]
fn the_attribute_names_diagrams_and_events_may_move_or_chain_their_object() {
    let project = Project::fixture("marked");
    project.write("src/lib.rs", TURNSTILE);
    project.write(
        "gate.mmd",
        "stateDiagram\n[*] --> Locked: try_new\nLocked --> Open: pay\nOpen --> Locked: push\n",
    );
    project.write(
        "size.puml",
        "@startuml\nstart\nif (n > 9) then\n:very large;\nelse\n:\"small\";\nendif\nstop\n@enduml\n",
    );
    let report = project.evotest("--max-evals 10000");
    assert_eq!(
        (
            findings(&report),
            &goals(&report, "Gate")["transitions"],
            &goals(&report, "size")["rows"]
        ),
        (vec![], &all(3), &all(2))
    );
    project.assert_tests_pass();
}

#[test]
fn pairs_follow_an_object_through_events_that_borrow_it_and_events_that_take_it() {
    let project = Project::library(
        "#[derive(Clone, Copy, Debug, PartialEq)]
        pub enum State { Open, Shut }
        pub struct Door(State);
        impl Door {
            pub fn new() -> Self { Self(State::Shut) }
            pub fn state(&self) -> State { self.0 }
            pub fn open(&mut self) { self.0 = State::Open; }
            pub fn shut(self) -> Self { Self(State::Shut) }
            pub fn slam(self) -> Option<Self> { Some(Self(State::Shut)) }
        }",
    );
    project.write(
        "door.mmd",
        "stateDiagram-v2\n[*] --> Shut: new\nShut --> Open: open\nOpen --> Shut: shut, slam\n",
    );
    let report = project.evotest("--dry-run --statechart Door=door.mmd --max-evals 5000");
    assert_eq!(
        (&goals(&report, "Door")["pairs"], &report["findings"]),
        (&all(4), &json!([]))
    );
}

const LINK: &str = "
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State { #[default] Closed, Listening, Up }
#[derive(Clone, Copy)]
pub enum Event { Open, Greet, Close }
#[derive(Default)]
pub struct Link(State);
impl Link {
    pub fn state(&self) -> State { self.0 }
    pub fn handle(&mut self, event: Event) -> &mut Self {
        self.0 = match (self.0, event) {
            (State::Closed, Event::Open) => State::Listening,
            (State::Listening, Event::Greet) => State::Up,
            (State::Up, Event::Close) => State::Closed,
            (state, _) => state,
        };
        self
    }
}
pub struct Packet { pub bytes_in_the_payload: u16, pub event: Event }
pub fn cost(packet: &Packet) -> u16 { if let Event::Open = packet.event { 5 } else { 1 } }
";

#[test]
fn a_variant_needs_no_enum_an_event_may_have_arguments_and_default_may_be_derived() {
    let (project, flags) = (
        Project::library(LINK),
        "--statechart Link=link.mmd --activity cost=cost.mmd --max-evals 20000",
    );
    project.write(
        "link.mmd",
        "stateDiagram\n[*] --> Closed\nClosed --> Listening: handle(Open)\n\
         Listening --> Up: handle(event) [matches!(event, Greet)]\nUp --> Closed: handle(Event::Close)\n",
    );
    project.write(
        "cost.mmd",
        "graph\nA@{ shape: diam, label: packet.event } -->|Open| B[5]\nA -->|else| C[1]\n",
    );
    let report = project.evotest(&format!("{flags} --dry-run"));
    assert_eq!(
        (
            findings(&report),
            &goals(&report, "Link")["transitions"],
            &goals(&report, "cost")["rows"]
        ),
        (vec![], &all(4), &all(2))
    );

    project.replace("cost.mmd", "Open", "Opn");
    assert_contains(
        &said(&project.attempt(flags)),
        "cost.mmd:2: this does not compile in `cost`",
    );

    project.replace("cost.mmd", "Opn", "Greet");
    project.replace("link.mmd", "handle(Event::Close)", "handle");
    let report = project.evotest(flags);
    let lines = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["diagram"]["line"].as_u64().unwrap());
    assert_eq!(BTreeSet::from_iter(lines), [2, 3, 5].into());
    assert_contains(
        &said(&project.cargo("test --test evotest -- --ignored")),
        "FAILED. 0 passed; 3 failed",
    );

    project.replace("link.mmd", "[*] --> Closed", "[*] --> Up : default");
    let report = project.evotest(&format!("{flags} --dry-run"));
    assert_contains(
        &report["findings"].to_string(),
        "`default` leads to `Closed`, but link.mmd:2 says `Up`",
    );
}

#[test]
fn a_method_that_the_chart_lacks_is_checked_however_it_takes_its_object() {
    let project = Project::library(
        "#[derive(Clone, Copy, Debug, PartialEq)] pub enum State { Off, On }
        pub struct Lamp(std::cell::Cell<State>);
        impl Lamp {
            pub fn new() -> Self { Self(State::Off.into()) }
            pub fn state(&self) -> State { self.0.get() }
            pub fn press(&self) { self.0.set(State::On) }
            pub fn clap(&self) { self.0.set(State::On) }
            pub fn surge(&self, volts: u16) { if volts == 777 { self.0.set(State::Off) } }
            pub fn moved(self) -> Self { Self::new() }
        }
        pub fn named(name: String, state: State) -> (State, String) { (state, name) }",
    );
    project.write(
        "lamp.puml",
        "@startuml\n[*] --> Off\nOff --> On : press, clap\n@enduml\n",
    );
    project.write(
        "named.mmd",
        "graph\nA[lit = On] --> B[\"return (lit, name)\"]\n",
    );
    let report =
        project.evotest("--statechart Lamp=lamp.puml --activity named=named.mmd --max-evals 20000");
    assert_eq!(
        Vec::from_iter(findings(&report).iter().map(|it| it.1)),
        [8, 9, 11]
    );
    assert_eq!(
        (
            &goals(&report, "Lamp")["transitions"],
            &report["tests"]["dropped"]
        ),
        (&all(3), &json!([]))
    );
}

#[test]
fn mcdc_shows_each_operand_that_can_change_the_outcome_alone() {
    let project = Project::library(
        "pub fn open(a: u16, b: bool, c: u16) -> bool {\n    (a == 700 || b) && !(c > 9_000)\n}\n\npub fn idle(a: bool, b: bool) -> u8 {\n    if a && (a || b) { 1 } else { 0 }\n}\n",
    );
    let report = project.evotest("--criterion mcdc --max-evals 5000");
    assert_eq!(
        [
            tally(&report, "open", "mcdc"),
            tally(&report, "idle", "mcdc")
        ],
        [(3, 3), (1, 3)]
    );
    let rows = function(&report, "open")["conditions"][0]["rows"]
        .as_array()
        .unwrap()
        .iter();
    let table: Vec<_> = rows
        .map(|row| json!([row["values"], row["outcome"], row["covered"]]))
        .collect();
    let expected = json!([
        [[true, null, true], false, true],
        [[true, null, false], true, true],
        [[false, true, true], false, true],
        [[false, true, false], true, true],
        [[false, false, null], false, true],
    ]);
    assert_eq!(json!(table), expected);
}

#[test]
fn the_neural_filter_keeps_every_test_that_alone_covers_a_goal() {
    let project = Project::fixture("parcels");
    let [exact, neural] = ["exact", "neural"].map(|filter| {
        project.evotest(&format!(
            "--dry-run --criterion branch --max-evals 30000 --redundancy {filter}"
        ))
    });
    assert_ne!(exact["evaluations"], neural["evaluations"]);
    for name in ["rate", "grams", "open"] {
        assert_eq!(
            tally(&neural, name, "branch"),
            tally(&exact, name, "branch"),
            "{name}"
        );
    }
}
