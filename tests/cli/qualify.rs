use std::fs;
use std::path::Path;
use std::process::Stdio;

use assert_cmd::Command;
use pi_conformance_harness::process::platform::link_dir;
use pi_conformance_install::PACKAGE;
use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::admit::get_supported_node;
use crate::support::{
    BUNDLE, NEW, OLD, PiCopy, assert_json_output, build_cli, build_process, get_gate_status, list_failed_ids,
    resolve_release, run_for_json, wait_until,
};

const RUNTIME_CHECK: &str = "qualify::identity::the_runtime_meets_the_engine";
const PUBLICATION_CHECK: &str = "qualify::identity::is_the_published_release";
const BUDGET_CHECK: &str = "qualify::performance::is_within_budget";

/// A run of one check that starts no Pi.
fn build_quick_run(args: &[&str]) -> Command {
    let mut command = build_cli(&["qualify", "--pi", NEW, RUNTIME_CHECK]);
    command.args(args);
    command
}

fn get_check<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["contracts"].as_array().unwrap().iter().find(|check| check["id"] == id).unwrap()
}

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn build_waiver(gate: &str, why: &str) -> Value {
    json!({"gate": gate, "who": "Release team", "when": "2027-01-02", "why": why})
}

/// A project whose lockfile locks `version` with `integrity`, and in which `package_directory` is installed.
fn create_project(specifier: &str, version: &str, integrity: &str, package_directory: &Path) -> TempDir {
    let project = tempfile::tempdir().unwrap();
    let manifest = json!({"dependencies": {PACKAGE: specifier}});
    let install_path = format!("node_modules/{PACKAGE}");
    let lockfile = json!({"packages": {"": manifest, &install_path: {"version": version, "integrity": integrity}}});
    fs::write(project.path().join("package.json"), manifest.to_string()).unwrap();
    fs::write(project.path().join("package-lock.json"), lockfile.to_string()).unwrap();
    let link = project.path().join(install_path);
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    link_dir(package_directory, link).unwrap();
    project
}

fn create_project_on_new_release(specifier: &str) -> TempDir {
    let release = resolve_release(NEW);
    create_project(specifier, NEW, release.integrity.as_ref().unwrap(), release.package_directory().unwrap())
}

fn build_project_run(project: &TempDir, filter: &str) -> Command {
    let mut command = build_cli(&["qualify", "--json", filter, "--project"]);
    command.arg(project.path()).env("PI_CONFORMANCE_NODE", get_supported_node());
    command
}

#[test]
fn filtered_run_is_partial_and_counts_the_shrinkwrap() {
    let report = run_for_json(&["qualify", "--pi", OLD, "package::shrinkwrap"], 0);

    assert_eq!(report["closure"]["shrinkwrap_entries"], 139);
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        assert_eq!(report["closure"]["applicable_entries"], 131);
    }
    assert_eq!(report["partial"], true);
    assert_eq!([get_gate_status(&report, "QG-003"), get_gate_status(&report, "QG-007")], ["not_run", "not_triggered"]);
}

#[test]
fn missing_wasm_fails_the_closure_gate_despite_a_waiver() {
    let pi = PiCopy::from_release(NEW).without_file("node_modules/@silvia-odwyer/photon-node/photon_rs_bg.wasm");
    let waivers = json!([build_waiver("QG-003", "late"), build_waiver("QG-006", "<b>a | b</b>")]);
    fs::write(pi.resolve_path("waivers.json"), waivers.to_string()).unwrap();
    let mut command = build_cli(&["qualify", "--pi", ".", "--waivers", "waivers.json", "--report", "report", "--json"]);

    let report = assert_json_output(command.arg("QG-003").current_dir(pi.path()), 1);

    assert_eq!(list_failed_ids(&report), ["package::assets::the_wasm_is_valid::images"]);
    let statuses = ["QG-003", "QG-006", "QG-007"].map(|gate| get_gate_status(&report, gate));
    assert_eq!(statuses, ["fail", "waived", "triggered"]);
    assert_eq!(read_json(pi.resolve_path("report/qualification.json")), report);
    let markdown = fs::read_to_string(pi.resolve_path("report/qualification.md")).unwrap();
    assert!(markdown.contains(r"2027-01-02: <b>a \| b</b>` |"), "{markdown}");
}

