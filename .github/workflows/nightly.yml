---
name: nightly

"on":
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  slow:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        # test-ansible has the oldest and the newest ansible-core.
        target:
          - access-judge
          - adopt-judge
          - adopt-live
          - browser
          - slurm-judge
          - test-ansible
          - test-cgroups
          - test-day-two
          - test-dnf
          - test-examples
          - test-faults
          - test-large-site
          - test-live
          - test-manual
          - test-newest
          - test-package
          - test-parts
          - test-runner
          - test-sites
          - test-sweep
          - test-takeover
          - test-work
          - yarn-judge
          - yarn-judge-refresh
          - yarn-judge-running
          - yarn-judge-whole
          - yarn-scenario
    steps:
      - uses: actions/checkout@v4
        with:
          # Some scenarios build a cluster with an earlier release.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}
