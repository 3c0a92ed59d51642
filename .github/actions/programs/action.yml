name: Programs
description: The programs that some contracts need, on PATH

runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v2
      with:
        micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
    - shell: bash
      run: |
        # Ubuntu's AppArmor profile keeps bubblewrap from making a user namespace.
        sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
        PATH="$RUNNER_TEMP/bin:$PATH" ci/tools >>"$GITHUB_PATH"
