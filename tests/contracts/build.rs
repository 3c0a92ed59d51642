fn main() {
    // `SOURCES` must also list a file that no module declares.
    println!("cargo::rerun-if-changed=.");
}
