name: All releases

on:
  schedule:
    - cron: "43 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    outputs:
      releases: ${{ steps.releases.outputs.json }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: cargo nextest archive --test contracts --archive-file contracts.tar.zst
      - uses: actions/upload-artifact@v4
        with:
          name: contracts
          path: contracts.tar.zst
      - id: releases
        run: echo "json=$(ci/recorded-releases | jq -Rnc '[inputs]')" >>"$GITHUB_OUTPUT"

  run:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        release: ${{ fromJSON(needs.build.outputs.releases) }}
        part: [1, 2]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: taiki-e/install-action@nextest
      - uses: ./.github/actions/programs
      - uses: actions/download-artifact@v4
        with:
          name: contracts
      - run: ci/partition contracts.tar.zst ${{ matrix.part }}/2
        env:
          PI_UNDER_TEST: ${{ matrix.release }}
