# A tag vX.Y.Z builds every platform and drafts a release. Nothing goes to PyPI or npm, where the names are not ours.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest images, because a build runs only on a system at least as new as the one that made it.
        include:
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make dist demo
      - name: Check that the tag is the version
        run: test "$(dist/mycelium --version)" = "mycelium ${GITHUB_REF_NAME#v}"
      - name: Install the packages and run Pi with them
        run: .venv/bin/pytest tests/packaging/test_npm.py tests/packaging/test_python_packages.py
      - name: Collect the files
        run: |
          mkdir release
          cp dist/mycelium "release/mycelium-$PLATFORM"
          cp dist/npm/pi-mycelium-"$PLATFORM"-*.tgz release
          if [ "$PLATFORM" = linux-x64 ]; then cp dist/npm/pi-mycelium-[0-9]*.tgz dist/python/* release; fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: release

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- * > "$RUNNER_TEMP/SHA256SUMS"
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./* "$RUNNER_TEMP/SHA256SUMS"
