#![cfg(unix)]

use std::fs;

use assert_cmd::Command;
use pi_conformance_install::PACKAGE;
use predicates::prelude::*;
use predicates::str::contains;
use rstest::rstest;
use serde_json::{Value, json};

use crate::install::UserEnvironment;
use crate::mock_registry::{MockRegistry, PUBLISH_TIME, build_manifest};
use crate::support::{
    CHECKOUT, MIDDLE, NEW, OLD, OVERRIDE, PiCopy, RETURNED, assert_json_output, build_cli, get_executable,
    resolve_release,
};

/// Listed by the registry, which has no tarball for it.
const UNINSTALLABLE: &str = "1.99.0";

/// A registry that lists three real releases, which are in the cache, and serves no tarball.
struct ThreeReleases(MockRegistry);

impl ThreeReleases {
    fn start() -> Self {
        let releases = Self(MockRegistry::start());
        for version in [OLD, MIDDLE, NEW] {
            resolve_release(version);
            releases.list_version(version);
        }
        releases
    }

    fn list_version(&self, version: &str) {
        self.0.edit_packument(PACKAGE, |packument| {
            packument["versions"][version] = json!({"name": PACKAGE, "version": version});
            packument["dist-tags"]["latest"] = version.into();
        });
    }

    fn build_bisect(&self, args: &[&str]) -> Command {
        let mut bisect = build_cli(&["bisect", "--from", OLD]);
        bisect.args(args).env("npm_config_registry", self.0.url()).env("npm_config_noproxy", "127.0.0.1");
        bisect
    }

    fn build_script_bisect(&self, options: &[&str], script: &str) -> Command {
        self.build_bisect(&[options, &["--", "sh", "-c", script]].concat())
    }
}

/// A script that runs one shell command for each of the three releases.
fn build_script([old, middle, new]: [&str; 3]) -> String {
    format!("case $PI_UNDER_TEST in */{OLD}*) {old};; */{MIDDLE}*) {middle};; *) {new};; esac")
}

fn summarize_boundaries(report: &Value) -> Vec<Value> {
    let summarize = |boundary: &Value| {
        json!([boundary["before"], boundary["after"], boundary["changes"][0]["change"], boundary["skipped"]])
    };
    report["boundaries"].as_array().unwrap().iter().map(summarize).collect()
}

#[test]
fn a_recorded_boundary_is_confirmed_and_reported() {
    let releases = ThreeReleases::start();
    let output = releases.build_bisect(&[RETURNED]).assert().success();
    output
        .stdout(contains(format!("**Fixed between {OLD} and {MIDDLE}.**")))
        .stdout(contains("The registry lacks 0.84.3, 0.84.4,"))
        .stdout(contains("## [0.99.0] - 2026-09-29").and(contains("## [0.84.2]").not()))
        .stdout(contains("+  tool_execution_end probe isError=true"))
        .stdout(contains(format!("pi-conformance diff {OLD} {MIDDLE} --rerun {RETURNED}")))
        .stdout(contains("2 were run and 1 read from the ledger"));
}

