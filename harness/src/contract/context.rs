//! The state of the contract that runs on this thread.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::panic;
use std::rc::Rc;
use std::sync::Once;

use pi_conformance_selector::Projection;
use serde_json::Value;

use super::failure::Failure;
use crate::session::environment::TestEnvironment;
use crate::session::error::SessionResult;

thread_local! {
    static CURRENT: RefCell<Option<Rc<ContractContext>>> = const { RefCell::new(None) };
}

/// A value that a contract adds to its snapshot.
pub(super) enum SnapshotValue {
    Literal { label: String, value: Value },
    Schema { label: String, value: Value, opaque_paths: Vec<String> },
}

pub(super) struct ContractContext {
    pub environment: TestEnvironment,
    /// The surface that the contract claims to cover.
    pub covers: Vec<String>,
    pub failures: RefCell<Vec<Failure>>,
    pub check_count: Cell<usize>,
    pub steps: RefCell<Vec<&'static str>>,
    pub snapshot_values: RefCell<Vec<SnapshotValue>>,
    /// By process name.
    pub projections: RefCell<BTreeMap<String, Vec<Projection>>>,
    /// For each path that was read with a default, whether any of those reads found a value.
    pub read_paths: RefCell<BTreeMap<String, bool>>,
}

impl ContractContext {
    pub fn new(environment: TestEnvironment, covers: &[String]) -> Self {
        Self {
            environment,
            covers: covers.to_vec(),
            failures: RefCell::default(),
            check_count: Cell::new(0),
            steps: RefCell::default(),
            snapshot_values: RefCell::default(),
            projections: RefCell::default(),
            read_paths: RefCell::default(),
        }
    }

    /// Makes this the current context while `body` runs. A panic is recorded as a harness failure, and not printed.
    pub fn enter<T>(self: &Rc<Self>, body: impl FnOnce() -> T) -> T {
        static INSTALL_HOOK: Once = Once::new();
        INSTALL_HOOK.call_once(|| {
            let default_hook = panic::take_hook();
            panic::set_hook(Box::new(move |info| match find_context() {
                Some(context) => context.add_failure(Failure::Harness(info.to_string())),
                None => default_hook(info),
            }));
        });
        CURRENT.set(Some(self.clone()));
        let result = body();
        CURRENT.set(None);
        result
    }

    pub fn add_failure(&self, failure: Failure) {
        self.failures.borrow_mut().push(failure);
    }

    pub fn count_check(&self) {
        self.check_count.update(|count| count + 1);
    }
}

pub(super) fn find_context() -> Option<Rc<ContractContext>> {
    CURRENT.with_borrow(Clone::clone)
}

pub(super) fn get_context() -> Rc<ContractContext> {
    find_context().expect("this function requires a running contract")
}

pub(super) fn stop_with_failure(failure: Failure) -> ! {
    get_context().add_failure(failure);
    stop_contract()
}

/// Unlike a panic, this does not call the panic hook.
pub(super) fn stop_contract() -> ! {
    panic::resume_unwind(Box::new(()))
}

/// The value, or the end of the contract with the outcome that the error implies.
pub(super) fn unwrap_or_stop<T>(result: SessionResult<T>) -> T {
    result.unwrap_or_else(|error| stop_with_failure(error.into()))
}

/// The value, or an inconclusive end for a selector or path with a typo.
#[track_caller]
pub(super) fn unwrap_valid<T>(result: Result<T, impl Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
