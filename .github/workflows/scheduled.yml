name: Scheduled

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  # The runner's chromium does not start: https://github.com/actions/runner-images/issues/12096
  LAKEHOUSE_BROWSER: google-chrome

jobs:
  slow:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        target: [test-race, test-awkward, fuzz FUZZTIME=60s, test-upgrade, test-release, day-two]
    steps:
      - uses: actions/checkout@v4
        with:
          # test-upgrade builds the release from history.
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}
      - name: Keep the input that a fuzz test failed on
        if: failure() && startsWith(matrix.target, 'fuzz')
        uses: actions/upload-artifact@v4
        with:
          name: fuzz-inputs
          path: "**/testdata/fuzz"

  actions:
    name: The repository's own actions
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: ./sandbox
      - name: Plan a change that shows a hidden column
        working-directory: examples/review
        run: |
          cli=$(../../scripts/tool terraform)
          "$cli" init
          "$cli" apply -auto-approve
          "$cli" plan -var tag_email=false -out=tfplan
          "$cli" show -json tfplan >plan.json
      - uses: ./
        with:
          plan: examples/review/plan.json
          fail-on: gap
