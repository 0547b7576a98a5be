//! Says whether the ending of a case is a fault of the user's code, of which kind, and where.

use std::path::{Path, PathBuf};

use evotest_runtime::model::{BROKEN_CONTRACT, DIAGRAM};
use evotest_runtime::protocol::{Ending, Panic, Report};

use super::docs;
use super::intent::{self, Circumstances};
use crate::build::instrumented::InstrumentedCopy;
use crate::model::catalog::{Catalog, Force, HARNESS_FILE, Kind, Op, Property, is_breach};
use crate::model::finding::{Deviation, Finding, FindingKind, Judge, Rank, Verdict};
use crate::model::goals::{CoverageTarget, Goals, TargetId};
use crate::model::test_case::{Provenance, TestCase, has_large_number};
use crate::project::api::{Api, Function};
use crate::project::cargo::Workspace;
use crate::project::diagrams::{Diagrams, RowKind};
use crate::project::source::SiteId;
use crate::project::source::definitions::{self, Definition, reached};

/// Parts of the messages by which our helpers and tokio say that the test lacks something.
const LACKING: [&str; 7] = [
    "one call too many",
    "the future needs a reactor",
    evotest_runtime::worker::tasks::WAITS_TOO_LONG,
    "there is no reactor running",
    "A Tokio 1.x context was found",
    "from within a runtime",
    "only when running on the multi-threaded runtime",
];

/// A greater number is an exception of Windows.
const LAST_SIGNAL: u32 = 64;

pub struct SourceJudge<'a> {
    pub workspace: &'a Workspace,
    pub instrumented: &'a InstrumentedCopy,
    pub api: &'a Api,
    pub diagrams: &'a Diagrams,
    pub catalog: &'a Catalog,
    pub goals: &'a Goals,
}

/// A line of the user's source.
struct Place {
    file: PathBuf,
    line: u32,
}

/// A run whose last statement did not return.
struct FailedRun<'a> {
    case: &'a TestCase,
    report: &'a Report,
    op: &'a Op,
    called: Option<&'a Function>,
    place: Place,
}

impl Judge for SourceJudge<'_> {
    fn judge(&self, case: &TestCase, report: &Report) -> Verdict {
        if let Ending::Panicked(panic) = &report.ending
            && panic.file == DIAGRAM
        {
            return Verdict::Fault(self.nonconformance(panic));
        }
        let Some(statement) = case.statements.last() else {
            return Verdict::Excused;
        };
        let op = &self.catalog[statement.op];
        let called = op.function.map(|id| &self.api.functions[id]);
        // The fault of a dependency or of test code is not that of the crate.
        if called.is_some_and(|function| !function.is_local || function.is_fixture) {
            return Verdict::Excused;
        }
        if let Some(property) = &op.property {
            return self.judge_property(property, case, report);
        }
        let Some(place) = self.place(called, report) else {
            return Verdict::Excused;
        };
        self.judge_ending(&FailedRun {
            case,
            report,
            op,
            called,
            place,
        })
    }
}

