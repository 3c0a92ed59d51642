use std::fs;

use pi_conformance_install::{Target, TargetOrigin};
use rstest::rstest;
use serde_json::json;

use crate::support::{TestDirectory, assert_error_contains, build_manifest, create_tarball};

#[rstest]
#[case::package("here")]
#[case::checkout("here/packages/coding-agent")]
#[case::project("here/node_modules/@earendil-works/pi-coding-agent")]
#[case::global_prefix("here/lib/node_modules/@earendil-works/pi-coding-agent")]
fn a_directory_resolves_to_its_package(#[case] directory_name: &str) {
    let directory = TestDirectory::new();
    let package = directory.write_package(directory_name, &build_manifest("1.2.3"));
    let target = directory.resolve_target("here").unwrap();
    assert_eq!(target.package_directory(), Some(&*package));
    assert_eq!(target.command()[1], package.join("dist").join("cli.js"));
    assert_eq!(target.origin, TargetOrigin::Path(directory.path.join("here")));
    assert_eq!(target.to_string(), format!("Pi 1.2.3 at {}", target.spec()));
}

#[rstest]
#[case("missing", "there is no Pi at")]
#[case("documents", "there is no Pi in")]
#[case("documents/notes.txt", "neither an executable nor")]
#[case("checkout", "must be built")]
#[case("cut.tgz", "could not unpack")]
#[case("documents.tgz", "contains neither")]
fn a_path_without_pi_is_an_error_with_the_reason(#[case] name: &str, #[case] expected_text: &str) {
    let directory = TestDirectory::new();
    directory.write_file("documents/notes.txt", "notes");
    directory.write_file("checkout/packages/coding-agent/package.json", build_manifest("1.2.3").to_string());
    let documents = create_tarball(&directory.path.join("documents"));
    directory.write_file("cut.tgz", &documents[..100]);
    directory.write_file("documents.tgz", documents);
    assert_error_contains(directory.resolve_target(name), expected_text);
}

#[test]
fn version_zero_is_unknown() {
    let directory = TestDirectory::new();
    directory.write_package("here", &build_manifest("0.0.0"));
    assert_eq!(directory.resolve_target("here").unwrap().version, None);
}

#[test]
fn siblings_of_another_release_make_it_inexact() {
    let directory = TestDirectory::new();
    let mut pi = build_manifest("1.2.3");
    pi["dependencies"] = json!({ "@earendil-works/core": "*", "@earendil-works/gone": "*", "chalk": "*" });
    directory.write_package("node_modules/@earendil-works/pi-coding-agent", &pi);
    let core = json!({ "version": "1.2.3", "dependencies": { "@earendil-works/ai": "*" } });
    directory.write_package("node_modules/@earendil-works/core", &core);
    directory.write_package("node_modules/@earendil-works/ai", &json!({ "version": "1.2.4" }));
    assert_eq!(
        directory.resolve_target("").unwrap().inexact,
        ["@earendil-works/ai is 1.2.4, not 1.2.3.", "@earendil-works/gone is not installed."]
    );
}

#[test]
fn a_tarball_is_cached_by_its_content() {
    let directory = TestDirectory::new();
    let tarball = create_tarball(&directory.write_package("source", &build_manifest("1.2.3")));
    directory.write_file("a.tgz", &tarball);
    directory.write_file("b.tgz", &tarball);
    let (a, b) = (directory.resolve_target("a.tgz").unwrap(), directory.resolve_target("b.tgz").unwrap());
    assert_eq!(a.form, b.form);
    assert_eq!(a.origin, TargetOrigin::Path(directory.path.join("a.tgz")));

    directory.write_file("source/dist/cli.js", "edited");
    directory.write_file("a.tgz", create_tarball(&directory.path.join("source")));
    let edited = directory.resolve_target("a.tgz").unwrap();
    assert_eq!(fs::read_to_string(&edited.command()[1]).unwrap(), "edited");
    assert_ne!(edited.integrity, a.integrity);
}

#[test]
fn a_deserialised_target_leases_its_install_again() {
    let directory = TestDirectory::new();
    let cache = directory.cache();
    directory.write_file("pi.tgz", create_tarball(&directory.write_package("source", &build_manifest("1.2.3"))));
    let json = serde_json::to_string(&directory.resolve_target("pi.tgz").unwrap()).unwrap();
    let mut target: Target = serde_json::from_str(&json).unwrap();
    let listed = cache.list_entries().unwrap().remove(0);
    assert!(!listed.in_use);

    target.acquire_leases(&cache).unwrap();
    assert!(!cache.remove_entry(&listed).unwrap());

    drop(target);
    assert!(cache.remove_entry(&listed).unwrap());
    assert_error_contains(serde_json::from_str::<Target>(&json).unwrap().acquire_leases(&cache), "no longer exists");
}

#[test]
fn the_content_key_changes_with_the_code_of_pi_or_a_sibling() {
    let directory = TestDirectory::new();
    let mut manifest = build_manifest("1.2.3");
    manifest["dependencies"] = json!({ "@earendil-works/core": "*" });
    directory.write_package("pi", &manifest);
    directory.write_package("node_modules/@earendil-works/core", &json!({ "version": "1.2.3" }));
    let compute_key = || directory.resolve_target("pi").unwrap().content_key().unwrap();

    let original_key = compute_key();
    directory.write_file("pi/test-output.log", "not code");
    assert_eq!(compute_key(), original_key);

    directory.write_file("pi/dist/cli.js", "edited");
    let edited_key = compute_key();
    assert_ne!(edited_key, original_key);

    directory.write_file("node_modules/@earendil-works/core/dist/cli.js", "edited");
    assert_ne!(compute_key(), edited_key);
}

#[cfg(unix)]
mod executables {
    use std::os::unix::fs::symlink;

    use pi_conformance_install::{Cache, TargetKind, TargetSpec};

    use super::*;

    #[test]
    fn a_link_to_the_entry_is_the_package() {
        let directory = TestDirectory::new();
        let package = directory.write_package("package", &build_manifest("1.2.3"));
        symlink("package/dist/cli.js", directory.path.join("pi")).unwrap();
        assert_eq!(directory.resolve_target("pi").unwrap().package_directory(), Some(&*package));
    }

    #[test]
    fn a_wrapper_reports_its_version_with_node_on_path_and_no_inherited_variables() {
        let wrapper = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/install/wrapper.sh");
        let target = Target::resolve(&TargetSpec::Path(wrapper.into()), &Cache::from_env().unwrap()).unwrap();
        assert_eq!(target.form, TargetKind::Script(wrapper.into()));
        assert_eq!(target.version, "1.2.3".parse().ok());
    }

    #[rstest]
    fn an_executable_with_the_bun_trailer_is_a_standalone(#[values("build/pi", "build", "build.tar.gz")] name: &str) {
        let directory = TestDirectory::new();
        directory.write_file("build/package.json", build_manifest("1.2.3").to_string());
        let executable = directory.path.join("build/pi");
        fs::copy(which::which("true").unwrap(), &executable).unwrap();
        fs::write(&executable, [fs::read(&executable).unwrap(), b"\n---- Bun! ----\n".into()].concat()).unwrap();
        directory.write_file("build.tar.gz", create_tarball(&directory.path.join("build")));
        let target = directory.resolve_target(name).unwrap();
        let TargetKind::Standalone(program) = &target.form else { panic!("{target:?}") };
        assert!(program.with_file_name("package.json").exists());
        assert_eq!(target.command(), [program.as_os_str()]);
        assert_eq!(target.node, None);
    }
}
