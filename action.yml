name: benchmark-ops
description: Fails a pull request that makes a benchmark slower, and writes why to the job summary.

inputs:
  suite:
    description: The suite file, in the checkout.
    required: true
  base:
    description: The branch to compare with. By default the pull request's base, or else the default branch.
    default: ${{ github.base_ref || github.event.repository.default_branch }}
  only:
    description: Globs of the benchmarks to compare, one on each line. By default all.
    default: ""
  budget:
    description: The longest time for one case, such as 2m. By default four times its own budget.
    default: ""
  junit:
    description: A file to write JUnit XML to.
    default: ""
  python:
    description: The interpreter to install benchmark-ops in. It needs Python 3.14 or newer.
    default: python

runs:
  using: composite
  # Inputs reach the scripts as variables, so that a branch's name is never run as code.
  steps:
    - name: Install benchmark-ops
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Fetch the base branch
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        SUITE: ${{ inputs.suite }}
      run: |
        cd "$(dirname -- "$SUITE")"
        options=(--quiet --no-tags)
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          options+=(--unshallow)
        fi
        git fetch "${options[@]}" origin "+refs/heads/$BASE:refs/remotes/origin/$BASE" "$(git rev-parse HEAD)"

    - name: Compare with the merge base
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        BUDGET: ${{ inputs.budget }}
        JUNIT: ${{ inputs.junit }}
        ONLY: ${{ inputs.only }}
        PYTHON: ${{ inputs.python }}
        SUITE: ${{ inputs.suite }}
      run: |
        options=(--markdown "--base=origin/$BASE" "--store=$RUNNER_TEMP/benchmark-ops")
        while read -r glob; do
          if [ -n "$glob" ]; then options+=("--only=$glob"); fi
        done <<< "$ONLY"
        if [ -n "$BUDGET" ]; then options+=("--budget=$BUDGET"); fi
        if [ -n "$JUNIT" ]; then options+=("--junit=$JUNIT"); fi
        status=0
        "$PYTHON" -P -m benchmark_ops compare "${options[@]}" -- "$SUITE" | tee -a "$GITHUB_STEP_SUMMARY" || status=$?
        if [ "$status" != 0 ] && [ "$status" != 3 ]; then
          printf '\n**Not every case could be judged.** The log says why.\n' >> "$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"
