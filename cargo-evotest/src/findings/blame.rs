//! Tells a fault from a panic that the code means, and finds its place in the user's source.

use std::path::{Path, PathBuf};

use evotest_runtime::model::{BROKEN_CONTRACT, DIAGRAM};
use evotest_runtime::protocol::{Ending, Panic, Report};

use crate::api::Function;
use crate::catalog::Kind;
use crate::findings::{Deviation, Finding, FindingKind, Judge, Verdict};
use crate::goals::PointId;
use crate::models::RowKind;
use crate::program::Program;
use crate::source::SiteId;
use crate::subject::Subject;

/// Panics of checks that a release build leaves out.
const DEBUG_ONLY: [&str; 2] = ["with overflow", "unsafe precondition"];

/// Panics that say only that the caller asked for too much memory.
const TOO_LARGE: [&str; 2] = ["capacity overflow", "Hash table capacity overflow"];

impl Subject<'_> {
    /// The place of the panic if it is in the user's code, and otherwise the last probe before the end.
    fn place(&self, called: Option<&Function>, report: &Report) -> Option<(PathBuf, u32)> {
        let own = if let Ending::Panicked(panic) = &report.ending {
            self.mirror
                .original_of(Path::new(&panic.file))
                .map(|file| (file, panic.line))
        } else {
            None
        };
        // A runaway is stopped at an arbitrary point, so it is put down to the function that it was in.
        let last = report
            .last_point
            .map(PointId)
            .map(|point| self.problem.goals.point(point))
            .map(|point| match report.ending {
                Ending::Panicked(_) => (self.file_of(point.body).to_owned(), point.line),
                _ => (
                    self.file_of(point.body).to_owned(),
                    self.problem.goals.setup.bodies[point.body].line,
                ),
            });
        own.or(last).or(called
            .filter(|it| it.is_local)
            .map(|it| (it.file.clone(), it.line)))
    }

    /// `actual` is the number of the state that the call came to.
    fn strayed(&self, index: usize, actual: &str) -> Finding {
        let row = &self.models.rows[index];
        let (model, function, outcome) = (
            &self.models.all[row.model],
            &self.api.functions[row.function],
            &row.outcome,
        );
        let (file, label) = (
            self.workspace.relative(&model.file),
            self.models.label(&self.api, row),
        );
        let actual = actual
            .parse()
            .ok()
            .and_then(|number: usize| model.states.get(number))
            .map_or("another state", String::as_str);
        let message = match row.kind {
            RowKind::Rule => format!(
                "{label} does not give `{outcome}`, as {file}:{} says",
                row.line
            ),
            RowKind::Transition => format!(
                "{label} leads to `{actual}`, but {file}:{} says `{outcome}`",
                row.line
            ),
            RowKind::Ignored | RowKind::Unnamed => {
                format!(
                    "{label} leads to `{actual}`, but {file}:{} has no such transition",
                    row.line
                )
            }
        };
        let diagram = Some(Deviation {
            file,
            line: row.line,
            row: index,
            state: row.to.map(|_| outcome.clone()),
        });
        let line = function.body.map_or(function.line, |(site, _)| {
            *self.mirror.sites[site].site.lines.start()
        });
        Finding {
            kind: FindingKind::Nonconformance,
            file: self.workspace.relative(&function.file),
            line,
            message,
            diagram,
        }
    }

    fn judge_panic(
        &self,
        called: Option<&Function>,
        report: &Report,
        panic: &Panic,
        (file, line): (&Path, u32),
    ) -> Option<Verdict> {
        let source = self
            .mirror
            .text_of(file)
            .and_then(|text| text.lines().nth((line as usize).checked_sub(1)?))
            .unwrap_or_default();
        let is_debug_only = source.contains("debug_assert")
            || DEBUG_ONLY.iter().any(|words| panic.message.contains(words));
        let is_around = |function: &&Function| {
            let site = function.body.map(|(site, _)| &self.mirror.sites[site]);
            site.is_some_and(|site| site.file == file && site.site.lines.contains(&line))
        };
        let inside = self.api.functions.iter().rfind(is_around);
        // These traits have no way to refuse but to panic.
        let must_panic = |function: &Function| {
            function
                .of_trait
                .as_ref()
                .is_some_and(|of| ["Index", "IndexMut"].contains(&of.std_name()))
        };
        let is_documented = called
            .into_iter()
            .chain(inside)
            .any(|function| function.documents_panics || must_panic(function));
        let is_located = self.mirror.original_of(Path::new(&panic.file)).is_some();
        let is_check = is_located
            && ["assert", "panic"].iter().any(|word| {
                source
                    .split_once('!')
                    .is_some_and(|(name, _)| name.contains(word))
            });
        // A bare assertion in a callee guards an invariant, not an argument.
        let is_refusal = is_check
            && (called.is_some_and(|function| is_around(&function))
                || !panic.message.starts_with("assertion"));
        // With `#[track_caller]`, the code itself blames its caller.
        let blames_caller = panic.file.contains("harness_") && report.last_point.is_some();
        match () {
            _ if TOO_LARGE.contains(&panic.message.as_str()) => Some(Verdict::Excused),
            // Any future may panic if it is polled when it has finished.
            _ if panic.message.contains("after completion") => Some(Verdict::Excused),
            _ if is_debug_only => (is_documented || is_refusal).then_some(Verdict::Excused),
            _ => (is_documented || is_refusal || blames_caller).then_some(Verdict::Meant),
        }
    }
}

