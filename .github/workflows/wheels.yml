name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        # The oldest supported Python, and the newest, which also gets the newest NumPy and SciPy.
        python: ["3.11", "3.x"]
        include:
          # These files test with POSIX signals, fork and terminals.
          - os: windows-latest
            skipped: >-
              --ignore tests/models/test_processes.py --ignore tests/cli/test_cli_process.py
              --ignore tests/distributed
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          check-latest: true
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: auto
      - name: Run the demo from the wheel
        shell: bash
        run: |
          python -m pip install dist/*.whl
          cd "$RUNNER_TEMP"
          latentia demo
      - name: Test the wheel
        shell: bash
        # The package lives in python/, which is not on the path, so the tests import the wheel.
        run: |
          python -m pip install "$(echo dist/*.whl)[dev]"
          python -m pytest -q -n auto --dist loadfile ${{ matrix.skipped }}
      - uses: actions/upload-artifact@v7
        if: matrix.python == '3.11' # One abi3 wheel serves every later Python.
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist
