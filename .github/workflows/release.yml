# A tag such as v0.2.0 makes a draft release with the binaries and a container image.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

defaults:
  run:
    shell: bash

env:
  GH_TOKEN: ${{ github.token }}

jobs:
  draft:
    runs-on: ubuntu-latest
    steps:
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes

  binary:
    needs: draft
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, ending: .exe }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      ENDING: ${{ matrix.ending }}
    steps:
      - uses: actions/checkout@v5
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          echo "TARGET_CC=musl-gcc" >> "$GITHUB_ENV"
      - run: |
          rustup toolchain install stable --profile minimal --target "$TARGET"
          cargo +stable build --profile dist --locked --target "$TARGET"
          cp "target/$TARGET/dist/teamgate$ENDING" "teamgate-$TARGET$ENDING"
          gh release upload "$GITHUB_REF_NAME" "teamgate-$TARGET$ENDING"

  image:
    needs: draft
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: |
          docker build --tag "teamgate:${GITHUB_REF_NAME#v}" .
          docker save "teamgate:${GITHUB_REF_NAME#v}" | gzip > teamgate-image.tar.gz
          gh release upload "$GITHUB_REF_NAME" teamgate-image.tar.gz
