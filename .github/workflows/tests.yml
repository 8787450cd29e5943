name: Tests

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions: {}

jobs:
  test:
    name: Lint and test
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: bash .ci/run

  # The slow tests build the Dockerfile on a stand-in. This builds it on its real base.
  image:
    name: Build the image
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: docker build --build-arg BYTECODE=yes --tag prompt-eval .
      - run: docker run --rm --entrypoint python prompt-eval -I -m prompt_eval --help
      - run: docker run --rm --entrypoint git prompt-eval ls-remote "$GITHUB_SERVER_URL/actions/checkout" HEAD