impl SourceJudge<'_> {
    fn judge_ending(&self, run: &FailedRun<'_>) -> Verdict {
        let fault = |kind, message: &str| {
            Verdict::Fault(Finding {
                rank: Rank::of_provenance(run.case.provenance(self.catalog)),
                ..self.finding(kind, &run.place, message)
            })
        };
        let is_main = run.called.is_some_and(Function::is_main);
        let may_wait = || run.called.is_some_and(|it| docs::tell_of_waiting(&it.docs));
        match &run.report.ending {
            Ending::Panicked(panic) => self.judge_panic(run, panic),
            // A program may be meant to run until it is stopped.
            Ending::HitStepLimit | Ending::TimedOut if is_main => Verdict::Excused,
            Ending::TimedOut if may_wait() => Verdict::Excused,
            // An iterator may be endless.
            _ if run.op.kind == Kind::Plumbing => Verdict::Excused,
            Ending::HitStepLimit | Ending::TimedOut => {
                fault(FindingKind::Hang, "it does not return")
            }
            Ending::StackOverflow => fault(FindingKind::Crash, "it overflows the stack"),
            Ending::Crashed(signal @ 1..=LAST_SIGNAL) => {
                let message = format!("the process is killed by signal {signal}");
                fault(FindingKind::Crash, &message)
            }
            Ending::Crashed(_) => fault(FindingKind::Crash, "the process crashes"),
            _ => Verdict::Excused,
        }
    }

    fn judge_panic(&self, run: &FailedRun<'_>, panic: &Panic) -> Verdict {
        let is_lacking = LACKING.iter().any(|it| panic.message.contains(it));
        if is_lacking || run.called.is_none() && self.is_in_harness(panic) {
            return Verdict::Excused;
        }
        if panic.message.starts_with(BROKEN_CONTRACT) {
            // A test can check the contract only of the function that it calls.
            if !self.ended_in_called(run) {
                return Verdict::Excused;
            }
            let finding = self.finding(FindingKind::Contract, &run.place, &panic.message);
            return Verdict::Fault(finding);
        }
        let circumstances = self.circumstances(run, panic);
        if let Some(verdict) = intent::excuse(&circumstances) {
            return verdict;
        }
        Verdict::Fault(Finding {
            rank: Rank::of_panic(self.catalog, run.case, run.called, &circumstances),
            ..self.finding(FindingKind::Panic, &run.place, &panic.message)
        })
    }

    /// Judges only a violation of the property. Any other panic on the way is also found by a plain call.
    fn judge_property(&self, property: &Property, case: &TestCase, report: &Report) -> Verdict {
        let Ending::Panicked(panic) = &report.ending else {
            return Verdict::Excused;
        };
        let mut functions = property.functions.iter().map(|&id| &self.api[id]);
        let is_unmeant =
            property.force == Force::Convention && functions.any(|it| self.is_lossy(it));
        let provenance = case.provenance_for(self.catalog, property);
        if !is_breach(panic) || is_unmeant || provenance == Provenance::Stub {
            return Verdict::Excused;
        }
        let place = self.place_of(&self.api[property.functions[0]]);
        let field = property.lost_field(panic);
        let message = match &field {
            Some(field) => format!("{}: `{field}` differs", property.breach),
            None => property.breach.clone(),
        };
        Verdict::Fault(Finding {
            rank: Rank::of_provenance(provenance),
            field,
            ..self.finding(FindingKind::Property, &place, &message)
        })
    }

    /// Whether the function's docs say that it loses something, or it prints floats, which lose precision.
    fn is_lossy(&self, function: &Function) -> bool {
        let own = function
            .body
            .and_then(|(site, _)| self.instrumented.definition_of(site));
        let all = self.instrumented.all_definitions();
        let callees_in = |files: &[&Path]| {
            let mut near = all.clone();
            near.retain(|(file, _)| files.contains(file));
            let words = own.iter().flat_map(|it| &it.words);
            reached(&near, words, |it| {
                it.kind == definitions::DefinitionKind::Function
            })
        };
        // It may hand its work to a type of another file.
        let mut files = vec![function.file.as_path()];
        for (_, callee) in callees_in(&files) {
            let is_named = |it: &Definition| {
                it.kind == definitions::DefinitionKind::Struct && callee.words.contains(&it.name)
            };
            files.extend(all.iter().filter(|it| is_named(it.1)).map(|it| it.0));
        }
        let callees = callees_in(&files);
        let mut code = own.into_iter().chain(callees.into_iter().map(|(_, it)| it));
        let is_printer = !function.name.contains("parse") && function.name != "from_str";
        docs::tell_of_loss(&function.docs)
            || is_printer && code.any(|it| it.words.contains("f64") || it.words.contains("f32"))
    }

    fn place_of(&self, function: &Function) -> Place {
        let line = match function.body {
            Some((site, _)) => *self.instrumented.sites[site].site.lines.start(),
            None => function.line,
        };
        Place {
            file: function.file.clone(),
            line,
        }
    }

    fn finding(&self, kind: FindingKind, place: &Place, message: &str) -> Finding {
        Finding {
            kind,
            rank: Rank::Bug,
            file: self.workspace.relative(&place.file),
            line: place.line,
            message: message.to_owned(),
            diagram: None,
            field: None,
        }
    }

    fn circumstances<'c>(&'c self, run: &FailedRun<'_>, panic: &'c Panic) -> Circumstances<'c> {
        let Place { file, line } = &run.place;
        let text = self.instrumented.text_of(file).unwrap_or_default();
        let source = line
            .checked_sub(1)
            .and_then(|index| text.lines().nth(index as usize));
        let is_around = |function: &Function| {
            let probed = function
                .body
                .map(|(site, _)| &self.instrumented.sites[site]);
            probed.is_some_and(|it| it.file == *file && it.site.lines.contains(line))
        };
        let innermost = self.api.functions.iter().rfind(|it| is_around(it));
        Circumstances {
            message: &panic.message,
            source: source.unwrap_or_default(),
            is_raised_there: self
                .instrumented
                .original_of(Path::new(&panic.file))
                .is_some(),
            is_in_called: run.called.is_some_and(is_around),
            is_documented: run
                .called
                .into_iter()
                .chain(innermost)
                .any(|it| intent::may_panic(it, &panic.message)),
            has_large_number: has_large_number(run.case),
            blames_caller: self.is_in_harness(panic) && run.report.last_target.is_some(),
        }
    }

    fn is_in_harness(&self, panic: &Panic) -> bool {
        let file = Path::new(&panic.file);
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(HARNESS_FILE) && self.instrumented.original_of(file).is_none()
    }

    fn last_target(&self, report: &Report) -> Option<&CoverageTarget> {
        Some(self.goals.target(TargetId(report.last_target?)))
    }

    fn ended_in_called(&self, run: &FailedRun<'_>) -> bool {
        let last = self
            .last_target(run.report)
            .map(|target| self.goals.model(target.body));
        let last = last.map(|body| (SiteId(body.site), body.occurrence));
        last == run.called.and_then(|function| function.body)
    }

    /// The place of the panic if it is in the user's code, and otherwise that of the last probe.
    fn place(&self, called: Option<&Function>, report: &Report) -> Option<Place> {
        if let Ending::Panicked(panic) = &report.ending
            && let Some(file) = self.instrumented.original_of(Path::new(&panic.file))
        {
            return Some(Place {
                file,
                line: panic.line,
            });
        }
        let Some(target) = self.last_target(report) else {
            return called.map(|function| Place {
                file: function.file.clone(),
                line: function.line,
            });
        };
        let line = match report.ending {
            Ending::Panicked(_) => target.line,
            // A hang is stopped at an arbitrary line, so its whole function is named.
            _ => self.goals.model(target.body).line,
        };
        let file = self.instrumented.sites[self.goals.site(target.body)]
            .file
            .clone();
        Some(Place { file, line })
    }

    /// The finding for a deviation from a diagram. The panic's line is the row, and its message the state's number.
    fn nonconformance(&self, panic: &Panic) -> Finding {
        let index = panic.line as usize;
        let row = &self.diagrams.rows[index];
        let model = &self.diagrams.all[row.model];
        let state: Option<usize> = panic.message.parse().ok();
        let actual = state
            .and_then(|state| model.states.get(state))
            .map_or("another state", String::as_str);

        let file = self.workspace.relative(&model.file);
        let diagram = format!("{file}:{}", row.line);
        let call = self.diagrams.label(self.api, row);
        let expected = &row.outcome;
        let message = match row.kind {
            RowKind::Rule => format!("{call} does not give `{expected}`, as {diagram} says"),
            RowKind::Transition => {
                format!("{call} leads to `{actual}`, but {diagram} says `{expected}`")
            }
            RowKind::Ignored | RowKind::Unnamed => {
                format!("{call} leads to `{actual}`, but {diagram} has no such transition")
            }
        };
        let place = self.place_of(&self.api[row.function]);
        Finding {
            diagram: Some(Deviation {
                file,
                line: row.line,
                row: index,
                state: row.to.map(|_| expected.clone()),
            }),
            ..self.finding(FindingKind::Nonconformance, &place, &message)
        }
    }
}
