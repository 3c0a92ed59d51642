name: Pi conformance
description: Tests a Pi coding agent against the recorded behaviour of its releases, or reports what an upgrade changes
branding: { icon: check-circle, color: green }

inputs:
  pi:
    description: A version, a dist-tag, a package or project directory, a tarball or an executable
    default: latest
  from:
    description: Your pinned version, or a directory that holds it. When set, reports the changes from it to `pi`
    default: ""
  filters:
    description: Substrings or globs of contract ids, separated by spaces or line breaks
    default: ""
  expect:
    description: "`holds`, or a release to behave like"
    default: ""
  junit:
    description: Where the JUnit report of a run goes
    default: pi-conformance.xml

runs:
  using: composite
  steps:
    - id: keys
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/ci/action-keys" >>"$GITHUB_OUTPUT"
    - id: command
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/pi-conformance
        key: pi-conformance-command-${{ runner.os }}-${{ runner.arch }}-${{ steps.keys.outputs.suite }}
    - if: steps.command.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install 1.95 --profile minimal --no-self-update
        cargo +1.95 install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/pi-conformance"
    - if: steps.command.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/pi-conformance
        key: ${{ steps.command.outputs.cache-primary-key }}
    - id: installs
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/pi-conformance-cache
        key: pi-conformance-installs-${{ runner.os }}-${{ runner.arch }}-${{ inputs.pi }}-${{ steps.keys.outputs.week }}
    - shell: bash
      env:
        PI_CONFORMANCE_CACHE: ${{ runner.temp }}/pi-conformance-cache
        PI: ${{ inputs.pi }}
        FROM: ${{ inputs.from }}
        FILTERS: ${{ inputs.filters }}
        EXPECT: ${{ inputs.expect }}
        JUNIT: ${{ inputs.junit }}
      run: |
        cd "$RUNNER_TEMP/pi-conformance/bin" && PATH="$PWD:$PATH" && cd - >/dev/null
        bash "$GITHUB_ACTION_PATH/ci/action"
    # A run that finds a difference fails, and its installs are still worth keeping.
    - if: ${{ !cancelled() && steps.installs.outcome == 'success' && steps.installs.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/pi-conformance-cache
        key: ${{ steps.installs.outputs.cache-primary-key }}
