//! A library or binary that is read and built, and the part of it that each later stage is given.

use std::path::PathBuf;

use anyhow::Result;
use tracing::info_span;

use super::build::Built;
use super::context::Context;
use super::reading::Reading;
use crate::build::instrumented::InstrumentedCopy;
use crate::execute::pool::{Launch, WorkerPool};
use crate::execute::system::confine::Confinement;
use crate::findings::SourceJudge;
use crate::maintain::{Author, StoredFile};
use crate::project::cargo::{TestBuilds, Unit, Workspace};
use crate::report::inventory::Inventory;
use crate::write::layout::Layout;
use crate::write::plan::{Features, Planner};
use crate::write::tree::Changes;
use crate::write::verify::stage::Toolchain;

pub struct CargoTarget<'a> {
    pub workspace: &'a Workspace,
    pub unit: &'a Unit,
    /// Holds all that is built for it.
    pub folder: PathBuf,
    pub instrumented: InstrumentedCopy,
    pub reading: Reading,
    pub built: Built,
    features: Features,
    /// `None` where no test is written into the tree.
    test_builds: Option<TestBuilds<'a>>,
    confinement: Confinement,
}

impl<'a> CargoTarget<'a> {
    pub fn new(
        context: &'a Context,
        unit: &'a Unit,
        instrumented: InstrumentedCopy,
        reading: Reading,
        built: Built,
    ) -> Self {
        Self {
            workspace: &context.workspace,
            unit,
            folder: context.folder(unit),
            instrumented,
            reading,
            built,
            features: Features {
                declared: unit.package.features.clone(),
                enabled: unit.rustc.features().map(str::to_owned).collect(),
                system: unit.cfg.clone(),
                of_target: unit.target.required_features.clone(),
            },
            test_builds: (!context.request.compares())
                .then(|| TestBuilds::new(&context.workspace, unit)),
            confinement: context
                .confinement
                .with_libraries(unit.rustc.library_folders(&context.workspace.work)),
        }
    }

    /// Reads the files of earlier runs, and makes their tests the seeds of the problem.
    pub fn read_earlier_tests(&mut self, changes: &Changes) -> Result<Vec<StoredFile>> {
        let _span = info_span!("read").entered();
        let files = self.author().read(changes)?;
        self.seed_with(files.iter());
        Ok(files)
    }

    pub fn seed_with<'f>(&mut self, files: impl Iterator<Item = &'f StoredFile>) {
        let cases = files.flat_map(|file| &file.cases);
        self.built.problem.seeds = cases.map(|(_, it)| it.case.clone()).collect();
    }

    pub fn start_workers(&self, context: &Context) -> Result<WorkerPool> {
        let temp_dir = self.folder.join("scratch");
        if temp_dir.exists() {
            fs_err::remove_dir_all(&temp_dir)?;
        }
        fs_err::create_dir_all(&temp_dir)?;
        let launch = Launch {
            confinement: self.confinement.clone(),
            program: self.built.worker.clone(),
            folder: self.unit.folder().to_owned(),
            temp_dir: fs_err::canonicalize(temp_dir)?,
            secrets: self.built.secrets.clone(),
        };
        let setup = &self.built.problem.goals.setup;
        Ok(WorkerPool::new(
            launch,
            setup,
            context.request.cargo.job_count(),
        ))
    }

    /// For `suite`.
    pub fn judge(&self) -> SourceJudge<'_> {
        SourceJudge {
            workspace: self.workspace,
            instrumented: &self.instrumented,
            api: &self.reading.api,
            diagrams: &self.reading.diagrams,
            catalog: &self.built.problem.catalog,
            goals: &self.built.problem.goals,
        }
    }

    /// For `output`.
    pub fn author(&self) -> Author<'_> {
        let Reading {
            api,
            choices,
            diagrams,
            dependencies,
            ..
        } = &self.reading;
        Author {
            planner: Planner {
                api,
                catalog: &self.built.problem.catalog,
                goals: &self.built.problem.goals,
                instrumented: &self.instrumented,
                choices,
                diagrams,
                features: &self.features,
            },
            layout: Layout {
                unit: self.unit,
                api,
                instrumented: &self.instrumented,
                dependencies,
            },
            tools: Toolchain {
                workspace: self.workspace,
                folder: &self.folder,
                confinement: &self.confinement,
                secrets: &self.built.secrets,
                test_builds: self.test_builds.as_ref(),
            },
        }
    }

    /// For `report`.
    pub fn inventory(&self) -> Inventory<'_> {
        Inventory {
            workspace: self.workspace,
            crate_name: self.unit.crate_name(),
            instrumented: &self.instrumented,
            api: &self.reading.api,
            choices: &self.reading.choices,
            catalog: &self.built.problem.catalog,
            obstacles: &self.built.obstacles,
            owners: &self.built.owners,
            unfocused: &self.built.unfocused,
        }
    }
}
