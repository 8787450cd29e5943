# In place of prompt-eval.yml, for golden sets that take one machine too long. A matrix makes the calls, and
# the last job, `Prompt eval`, gives the one verdict and is the required check.
name: Prompt eval

# No `paths:` filter: it would leave the required check pending. Other changes pass without a model call.
on:
  pull_request:
    # Labels accept a regression, and `edited` covers a change of the base branch.
    types: [opened, synchronize, reopened, labeled, unlabeled, edited]
  merge_group:
  push:
    branches: [main] # keeps the baseline's replies in the cache, for every pull request

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  shard:
    name: Sample
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/prompt-eval-cache
          key: prompt-eval-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: prompt-eval-

      - uses: org/prompt-eval-action@v1
        with:
          all: ${{ github.event_name == 'push' }}
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          shard-dir: ${{ runner.temp }}/prompt-eval-shards
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      - uses: actions/upload-artifact@v6
        with:
          name: prompt-eval-shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/prompt-eval-shards
          if-no-files-found: ignore # no prompt changed
          overwrite: true
          retention-days: 3

  prompt-eval:
    name: Prompt eval
    needs: shard
    # A skipped job would count as passed. With a shard missing, this one ends in `error`.
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # the comment
      statuses: write # the commit status
      actions: read # checks who evaluated a fork's pull request
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/prompt-eval-cache
          key: prompt-eval-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: prompt-eval-

      - uses: actions/download-artifact@v7
        with:
          pattern: prompt-eval-shard-*
          path: ${{ runner.temp }}/prompt-eval-shards

      # It needs the keys too: cases that flipped are sampled again here.
      - id: eval
        uses: org/prompt-eval-action@v1
        with:
          all: ${{ github.event_name == 'push' }}
          shard-dir: ${{ runner.temp }}/prompt-eval-shards
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      # Also after a red or cancelled run, so that no call is paid for twice.
      - if: always() && steps.eval.outputs.verdict != 'skip'
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/prompt-eval-cache
          key: prompt-eval-${{ github.run_id }}-${{ github.run_attempt }}
