# In place of prompt-eval.yml. When a merge makes prompts/extract/v2.3.txt the highest version, it also
# creates the tag prompts/extract/v2.3.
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
    outputs:
      promoted: ${{ steps.eval.outputs.promoted }}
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

  tag:
    name: Tag the promoted versions
    needs: prompt-eval
    if: needs.prompt-eval.outputs.promoted != ''
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write # the tags
    steps:
      - run: |
          while IFS= read -r file; do
            gh api "repos/$GITHUB_REPOSITORY/git/refs" -f ref="refs/tags/${file%.*}" -f sha="$GITHUB_SHA"
          done <<< "$PROMOTED"
        env:
          GH_TOKEN: ${{ github.token }}
          PROMOTED: ${{ needs.prompt-eval.outputs.promoted }}
