//! A library or binary that is read and built, and the part of it that each later stage is given.

use std::path::PathBuf;

use anyhow::Result;
use tracing::info_span;

use super::Context;
use super::build::Built;
use super::read::Reading;
use crate::cargo::{TestBuilds, Unit, Workspace};
use crate::exec::pool::{Launch, WorkerPool};
use crate::findings::Blame;
use crate::mirror::Mirror;
use crate::output::{Author, Features, Layout, Planner, StoredFile, Toolchain};
use crate::report::inventory::Inventory;
use crate::system::confine::Confinement;
use crate::tree::Changes;

pub struct Target<'a> {
    pub workspace: &'a Workspace,
    pub unit: &'a Unit,
    /// Holds all that is built for it.
    pub folder: PathBuf,
    pub mirror: Mirror,
    pub reading: Reading,
    pub built: Built,
    features: Features,
    /// `None` where no test is written into the tree.
    test_builds: Option<TestBuilds<'a>>,
    confinement: Confinement,
}

impl<'a> Target<'a> {
    pub fn new(
        context: &'a Context,
        unit: &'a Unit,
        mirror: Mirror,
        reading: Reading,
        built: Built,
    ) -> Self {
        Self {
            workspace: &context.workspace,
            unit,
            folder: context.folder(unit),
            mirror,
            reading,
            built,
            features: Features {
                declared: unit.package.features.clone(),
                enabled: unit.rustc.features().map(str::to_owned).collect(),
                system: unit.cfg.clone(),
                of_target: unit.target.required_features.clone(),
            },
            test_builds: (!context.options.compares())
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
        let programs = files.flat_map(|file| &file.programs);
        self.built.problem.seeds = programs.map(|(_, it)| it.program.clone()).collect();
    }

    pub fn start_workers(&self, context: &Context) -> Result<WorkerPool> {
        let scratch = self.folder.join("scratch");
        if scratch.exists() {
            fs_err::remove_dir_all(&scratch)?;
        }
        fs_err::create_dir_all(&scratch)?;
        let launch = Launch {
            confinement: self.confinement.clone(),
            program: self.built.worker.clone(),
            folder: self.unit.folder().to_owned(),
            scratch: fs_err::canonicalize(scratch)?,
            secrets: self.built.secrets.clone(),
        };
        let setup = &self.built.problem.goals.setup;
        Ok(WorkerPool::new(launch, setup, context.options.cargo.jobs()))
    }

    /// For `suite`.
    pub fn judge(&self) -> Blame<'_> {
        Blame {
            workspace: self.workspace,
            mirror: &self.mirror,
            api: &self.reading.api,
            models: &self.reading.models,
            catalog: &self.built.problem.catalog,
            goals: &self.built.problem.goals,
        }
    }

    /// For `output`.
    pub fn author(&self) -> Author<'_> {
        let Reading {
            api,
            choices,
            models,
            dependencies,
            ..
        } = &self.reading;
        Author {
            planner: Planner {
                api,
                catalog: &self.built.problem.catalog,
                goals: &self.built.problem.goals,
                mirror: &self.mirror,
                choices,
                models,
                features: &self.features,
            },
            layout: Layout {
                unit: self.unit,
                api,
                mirror: &self.mirror,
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
            mirror: &self.mirror,
            api: &self.reading.api,
            choices: &self.reading.choices,
            catalog: &self.built.problem.catalog,
            obstacles: &self.built.obstacles,
            owners: &self.built.owners,
            unfocused: &self.built.unfocused,
        }
    }
}
