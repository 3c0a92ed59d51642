fn main() {
    for embedded_directory in ["fixtures", "snapshots"] {
        println!("cargo::rerun-if-changed={embedded_directory}");
    }
}
