//! The state of one test: its temporary directory and its processes.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use futures_util::future::join_all;
use pi_conformance_install::{Target, UnresolvedImport};

use super::error::{ActionContext, SessionError, SessionResult};
use super::machine;
use super::monitor::Monitor;
use super::process::ProcessSession;
use super::target::TestTarget;
use crate::process::TempDirectory;

/// Start processes inside [`TestEnvironment::run`]. Their transcripts and files can be read until this is dropped.
pub struct TestEnvironment {
    test_target: TestTarget,
    pub(crate) monitor: Rc<Monitor>,
    pub(super) processes: RefCell<Vec<Rc<ProcessSession>>>,
    loaded_fixtures: RefCell<BTreeSet<String>>,
    standalone_target: OnceCell<Target>,
    temp_directory: OnceCell<TempDirectory>,
}

impl TestEnvironment {
    pub fn new(test_target: &TestTarget) -> Self {
        Self {
            test_target: test_target.clone(),
            monitor: Rc::new(Monitor { timeout: test_target.wait_timeout, ..Monitor::default() }),
            processes: RefCell::default(),
            loaded_fixtures: RefCell::default(),
            standalone_target: OnceCell::new(),
            temp_directory: OnceCell::new(),
        }
    }

    /// Runs `body` on this thread, then ends every process that it started.
    ///
    /// A fault of the machine takes precedence over the result of `body`, which may only be its consequence.
    pub fn run<T>(&self, body: impl Future<Output = SessionResult<T>>) -> SessionResult<T> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().with_action("start a runtime")?;
        let result = tokio::task::LocalSet::new().block_on(&runtime, async {
            let result = body.await;
            join_all(self.processes().iter().map(|process| process.shut_down())).await;
            result
        });
        self.check_resources()?;
        if result.is_err() {
            machine::check_process_limit()?;
        }
        let value = result?;
        self.monitor.background_errors.borrow().first().map_or(Ok(value), |error| Err(error.clone()))
    }

    pub fn test_target(&self) -> &TestTarget {
        &self.test_target
    }

    pub fn processes(&self) -> Vec<Rc<ProcessSession>> {
        self.processes.borrow().clone()
    }

    /// Paths below `fixtures/`.
    pub fn loaded_fixtures(&self) -> BTreeSet<String> {
        self.loaded_fixtures.borrow().clone()
    }

    /// A file or directory below `fixtures/`. Never write to it.
    pub fn get_fixture_path(&self, path: &str) -> SessionResult<PathBuf> {
        let fixture_path = self.test_target.fixtures_directory().join(path);
        fixture_path.metadata().with_action(format_args!("find the fixture {}", fixture_path.display()))?;
        self.loaded_fixtures.borrow_mut().insert(path.into());
        Ok(fixture_path)
    }

    /// The directory of this test, which is created on first use.
    pub fn get_temp_directory(&self) -> SessionResult<&Path> {
        if let Some(path) = self.existing_temp_directory() {
            return Ok(path);
        }
        let action = format!("create a directory in {}", env::temp_dir().display());
        let parent = dunce::canonicalize(env::temp_dir()).with_action(&action)?;
        machine::check_temp_path_length(&parent)?;
        machine::check_free_space(&parent)?;
        let directory = TempDirectory::create_in(&parent).with_action(action)?;
        Ok(self.temp_directory.get_or_init(|| directory).path())
    }

    pub(crate) fn existing_temp_directory(&self) -> Option<&Path> {
        self.temp_directory.get().map(TempDirectory::path)
    }

    /// The target, or its standalone build.
    pub(super) fn get_target(&self, is_standalone: bool) -> SessionResult<&Target> {
        let TestTarget { target, cache, .. } = &self.test_target;
        match self.standalone_target.get() {
            _ if !is_standalone => Ok(target),
            Some(standalone) => Ok(standalone),
            None => match target.build_standalone(cache, self.get_temp_directory()?) {
                Err(error) if error.is::<UnresolvedImport>() => Err(SessionError::UnresolvedImport),
                result => result.with_action("compile Pi").map(|build| self.standalone_target.get_or_init(|| build)),
            },
        }
    }

    fn check_resources(&self) -> SessionResult<()> {
        if let Some(directory) = self.existing_temp_directory() {
            machine::check_free_space(directory.parent().unwrap_or(directory))?;
        }
        for process in self.processes() {
            machine::check_output_for_exhaustion(&process.stderr_bytes.borrow())?;
            machine::check_output_for_exhaustion(&process.stdout_bytes.borrow())?;
        }
        Ok(())
    }
}