#[test]
fn absent_command_fails_its_gate_and_a_rerun_replaces_the_evidence() {
    let pi = PiCopy::from_release(NEW).with_edit(BUNDLE, r#"case"get_messages":"#, r#"case"":"#);
    let output_directory = tempfile::tempdir().unwrap();
    let report_args = ["--report", output_directory.path().to_str().unwrap()];
    let mut command = build_cli(&["qualify", "--pi", pi.path(), "reopen::keeps_the_history", "--json"]);

    let report = assert_json_output(command.args(report_args), 1);

    assert_eq!(get_gate_status(&report, "QG-002"), "fail");
    let failed_check = get_check(&report, list_failed_ids(&report)[0]);
    let evidence_directory = output_directory.path().join(failed_check["kept"].as_str().unwrap());
    assert!(evidence_directory.is_dir());

    build_quick_run(&report_args).assert().success();
    assert!(!evidence_directory.exists());
}

mod project {
    use super::*;

    #[rstest::rstest]
    #[case::exact(NEW.to_owned(), 0)]
    #[case::range(format!("^{NEW}"), 1)]
    fn requires_an_exact_pin(#[case] specifier: String, #[case] expected_code: i32) {
        build_project_run(&create_project_on_new_release(&specifier), "qualify::pin").assert().code(expected_code);
    }

    #[test]
    fn takes_precedence_over_pi_under_test() {
        let project = create_project_on_new_release(NEW);

        let report = assert_json_output(build_project_run(&project, "qualify::pin").env("PI_UNDER_TEST", OLD), 0);

        assert_eq!(report["pi"]["version"], NEW);
        assert_eq!(report["pi"]["location"]["path"], json!(resolve_release(NEW).package_directory()));
        assert_eq!(report["runtime"]["path"], json!(get_supported_node()));
    }

    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    #[test]
    fn is_judged_on_the_node_on_path() {
        let project = create_project_on_new_release(NEW);
        let mut command = build_project_run(&project, RUNTIME_CHECK);
        command.env_remove("PI_CONFORMANCE_NODE").env("PATH", crate::admit::build_path_with_node_20());

        let report = assert_json_output(&mut command, 1);

        assert_eq!(report["runtime"]["version"], "20.19.0");
        assert_eq!(get_gate_status(&report, "QG-001"), "fail");
    }
}

mod publication {
    use super::*;

    #[test]
    fn unmodified_directory_holds_and_an_edited_one_fails() {
        let pi = PiCopy::from_release(NEW);
        run_for_json(&["qualify", "--pi", pi.path(), PUBLICATION_CHECK], 0);

        let pi = pi.without_error_override();
        let report = run_for_json(&["qualify", "--pi", pi.path(), PUBLICATION_CHECK], 1);

        let message = get_check(&report, PUBLICATION_CHECK)["message"].as_str().unwrap();
        assert!(message.replace('\\', "/").contains("modified: dist/bundle/"), "{message}");
    }

    #[test]
    fn unpublished_version_does_not_pass() {
        let pi = PiCopy::from_release(NEW).with_version("99.0.0");

        let report = run_for_json(&["qualify", "--pi", pi.path(), "qualify::identity"], 125);

        assert_eq!(get_check(&report, PUBLICATION_CHECK)["outcome"], "not_run");
    }

    #[rstest::rstest]
    #[case::recorded_version(NEW, 1, "fail")]
    #[case::unrecorded_version("99.0.0", 125, "inconclusive")]
    fn corrupt_integrity_does_not_pass_when_the_registry_is_down(
        #[case] version: &str,
        #[case] expected_code: i32,
        #[case] expected_status: &str,
    ) {
        let pi = PiCopy::from_release(NEW).with_version(version);
        let project = create_project(version, version, "sha512-corrupt", Path::new(pi.path()));
        let registry = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let registry_url = format!("http://{}", registry.server_addr());
        std::thread::spawn(move || {
            for request in registry.incoming_requests() {
                request.respond(tiny_http::Response::empty(503)).unwrap();
            }
        });
        let mut command = build_project_run(&project, "qualify::identity");
        command.env("npm_config_registry", registry_url);

        let report = assert_json_output(&mut command, expected_code);

        assert_eq!(get_gate_status(&report, "QG-001"), expected_status);
    }
}

mod performance {
    use super::*;

    const ARGS: [&str; 7] = ["qualify", "--pi", NEW, "--samples", "1", "--json", "qualify::performance"];

    #[test]
    fn start_that_exceeds_its_budget_fails() {
        let report = assert_json_output(build_cli(&ARGS).args(["--cold-budget-ms", "1"]), 1);

        assert_eq!(list_failed_ids(&report), [BUDGET_CHECK]);
        for pointer in ["/cold/ready_ms/p95", "/warm/rss_mib/p50", "/warm/exit_ms/max", "/resource_loading_ms"] {
            assert!(report["performance"].pointer(pointer).unwrap().as_u64() > Some(0), "{pointer}");
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn start_that_waits_for_a_cpu_is_inconclusive() {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let allowed_cpus = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
        let cpu = allowed_cpus.trim().split([',', '-']).next().unwrap();
        resolve_release(NEW);
        // Each loop has its own session, because the kernel may divide a CPU between sessions. It ends with this test.
        let start_busy_loop = |_| {
            let mut command = std::process::Command::new("taskset");
            command.args(["-c", cpu, "setsid", "sh", "-c", "while kill -0 $PPID; do :; done"]).spawn().unwrap()
        };
        let busy_loops: Vec<_> = (0..9).map(start_busy_loop).collect();

        let mut command = Command::new("taskset");
        command.args(["-c", cpu]).arg(crate::support::get_executable()).args(ARGS);
        let assertion = command.args(["--cold-budget-ms", "2500", "--warm-budget-ms", "2500"]).assert();
        for mut busy_loop in busy_loops {
            busy_loop.kill().unwrap();
            busy_loop.wait().unwrap();
        }

        let report: Value = serde_json::from_slice(&assertion.code(125).get_output().stdout).unwrap();
        assert_eq!(get_gate_status(&report, "QG-006"), "inconclusive");
        assert!(get_check(&report, BUDGET_CHECK)["message"].as_str().unwrap().contains("waiting for a CPU"));
    }
}

mod report_files {
    use super::*;

    #[rstest::rstest]
    #[case::json_sibling("package.md", "package.json")]
    #[case::markdown_sibling("release.json", "release.md")]
    #[case::evidence_directory("release.json", "release.evidence/audit/notes.txt")]
    #[case::file_in_the_directory(".", "qualification.md")]
    fn refuses_to_replace_a_foreign_file(#[case] report_path: &str, #[case] foreign_path: &str) {
        let directory = tempfile::tempdir().unwrap();
        let foreign_file = directory.path().join(foreign_path);
        fs::create_dir_all(foreign_file.parent().unwrap()).unwrap();
        fs::write(&foreign_file, r#"{"name": "mine"}"#).unwrap();

        let assertion = build_quick_run(&["--report", report_path]).current_dir(&directory).assert();

        assertion.code(129).stderr(contains("refusing to overwrite"));
        assert_eq!(fs::read_to_string(foreign_file).unwrap(), r#"{"name": "mine"}"#);
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }

    #[test]
    fn keeps_a_file_with_the_draft_extension() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("release.draft"), "mine").unwrap();

        build_quick_run(&["--report", "release.json"]).current_dir(&directory).assert().success();

        assert_eq!(fs::read_to_string(directory.path().join("release.draft")).unwrap(), "mine");
    }

    #[rstest::rstest]
    #[case::missing_waivers(&["--waivers", "missing.json"])]
    #[case::missing_project(&["--project", "missing"])]
    #[case::unknown_filter(&["no_such_check"])]
    fn invalid_input_removes_the_previous_report(#[case] args: &[&str]) {
        let directory = tempfile::tempdir().unwrap();
        build_quick_run(&["--report", "."]).current_dir(&directory).assert().success();

        build_quick_run(&["--report", "."]).args(args).current_dir(&directory).assert().code(129);

        assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
    }

    #[test]
    fn missing_pi_replaces_the_previous_report_with_the_error() {
        let directory = tempfile::tempdir().unwrap();
        build_quick_run(&["--report", "."]).current_dir(&directory).assert().success();

        build_cli(&["qualify", "--pi", "./missing", "--report", "."]).current_dir(&directory).assert().code(125);

        let report = read_json(directory.path().join("qualification.json"));
        assert_eq!(report["interrupted"], true);
        assert!(report["error"].as_str().unwrap().contains("missing"), "{report}");
    }

    #[test]
    fn killed_run_leaves_an_interrupted_report() {
        let directory = tempfile::tempdir().unwrap();
        let json_path = directory.path().join("report.json");
        let mut command = build_process(&["qualify", "--pi", NEW, "--jobs", "1", "--report"]);
        let mut child = command.arg(&json_path).stdout(Stdio::null()).spawn().unwrap();
        wait_until("a contract holds", || {
            fs::read_to_string(&json_path).ok().filter(|text| text.contains(r#""holds""#))
        });

        child.kill().unwrap();
        child.wait().unwrap();

        let report = read_json(&json_path);
        assert_eq!(report["interrupted"], true);
        assert_eq!(get_gate_status(&report, "QG-006"), "not_run");
        assert!(fs::read_to_string(json_path.with_extension("md")).unwrap().contains("the run was interrupted"));
    }
}

mod inputs {
    use super::*;

    #[cfg(unix)]
    #[test]
    fn piped_waivers_have_the_hash_of_their_content() {
        let waivers = json!([build_waiver("QG-006", "late")]).to_string();
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &waivers).unwrap();
        let get_waivers_hash = |path: &str| {
            let report = assert_json_output(build_quick_run(&["--json", "--waivers", path]).write_stdin(&*waivers), 0);
            report["inputs"].as_array().unwrap().iter().find(|input| input["path"] == path).unwrap()["sha256"].clone()
        };

        assert_eq!(get_waivers_hash("/dev/stdin"), get_waivers_hash(file.path().to_str().unwrap()));
    }

    #[test]
    fn newline_in_a_waiver_or_a_label_does_not_start_a_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, json!([build_waiver("QG-006", "late\nQualified.")]).to_string()).unwrap();
        let args = ["--artifact-label", "desk\nQualified.", "--waivers", file.path().to_str().unwrap()];

        let assertion = build_quick_run(&args).assert().success();

        assertion.stdout(contains("\nQualified.").not().and(contains(r"\nQualified.").count(2)));
    }

    #[rstest::rstest]
    fn utf_16_is_named_as_the_cause(#[values("--waivers", "--provider-fixture")] flag: &str) {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, Vec::from_iter("\u{feff}[]".encode_utf16().flat_map(u16::to_le_bytes))).unwrap();

        build_quick_run(&[flag]).arg(file.path()).assert().code(129).stderr(contains("UTF-16"));
    }
}

mod real_provider {
    use std::collections::BTreeMap;
    use std::sync::mpsc;
    use std::thread;
    use std::time::Duration;

    use tiny_http::{Header, Response, Server};
    use walkdir::WalkDir;

    use super::*;

    const API_KEY: &str = "sk-live-0f3a9c51d7";
    const TEAM_SECRET: &str = "team-77be02aa";

    struct ReceivedRequest {
        headers: BTreeMap<String, String>,
        body: String,
    }

    struct ProviderServer {
        base_url: String,
        requests: mpsc::Receiver<ReceivedRequest>,
    }

    impl ProviderServer {
        /// Answers each request with `status` and `response_body`, after the latency for its body.
        fn start(status: u16, content_type: &str, response_body: String, get_latency: fn(&str) -> Duration) -> Self {
            let server = Server::http("127.0.0.1:0").unwrap();
            let base_url = format!("http://{}/v1", server.server_addr());
            let content_type = Header::from_bytes("content-type", content_type).unwrap();
            let (sender, requests) = mpsc::channel();
            thread::spawn(move || {
                for mut request in server.incoming_requests() {
                    let body = std::io::read_to_string(request.as_reader()).unwrap();
                    let to_entry =
                        |header: &Header| (header.field.to_string().to_lowercase(), header.value.to_string());
                    let headers = request.headers().iter().map(to_entry).collect();
                    let latency = get_latency(&body);
                    sender.send(ReceivedRequest { headers, body }).unwrap();
                    let response = Response::from_data(response_body.as_str()).with_header(content_type.clone());
                    thread::spawn(move || {
                        thread::sleep(latency);
                        request.respond(response.with_status_code(status))
                    });
                }
            });
            Self { base_url, requests }
        }
    }

    fn create_fixture_directory(base_url: &str, api_key_env: &str) -> TempDir {
        let directory = tempfile::tempdir().unwrap();
        let fixture = json!({
            "id": "acme",
            "apiProtocol": "openai-completions",
            "baseUrl": base_url,
            "apiKeyEnv": api_key_env,
            "headers": {"x-team": "$ACME_TEAM"},
            "model": {"id": "acme-1", "input": ["text", "image"], "contextWindow": 32000, "maxTokens": 2000},
        });
        fs::write(directory.path().join("acme.json"), fixture.to_string()).unwrap();
        directory
    }

    fn build_provider_run(directory: &TempDir) -> Command {
        let mut command = build_cli(&["qualify", "real_provider", "--pi", NEW, "--provider-fixture", "acme.json"]);
        command.current_dir(directory).envs([("ACME_KEY", API_KEY), ("ACME_TEAM", TEAM_SECRET)]);
        command
    }

    /// Returns the report, after asserting that no output contains a secret.
    fn qualify_with_provider(server: &ProviderServer, expected_code: i32) -> Value {
        let directory = create_fixture_directory(&server.base_url, "ACME_KEY");
        let mut command = build_provider_run(&directory);
        // Pi's client would send this variable as a header, if it reached Pi.
        command.args(["--image", "--report", "report"]).env("OPENAI_ORG_ID", "not-in-the-fixture");
        let output = command.assert().code(expected_code).get_output().clone();

        let files = WalkDir::new(&directory).into_iter().filter_map(|entry| fs::read(entry.unwrap().path()).ok());
        for text in files.chain([output.stdout, output.stderr]).map(|bytes| String::from_utf8(bytes).unwrap()) {
            assert!(!text.contains(API_KEY) && !text.contains(TEAM_SECRET), "{text}");
        }
        read_json(directory.path().join("report/qualification.json"))
    }

    #[test]
    fn runs_overlapping_turns_with_only_the_variables_of_the_fixture() {
        let delta = json!({"content": format!("{API_KEY} {TEAM_SECRET}")});
        let stream =
            format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [{"delta": delta, "finish_reason": "stop"}]}));
        // As for a model, a longer count takes longer. The turn that counts to 400 is aborted.
        let get_latency = |body: &str| match body {
            _ if body.contains("to 400") => Duration::from_secs(600),
            _ if body.contains("to 200") => Duration::from_secs(8),
            _ => Duration::from_secs(2),
        };
        let server = ProviderServer::start(200, "text/event-stream", stream, get_latency);

        assert_eq!(qualify_with_provider(&server, 0)["real_provider"], "pass");

        let request = server.requests.try_recv().unwrap();
        assert_eq!(request.headers["authorization"], format!("Bearer {API_KEY}"));
        assert_eq!(request.headers["x-team"], TEAM_SECRET);
        assert!(!request.headers.contains_key("openai-organization"));
        let body: Value = serde_json::from_str(&request.body).unwrap();
        assert!(body["messages"].to_string().contains("data:image/png;base64,"));
        assert!(body["tools"][0].is_null());
    }

    #[test]
    fn error_that_echoes_the_secrets_is_reported_by_its_status_only() {
        let error = json!({"error": {"message": format!("{API_KEY} of {TEAM_SECRET}")}});
        let server = ProviderServer::start(401, "application/json", error.to_string(), |_| Duration::ZERO);

        let report = qualify_with_provider(&server, 1);

        assert_eq!(get_gate_status(&report, "QG-004"), "fail");
        assert!(report["contracts"].to_string().contains("(HTTP 401)"));
    }

    #[test]
    fn key_pasted_into_api_key_env_is_not_echoed() {
        const PASTED_KEY: &str = "AKIA0F3A9C51D7EXAMPLE";
        let server = ProviderServer::start(401, "application/json", String::new(), |_| Duration::ZERO);
        let directory = create_fixture_directory(&server.base_url, PASTED_KEY);

        let assertion = build_provider_run(&directory).assert().code(129);

        assertion.stderr(contains("apiKeyEnv").and(contains(PASTED_KEY).not()));
    }
}
