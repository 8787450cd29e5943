# Save as .github/workflows/prompt-eval.yml, and make the job `Prompt eval` a required check.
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
  prompt-eval:
    name: Prompt eval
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

      - id: eval
        uses: org/prompt-eval-action@v1
        with:
          all: ${{ github.event_name == 'push' }}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      # Also after a red or cancelled run, so that no call is paid for twice.
      - if: always() && steps.eval.outputs.verdict != 'skip'
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/prompt-eval-cache
          key: prompt-eval-${{ github.run_id }}-${{ github.run_attempt }}
