name: Record a new Pi release

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # Runs code that nobody here has read, so it gets no right to write.
  record:
    runs-on: ubuntu-latest
    outputs:
      release: ${{ steps.record.outputs.release }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - id: record
        run: |
          release=$(ci/record-release body.md)
          echo "release=$release" >>"$GITHUB_OUTPUT"
          ci/ledger-patch >snapshots.patch
      - if: steps.record.outputs.release
        uses: actions/upload-artifact@v4
        with:
          name: recording
          path: |
            body.md
            snapshots.patch

  propose:
    needs: record
    if: needs.record.outputs.release
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: recording
          path: recording
      - run: ci/propose-release "$RELEASE" recording/body.md recording/snapshots.patch
        env:
          GH_TOKEN: ${{ github.token }}
          RELEASE: ${{ needs.record.outputs.release }}
