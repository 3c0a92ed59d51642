//! QG-006: Pi's time to start, to report a provider error and to exit, and the processes that it leaves running.

use std::cell::Cell;
use std::fmt;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use pi_conformance_harness::prelude::*;
use pi_conformance_harness::process::tree::get_resident_bytes;
use pi_conformance_harness::{ContractResult, Outcome, TestTarget};
use serde::Serialize;

use super::cpu_contention::{Stopwatch, Timing};
use super::scenario::{build_result, run_as_contract};

const FAILURE_BUDGET_MS: u64 = 10_000;

#[derive(Clone, Copy, Serialize)]
pub struct PerformanceOptions {
    /// The number of cold starts, and of warm starts.
    #[serde(rename = "samples")]
    pub sample_count: NonZeroUsize,
    pub cold_budget_ms: u64,
    pub warm_budget_ms: u64,
}

impl PerformanceOptions {
    /// Enough for the cleanup check.
    pub(crate) const WITHOUT_BUDGETS: Self =
        Self { sample_count: NonZeroUsize::MIN, cold_budget_ms: u64::MAX, warm_budget_ms: u64::MAX };
}

/// One sampling run, which both checks of QG-006 evaluate.
pub(crate) struct PerformanceRun {
    pub cleanup_result: ContractResult,
    /// None if the run stopped early.
    pub measurements: Option<PerformanceMeasurements>,
}

impl PerformanceRun {
    pub fn measure(target: &TestTarget, options: PerformanceOptions) -> Self {
        // Without the suite's shared compile cache, Pi has only what it keeps in its own profile.
        let mut target = target.clone();
        target.compile_cache = None;
        let measurements = Cell::new(None);
        let cleanup_result =
            run_as_contract(&target, async || measurements.set(Some(take_measurements(options).await)));
        Self { cleanup_result, measurements: measurements.take() }
    }

    pub fn check_budgets(&self) -> ContractResult {
        let Some(measurements) = &self.measurements else {
            let details = vec!["the samples could not be taken".into()];
            return ContractResult { details, ..self.cleanup_result.clone() };
        };
        let PerformanceMeasurements { options, cold, warm, .. } = measurements;
        evaluate_budgets(&[
            BudgetedTime {
                label: "p95 of a cold start",
                budget_ms: options.cold_budget_ms,
                measured_ms: cold.ready_ms.p95,
                uncontended_ms: cold.uncontended_ready_ms.p95,
            },
            BudgetedTime {
                label: "p95 of a warm start",
                budget_ms: options.warm_budget_ms,
                measured_ms: warm.ready_ms.p95,
                uncontended_ms: warm.uncontended_ready_ms.p95,
            },
            BudgetedTime {
                label: "the time to settle after a provider error",
                budget_ms: FAILURE_BUDGET_MS,
                measured_ms: measurements.failure_settles_ms,
                uncontended_ms: measurements.uncontended_failure_ms,
            },
        ])
    }
}

struct BudgetedTime {
    label: &'static str,
    budget_ms: u64,
    measured_ms: u64,
    uncontended_ms: u64,
}

/// An exceeded budget is Pi's fault only if the wait for a CPU cannot explain it.
fn evaluate_budgets(times: &[BudgetedTime]) -> ContractResult {
    let mut details = Vec::new();
    for BudgetedTime { label, budget_ms, measured_ms, uncontended_ms } in times {
        if uncontended_ms > budget_ms {
            details.push(format!("{label}: expected at most {budget_ms} ms, measured {measured_ms} ms"));
        } else if measured_ms > budget_ms {
            details.push(format!(
                "{label}: measured {measured_ms} ms against a budget of {budget_ms} ms, but up to {} ms of that was \
                 spent waiting for a CPU. The machine is busy: rerun on an idle one",
                measured_ms - uncontended_ms
            ));
        }
    }
    let outcome = if times.iter().any(|time| time.uncontended_ms > time.budget_ms) {
        Outcome::DoesNotHold
    } else if details.is_empty() {
        Outcome::Holds
    } else {
        Outcome::Inconclusive
    };
    build_result(outcome, details)
}

#[derive(Clone, Serialize)]
pub(crate) struct PerformanceMeasurements {
    #[serde(flatten)]
    options: PerformanceOptions,
    cold: StartupStatistics,
    warm: StartupStatistics,
    failure_settles_ms: u64,
    #[serde(skip)]
    uncontended_failure_ms: u64,
    /// As Pi reports it, with one extension, one skill and one prompt template.
    resource_loading_ms: Option<u64>,
}

impl PerformanceMeasurements {
    pub fn format_lines(&self) -> Vec<String> {
        let heading = format!("p50 / p95 / max of {} samples", self.options.sample_count);
        let resource_loading = match self.resource_loading_ms {
            Some(milliseconds) => format!("takes {milliseconds} ms"),
            None => "is not reported by this Pi".into(),
        };
        vec![
            format!("Cold, {heading}: {}.", self.cold),
            format!("Warm, {heading}: {}.", self.warm),
            format!("A failure settles in {} ms. Resource loading {resource_loading}.", self.failure_settles_ms),
        ]
    }
}

#[derive(Clone, Serialize)]
struct StartupStatistics {
    ready_ms: Percentiles,
    #[serde(skip)]
    uncontended_ready_ms: Percentiles,
    rss_mib: Percentiles,
    exit_ms: Percentiles,
}

