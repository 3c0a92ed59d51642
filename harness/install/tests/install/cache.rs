use std::fs;
use std::path::Path;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use pi_conformance_install::{Cache, CacheEntry};
use rstest::rstest;

use crate::support::{TestDirectory, assert_error_contains};

fn write_entry_file(staging: &Path) -> Result<()> {
    Ok(fs::write(staging.join("file"), [0; 1000])?)
}

#[test]
fn concurrent_callers_build_once_and_see_the_complete_entry() {
    let directory = TestDirectory::new();
    let (start, builds) = (Barrier::new(20), AtomicUsize::new(0));
    thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| {
                start.wait();
                let entry = directory.cache().get_or_create_entry("kind", "key", |staging| {
                    builds.fetch_add(1, Ordering::SeqCst);
                    write_entry_file(staging)
                });
                assert!(entry.unwrap().path().join("file").exists());
            });
        }
    });
    assert_eq!(builds.into_inner(), 1);
}

#[test]
fn a_failed_build_leaves_nothing() {
    let directory = TestDirectory::new();
    let mut used = None;
    let failed = directory.cache().get_or_create_entry("kind", "key", |staging| {
        used = Some(staging.to_owned());
        write_entry_file(staging)?;
        bail!("build failed")
    });
    assert_error_contains(failed, "build failed");
    assert!(!used.unwrap().exists());
    assert_eq!(directory.cache().list_entries().unwrap(), []);
}

#[rstest]
fn the_next_build_removes_a_stale_staging_directory(#[values("key", "other")] next: &str) {
    let directory = TestDirectory::new();
    let stale_file = directory.write_file("cache/.pi-conformance/kind/key/staging-killed/half", "");
    let entry = directory.cache().get_or_create_entry("kind", next, write_entry_file).unwrap();
    assert!(!stale_file.exists());
    assert!(!entry.path().join("half").exists());
}

#[test]
fn the_staging_directory_of_a_running_build_is_kept() {
    let directory = TestDirectory::new();
    let outer = directory.cache().get_or_create_entry("kind", "outer", |staging| {
        write_entry_file(staging)?;
        directory.cache().get_or_create_entry("kind", "inner", write_entry_file).map(drop)
    });
    assert!(outer.unwrap().path().join("file").exists());
}

#[test]
fn an_entry_is_removed_only_once_unused() {
    let directory = TestDirectory::new();
    let cache = directory.cache();
    let entry = cache.get_or_create_entry("kind", "key", write_entry_file).unwrap();
    let listed = cache.list_entries().unwrap().remove(0);
    assert!(listed.in_use && listed.bytes >= 1000, "{listed:?}");
    assert!(!cache.remove_entry(&listed).unwrap());

    drop(entry);
    assert!(cache.remove_entry(&listed).unwrap());
    assert!(!listed.path.exists());
    assert_eq!(cache.list_entries().unwrap(), []);
}

#[test]
fn a_foreign_directory_is_not_used_listed_or_removed() {
    let directory = TestDirectory::new();
    let cache = directory.cache();
    cache.get_or_create_entry("kind", "key", write_entry_file).unwrap();
    let mut listed = cache.list_entries().unwrap().remove(0);
    let notes = directory.write_file("cache/kind/mine/notes", "");

    let entry = cache.get_or_create_entry("kind", "mine", write_entry_file).unwrap();
    assert_eq!(entry.path(), cache.root().join("kind/mine~1"));
    assert_eq!(Vec::from_iter(cache.list_entries().unwrap().into_iter().map(|entry| entry.key)), ["key", "mine~1"]);
    (listed.key, listed.path) = ("mine".to_owned(), cache.root().join("kind/mine"));
    assert_error_contains(cache.remove_entry(&listed), "is not an entry");
    assert!(notes.exists());
}

#[cfg(unix)]
#[rstest]
fn removal_follows_no_link(#[values("kind", "kind/key")] linked: &str) {
    let directory = TestDirectory::new();
    let cache = directory.cache();
    cache.get_or_create_entry("kind", "key", write_entry_file).unwrap();
    let listed = cache.list_entries().unwrap().remove(0);
    let (link, elsewhere) = (cache.root().join(linked), directory.path.join("elsewhere"));
    fs::rename(&link, &elsewhere).unwrap();
    std::os::unix::fs::symlink(elsewhere, link).unwrap();

    assert_error_contains(cache.remove_entry(&listed), "is not an entry");
    assert!(listed.path.join("file").exists());
}

#[rstest]
fn a_key_must_be_a_file_name(#[values("", "..", "a/b")] key: &str) {
    assert_error_contains(
        TestDirectory::new().cache().get_or_create_entry("kind", key, write_entry_file),
        "not a valid name",
    );
}

/// Requests the verified entry `kind/key`. Returns it, and whether it was built.
fn request_verified_entry(cache: &Cache) -> (CacheEntry, bool) {
    let mut was_built = false;
    let entry = cache.get_or_create_verified_entry("kind", "key", |staging| {
        was_built = true;
        write_entry_file(staging)
    });
    (entry.unwrap(), was_built)
}

fn set_future_modified_time(file: &Path) {
    let time = SystemTime::now() + Duration::from_secs(60);
    fs::File::options().write(true).open(file).unwrap().set_modified(time).unwrap();
}

#[rstest]
#[case::edited(|entry: &Path| {
    fs::write(entry.join("file"), [1; 1000]).unwrap();
    set_future_modified_time(&entry.join("file"));
})]
#[case::removed(|entry: &Path| fs::remove_file(entry.join("file")).unwrap())]
#[case::added(|entry: &Path| fs::write(entry.join("added"), "").unwrap())]
#[case::without_dotfiles(|entry: &Path| fs::remove_file(entry.join(".pi-conformance-entry")).unwrap())]
fn a_changed_verified_entry_is_rebuilt_in_place(#[case] change_entry: fn(&Path)) {
    let directory = TestDirectory::new();
    let path = request_verified_entry(&directory.cache()).0.path().to_owned();
    change_entry(&path);

    let (entry, was_built) = request_verified_entry(&directory.cache());
    assert_eq!((entry.path(), was_built), (&*path, true));
    assert_eq!(fs::read(path.join("file")).unwrap(), [0; 1000]);
}

#[test]
fn a_new_modification_time_alone_causes_no_rebuild() {
    let directory = TestDirectory::new();
    set_future_modified_time(&request_verified_entry(&directory.cache()).0.path().join("file"));
    assert!(!request_verified_entry(&directory.cache()).1);
}

#[test]
fn a_changed_entry_that_is_in_use_is_rebuilt_in_another_directory() {
    let directory = TestDirectory::new();
    let (in_use, _) = request_verified_entry(&directory.cache());
    fs::write(in_use.path().join("file"), "edited").unwrap();

    let (replacement, _) = request_verified_entry(&directory.cache());
    assert_eq!(fs::read(replacement.path().join("file")).unwrap(), [0; 1000]);
    assert_eq!(fs::read(in_use.path().join("file")).unwrap(), b"edited");
}

#[rstest]
fn an_entry_without_a_record_file_is_reused_unless_it_was_edited(#[values(false, true)] is_edited: bool) {
    let directory = TestDirectory::new();
    let file = directory.write_file("cache/kind/key/file", "from 0.1.0");
    directory.write_file("cache/kind/key/.pi-conformance-entry", "kind/key");
    if is_edited {
        set_future_modified_time(&file);
    }
    assert_eq!(request_verified_entry(&directory.cache()).1, is_edited);
}
