name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # As on a user's machine, python3 is 3.15, and uv downloads the version in .python-version.
    container: python:3.15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run