impl fmt::Display for StartupStatistics {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "ready {} ms, RSS {} MiB, exit {} ms", self.ready_ms, self.rss_mib, self.exit_ms)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Percentiles {
    p50: u64,
    p95: u64,
    max: u64,
}

impl Percentiles {
    /// By nearest rank, so that each percentile is a measured value. `values` must not be empty.
    fn from_values(values: impl IntoIterator<Item = u64>) -> Self {
        let mut values: Vec<u64> = values.into_iter().collect();
        values.sort_unstable();
        let get_percentile = |percent: usize| values[(values.len() * percent).div_ceil(100) - 1];
        Self { p50: get_percentile(50), p95: get_percentile(95), max: get_percentile(100) }
    }
}

impl fmt::Display for Percentiles {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} / {} / {}", self.p50, self.p95, self.max)
    }
}

async fn take_measurements(options: PerformanceOptions) -> PerformanceMeasurements {
    // This process also creates the profile that the warm starts reuse.
    let warm_up = Pi::with_name("warm-up")
        .with_replies([reply_with_http_error(500, "server_error", "internal error")])
        .with_env("PI_TIMING", "1")
        .without_flag("--no-skills")
        .without_flag("--no-prompt-templates")
        .with_extension("send-message")
        .with_file("agent/skills/weigh/SKILL.md", "---\nname: weigh\ndescription: Weighs.\n---\nWeigh it.\n")
        .with_file("agent/prompts/greet.md", "Say hello.\n")
        .start_rpc()
        .await;
    let stopwatch = Stopwatch::start(Some(warm_up.pid()));
    check_that("stop reason after HTTP 500", warm_up.run_turn("go").await.stop_reason(), eq("error"));
    let failure_timing = stopwatch.stop(warm_up.pid());
    warm_up.close_and_wait().await;
    let resource_loading_times = find_captures(r"createAgentSessionRuntime: (\d+)ms", &warm_up.stderr());

    PerformanceMeasurements {
        options,
        cold: measure_startups("cold", options.sample_count, |pi| pi).await,
        warm: measure_startups("warm", options.sample_count, |pi| pi.with_profile_of(&warm_up)).await,
        failure_settles_ms: to_milliseconds(failure_timing.elapsed),
        uncontended_failure_ms: to_milliseconds(failure_timing.uncontended),
        resource_loading_ms: resource_loading_times.first().and_then(|milliseconds| milliseconds.parse().ok()),
    }
}

struct StartupSample {
    ready: Timing,
    resident_bytes: u64,
    exit: Duration,
}

async fn measure_startups(name: &str, sample_count: NonZeroUsize, configure: impl Fn(Pi) -> Pi) -> StartupStatistics {
    let mut samples = Vec::new();
    for number in 1..=sample_count.get() {
        let sample_name = format!("{name}-{number}");
        samples.push(measure_startup(&sample_name, configure(Pi::with_name(&sample_name))).await);
    }
    let summarize = |select: fn(&StartupSample) -> u64| Percentiles::from_values(samples.iter().map(select));
    StartupStatistics {
        ready_ms: summarize(|sample| to_milliseconds(sample.ready.elapsed)),
        uncontended_ready_ms: summarize(|sample| to_milliseconds(sample.ready.uncontended)),
        rss_mib: summarize(|sample| sample.resident_bytes >> 20),
        exit_ms: summarize(|sample| to_milliseconds(sample.exit)),
    }
}

async fn measure_startup(name: &str, pi: Pi) -> StartupSample {
    let stopwatch = Stopwatch::start(None);
    let pi = pi.start_rpc().await;
    let ready = stopwatch.stop(pi.pid());
    let resident_bytes = get_resident_bytes(pi.pid());
    assert_precondition("resident memory in bytes", resident_bytes, is_at_least(1));

    let closed = Instant::now();
    let transcript = pi.close_and_wait().await;
    let exit = closed.elapsed();
    check_that(&format!("exit code of {name}"), transcript.find_last("exit").get_path("code"), eq(0));
    check_that(&format!("processes left by {name}"), pi.list_descendants(), has_length(0));
    StartupSample { ready, resident_bytes: resident_bytes.unwrap_or_default(), exit }
}

fn to_milliseconds(duration: Duration) -> u64 {
    duration.as_millis() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(vec![7], Percentiles { p50: 7, p95: 7, max: 7 })]
    #[case(vec![5, 1, 4, 2, 3], Percentiles { p50: 3, p95: 5, max: 5 })]
    #[case((1..=40).collect(), Percentiles { p50: 20, p95: 38, max: 40 })]
    fn computes_percentiles_by_nearest_rank(#[case] values: Vec<u64>, #[case] expected: Percentiles) {
        assert_eq!(Percentiles::from_values(values), expected);
    }

    #[rstest::rstest]
    #[case::within_budget(100, 90, Outcome::Holds)]
    #[case::busy_machine(300, 100, Outcome::Inconclusive)]
    #[case::slow_pi(300, 101, Outcome::DoesNotHold)]
    fn attributes_an_exceeded_budget(#[case] measured_ms: u64, #[case] uncontended_ms: u64, #[case] expected: Outcome) {
        let time = BudgetedTime { label: "start", budget_ms: 100, measured_ms, uncontended_ms };
        assert_eq!(evaluate_budgets(&[time]).outcome, expected);
    }
}