impl Judge for Subject<'_> {
    fn judge(&self, program: &Program, report: &Report) -> Verdict {
        if let Ending::Panicked(panic) = &report.ending
            && panic.file == DIAGRAM
        {
            return Verdict::Fault(self.strayed(panic.line as usize, &panic.message));
        }
        let catalog = &self.problem.catalog;
        let Some(op) = program
            .statements
            .last()
            .map(|statement| &catalog[statement.op])
        else {
            return Verdict::Excused;
        };
        // A stand-in gives any answers, and so may break the laws of its trait.
        let has_stand_in = program
            .nodes(catalog)
            .iter()
            .any(|(ty, _)| catalog[*ty].is_stand_in);
        let called = op.function.map(|index| &self.api.functions[index]);
        let Some((file, line)) = self.place(called, report) else {
            return Verdict::Excused;
        };
        let (kind, message) = match &report.ending {
            // An iterator may be endless, and a dependency's fault is not the user's.
            _ if op.kind == Kind::Plumbing && !matches!(report.ending, Ending::Panicked(_))
                || called.is_some_and(|it| !it.is_local) =>
            {
                return Verdict::Excused;
            }
            Ending::Panicked(panic)
                if panic.message == "the future needs a reactor"
                    || op.function.is_none() && panic.file.contains("harness_") =>
            {
                return Verdict::Excused;
            }
            // A test can check the contract only of the function that it calls.
            Ending::Panicked(panic) if panic.message.starts_with(BROKEN_CONTRACT) => {
                let broken = report.last_point.map(PointId).map(|point| {
                    &self.problem.goals.setup.bodies[self.problem.goals.point(point).body]
                });
                if broken.map(|body| (SiteId(body.site), body.occurrence))
                    != called.and_then(|function| function.body)
                {
                    return Verdict::Excused;
                }
                (FindingKind::Contract, panic.message.clone())
            }
            Ending::Panicked(panic) => match self.judge_panic(called, report, panic, (&file, line))
            {
                Some(verdict) => return verdict,
                None if has_stand_in => return Verdict::Excused,
                None => (FindingKind::Panic, panic.message.clone()),
            },
            Ending::OutOfFuel | Ending::TimedOut => {
                (FindingKind::Hang, "it does not return".to_owned())
            }
            Ending::StackOverflow => (FindingKind::Crash, "it overflows the stack".to_owned()),
            Ending::Crashed(signal) => (
                FindingKind::Crash,
                format!("the process is killed by signal {signal}"),
            ),
            _ => return Verdict::Excused,
        };
        Verdict::Fault(Finding {
            kind,
            file: self.workspace.relative(&file),
            line,
            message,
            diagram: None,
        })
    }
}
