name: Set up
description: Rust, nextest and Node, with the build cache

runs:
  using: composite
  steps:
    - uses: dtolnay/rust-toolchain@1.95.0
      with:
        components: clippy, rustfmt
    - uses: taiki-e/install-action@nextest
    - uses: Swatinem/rust-cache@v2
    - uses: actions/setup-node@v4
      with:
        node-version: 24
    - if: runner.os == 'Linux'
      uses: ./.github/actions/programs
