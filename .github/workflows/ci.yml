name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  CARGO_TERM_COLOR: always
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, ubuntu-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked

  desktop-windows:
    name: desktop (UI Automation and Edge)
    runs-on: windows-latest
    timeout-minutes: 120
    env:
      RELAY_TEST_BROWSER: C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe
      # Accessibility is not forced on, so that the tests also prove that relay wakes the tree.
      CHROMIUM_FLAGS: --no-first-run --no-default-browser-check --disable-sync --disable-background-networking
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      # Left out are the tests that need what only the Linux scripts install.
      - run: >-
          cargo test --locked --test relay -- --ignored --test-threads=1 desktop:: profiles:: learn::
          --skip ::editors:: --skip both_real_uis --skip benchmark | tee tests.log
      # Tracing slows a turn, so it is left to a second try.
      - name: Trace the tests that failed
        if: failure()
        env:
          RELAY_TEST_TRACES: traces
        run: |
          sed -n 's/^test \(.*\) \.\.\. FAILED.*/\1/p' tests.log |
            xargs -r cargo test --locked --test relay -- --ignored --test-threads=1 --exact
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: traces-ui-automation
          path: |
            tests.log
            traces

  devtools:
    name: desktop (DevTools, ${{ matrix.os }})
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: windows-latest
            browser: C:\Program Files\Google\Chrome\Application\chrome.exe
          - os: macos-latest
            browser: /Applications/Google Chrome.app/Contents/MacOS/Google Chrome
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      RELAY_TEST_BROWSER: ${{ matrix.browser }}
      RELAY_TEST_TRACES: traces
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: cargo test --locked --test relay -- --ignored devtools::portable
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: traces-devtools-${{ matrix.os }}
          path: traces

  desktop-linux:
    name: desktop (AT-SPI and Chromium)
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: rust:1.95-bookworm
      # The headless desktop runs in network and process namespaces of its own.
      options: --privileged
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: |
          for suite in desktop profiles; do
            ".ci/live/$suite" install
            ".ci/live/$suite" test
          done

  release:
    needs: test
    if: github.event_name != 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        include:
          # Linked statically, so that it runs without the Visual C++ runtime.
          - { os: windows-latest, target: x86_64-pc-windows-msvc, program: relay.exe, flags: -Ctarget-feature=+crt-static }
          - { os: macos-latest, target: aarch64-apple-darwin, program: relay, flags: "" }
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu, program: relay, flags: "" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      RUSTFLAGS: ${{ matrix.flags }}
      TARGET: ${{ matrix.target }}
      PROGRAM: ${{ matrix.program }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo build --locked --release --target "$TARGET"
      - name: Rehearse a debate with the binary
        run: '"target/$TARGET/release/$PROGRAM" run debate.rhai "Tabs or spaces?" --rehearse'
      # An artifact would lose the program's permission to execute.
      - run: tar -czf "relay-$TARGET.tar.gz" -C "target/$TARGET/release" "$PROGRAM"
      - uses: actions/upload-artifact@v4
        with:
          name: relay-${{ matrix.target }}
          path: relay-${{ matrix.target }}.tar.gz
          if-no-files-found: error
