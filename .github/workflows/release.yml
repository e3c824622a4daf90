# Builds the command and the Python wheel for each platform, and tests both there.
# A tag such as v0.5.0 attaches them to a draft GitHub release. A manual run only keeps them as workflow artifacts.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check-version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag matches the version in Cargo.toml
        if: github.ref_type == 'tag'
        run: |
          version=$(python3 -c 'import tomllib; print(tomllib.load(open("Cargo.toml", "rb"))["workspace"]["package"]["version"])')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::the tag is $GITHUB_REF_NAME, but Cargo.toml has version $version"
            exit 1
          fi

  build:
    name: ${{ matrix.target }}
    needs: check-version
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc }
    env:
      TARGET: ${{ matrix.target }}
      PYTHONUTF8: "1"
    steps:
      - name: Keep the line endings of the repository
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the build tools
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
          rustup default stable
          python -m pip install "maturin>=1.9,<2"
      # Zig links against glibc 2.28 instead of the runner's, so that both files run on older distributions.
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: |
          python -m pip install "maturin[zig]>=1.9,<2" cargo-zigbuild
          cargo zigbuild --locked --release --bin wordchoir --target "$TARGET.2.28"
          maturin build --locked --release --target "$TARGET" --zig --compatibility manylinux_2_28 --out dist
      - name: Build for macOS or Windows
        if: runner.os != 'Linux'
        env:
          # The command then needs no Visual C++ runtime.
          CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
        run: |
          cargo build --locked --release --bin wordchoir --target "$TARGET"
          maturin build --locked --release --target "$TARGET" --out dist
      - name: Test and package the command and the wheel
        run: python .ci/package.py "$TARGET" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Create a draft release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum wordchoir-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "wordchoir ${GITHUB_REF_NAME#v}" \
            --notes "See CHANGELOG.md for the changes and the upgrade steps." -- *
