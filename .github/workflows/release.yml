name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  # The sandbox links DuckDB with cgo, so each platform builds its own.
  sandbox:
    name: Sandbox on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          # From go.mod the action would take 1.26.0 exactly, without Go's later security fixes.
          go-version: "1.26"
          check-latest: true
          cache: false
      - run: scripts/archives sandbox "${GITHUB_REF_NAME#v}"
      - name: Check that the program starts
        run: |
          tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP"
          "$RUNNER_TEMP/lakehouse-sandbox" -help
      - uses: actions/upload-artifact@v4
        with:
          name: sandbox-${{ matrix.runner }}
          path: dist/*.tar.gz
          if-no-files-found: error

  publish:
    needs: [test, sandbox]
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          # goreleaser reads the tags.
          fetch-depth: 0
      - name: Take the version from the tag, and its notes from the changelog
        run: |
          echo "VERSION=${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
          scripts/release-notes "${GITHUB_REF_NAME#v}" >"$RUNNER_TEMP/notes.md"
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - id: key
        uses: crazy-max/ghaction-import-gpg@v6
        with:
          gpg_private_key: ${{ secrets.GPG_PRIVATE_KEY }}
          passphrase: ${{ secrets.PASSPHRASE }}
      - run: scripts/archives portable "$VERSION"
        env:
          GORELEASER_CURRENT_TAG: ${{ github.ref_name }}
          GPG_FINGERPRINT: ${{ steps.key.outputs.fingerprint }}
      - uses: actions/download-artifact@v4
        with:
          pattern: sandbox-*
          path: dist
          merge-multiple: true
      - run: scripts/archives checksums "$VERSION"
        env:
          GPG_FINGERPRINT: ${{ steps.key.outputs.fingerprint }}
      - name: Publish every file at once
        run: gh release create "v$VERSION" --verify-tag --prerelease="$PRERELEASE" --notes-file "$RUNNER_TEMP/notes.md" dist/*_"$VERSION"_*
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