#[test]
fn a_command_runs_on_each_release_and_expects_the_first() {
    let script =
        format!(r#"test "$PI_CONFORMANCE_EXPECT" = {OLD} && ! grep -qF '## [{NEW}]' "$PI_UNDER_TEST/CHANGELOG.md""#);
    let report = assert_json_output(&mut ThreeReleases::start().build_script_bisect(&["--json"], &script), 0);
    assert_eq!(summarize_boundaries(&report), [json!([MIDDLE, NEW, "regressed", []])]);
    let newest = resolve_release(NEW);
    assert_eq!(report["boundaries"][0]["published"][1], json!(newest.published));
    assert_eq!(report["locations"][NEW], json!(newest.location()));
}

#[test]
fn a_bug_of_one_release_is_found_only_with_all() {
    let (releases, script) = (ThreeReleases::start(), build_script(["true", "false", "true"]));
    let output = releases.build_script_bisect(&[], &script).assert();
    output.code(1).stdout(contains("No boundary was found").and(contains("`--all`")));

    let report = assert_json_output(&mut releases.build_script_bisect(&["--all", "--json"], &script), 0);
    let expected = [json!([OLD, MIDDLE, "regressed", []]), json!([MIDDLE, NEW, "fixed", []])];
    assert_eq!(summarize_boundaries(&report), expected);
}

#[test]
fn exit_code_125_skips_a_release() {
    let script = build_script(["false", "exit 125", "true"]);
    let report = assert_json_output(&mut ThreeReleases::start().build_script_bisect(&["--json"], &script), 0);
    assert_eq!(summarize_boundaries(&report), [json!([OLD, NEW, "fixed", [MIDDLE]])]);
}

#[rstest]
fn exit_codes_from_126_abort_the_bisection(
    #[values("exit 126", "no-such-program", "exit 128", "kill $$")] failure: &str,
) {
    let output = ThreeReleases::start().build_script_bisect(&[], &build_script(["true", "true", failure])).assert();
    output.code(125).stdout("").stderr(contains(format!("aborted on Pi {NEW}")));
}

#[test]
fn an_uninstallable_end_is_inconclusive() {
    let releases = ThreeReleases::start();
    releases.list_version(UNINSTALLABLE);
    let output = releases.build_script_bisect(&[], "true").assert().code(125);
    output.stdout(
        contains(format!("Inconclusive: {UNINSTALLABLE} could not be tested")).and(contains("could not install")),
    );
}

#[test]
fn an_untestable_release_makes_an_exhaustive_search_inconclusive() {
    let script = build_script(["true", "exit 125", "true"]);
    let report =
        assert_json_output(&mut ThreeReleases::start().build_script_bisect(&["--all", "--json"], &script), 125);
    assert_eq!(report["unchanged"][0]["missing"], json!([MIDDLE]));
}

#[test]
fn a_flaky_command_gets_no_boundary() {
    let (releases, directory) = (ThreeReleases::start(), tempfile::tempdir().unwrap());
    let only_the_first_run_succeeds = "mkdir ran";
    let output = releases.build_script_bisect(&[], only_the_first_run_succeeds).current_dir(&directory).assert();
    output.code(125).stdout(contains(format!("is flaky: two runs on {OLD} differ")).and(contains("Broke").not()));
}

#[test]
fn an_unknown_version_lists_the_nearest_releases() {
    let releases = ThreeReleases::start();
    let output = releases.build_script_bisect(&["--to", "1.4.1"], "true").assert().code(125);
    output.stderr(contains(format!("nearest: {MIDDLE} and {NEW}")));
    releases.build_script_bisect(&["--to", OLD], "true").assert().code(129).stderr(contains("must be older"));
}

#[test]
fn a_command_that_exceeds_the_timeout_fails() {
    let (releases, script) = (ThreeReleases::start(), build_script(["true", "true", "yes"]));
    let report = assert_json_output(&mut releases.build_script_bisect(&["--timeout", "3", "--json"], &script), 0);
    assert_eq!(summarize_boundaries(&report), [json!([MIDDLE, NEW, "regressed", []])]);
    assert!(report["boundaries"][0]["changes"][0]["details"].as_str().unwrap().contains("timed out after 3 s"));
}

#[test]
fn the_output_is_not_spooled_to_a_file() {
    // The file size limit, in blocks of 512 bytes, applies only to a regular file.
    let script = "ulimit -f 8; yes | head -c 10000000 && echo last line";
    let output = ThreeReleases::start().build_script_bisect(&[], script).assert().code(1);
    output.stdout(contains("succeeds on both").and(contains("y\n  last line")));
}

#[test]
fn a_process_that_one_run_leaves_is_gone_before_the_next() {
    let (releases, directory) = (ThreeReleases::start(), tempfile::tempdir().unwrap());
    let script = "if kill -0 $(cat pid); then exit 1; fi; sleep 60 & echo $! > pid";
    releases
        .build_script_bisect(&[], script)
        .current_dir(&directory)
        .assert()
        .code(1)
        .stdout(contains("succeeds on both"));
    Command::new("sh").args(["-c", "kill -0 $(cat pid)"]).current_dir(&directory).assert().failure();
}

#[test]
fn a_release_that_the_command_edits_is_reinstalled_for_the_second_run() {
    let user = UserEnvironment::with_one_release();
    user.registry.publish(&build_manifest("1.2.0"), PUBLISH_TIME);
    let script = r#"version=$(pi); echo > "$PI_UNDER_TEST/dist/cli.js"; test "$version" = 1.0.0"#;
    let output = user.build_cli(&["bisect", "--from", "1.0.0", "--", "sh", "-c", script]).assert();
    output.success().stdout(contains("Broke between 1.0.0 and 1.2.0"));
}

#[rstest]
fn secrets_are_masked_in_the_report(#[values(&["--json"][..], &[])] options: &[&str]) {
    let script =
        format!("echo key=$DEPLOY_TOKEN/$OPENAI_API_KEY first-secret; {}", build_script(["true", "true", "false"]));
    let releases = ThreeReleases::start();
    let mut bisect = releases.build_script_bisect(&[options, &["--keep-env", "OPENAI_API_KEY"]].concat(), &script);
    let output = bisect.env("DEPLOY_TOKEN", "first-secret").env("OPENAI_API_KEY", "second-secret").assert().success();
    output.stdout(contains("key=***/*** ***").and(contains("-secret").not()));
}

#[test]
fn an_inconclusive_contract_under_nextest_is_not_a_failure() {
    // The launcher is a wrapper script, so a contract that needs the package has no result.
    let nextest = "PI_UNDER_TEST=$(command -v pi) cargo nextest run --test contracts --profile default \
                   --run-ignored all third_parties_have_an_integrity";
    let releases = ThreeReleases::start();
    let mut bisect = releases.build_script_bisect(&["--json"], &build_script(["true", "true", nextest]));

    let report = assert_json_output(bisect.current_dir(CHECKOUT), 125);

    assert_eq!(report["boundaries"], json!([]));
    let reason = report["untestable"][0]["reason"].as_str().unwrap();
    assert!(reason.starts_with("a contract was inconclusive: exit code 100"), "{reason}");
}

#[test]
fn git_bisect_finds_one_bad_commit_among_twenty() {
    let (unbuildable_commit, bad_commit) = (10, 13);
    let mut pi = PiCopy::from_release(NEW);
    let (root, git_config) = (pi.path().to_owned(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&git_config, "[user]\nname = Test\nemail = test@example.com\n[core]\ncompression = 0\n").unwrap();
    let run_git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.args(args).current_dir(&root).env("GIT_CONFIG_GLOBAL", git_config.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        git.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").assert().success()
    };
    run_git(&["init"]);
    for commit in 1..=20 {
        if commit == bad_commit {
            pi = pi.without_error_override();
        }
        fs::write(pi.resolve_path("build.sh"), format!("exit {} # {commit}", u8::from(commit == unbuildable_commit)))
            .unwrap();
        run_git(&["add", "build.sh", "package.json", "dist/bundle"]);
        run_git(&["commit", "--message", &format!("commit {commit}")]);
    }

    run_git(&["bisect", "start", "HEAD", "HEAD~19"]);
    let step = format!(r#"sh build.sh || exit 125; "$0" run --pi . --expect {NEW} {OVERRIDE}"#);
    run_git(&["bisect", "run", "sh", "-c", &step, get_executable().to_str().unwrap()]);

    run_git(&["log", "-1", "--format=%s", "refs/bisect/bad"]).stdout(format!("commit {bad_commit}\n"));
    run_git(&["bisect", "log"]).stdout(contains("# skip:").and(contains("# first bad commit")));
}
