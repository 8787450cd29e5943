# Save as .github/workflows/prompt-eval.yml, and make the job `Prompt eval` a required check.
#
# For `bedrock:` models, without a stored key.
# In IAM, let a role trust this repository through GitHub's OIDC provider, with the audience `sts.amazonaws.com`,
# and allow it to call the model. No login step is needed: its credentials would not be renewed.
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
      id-token: write # signs in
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
          AWS_ROLE_ARN: ${{ vars.AWS_ROLE_ARN }}
          AWS_REGION: us-east-1

      # Also after a red or cancelled run, so that no call is paid for twice.
      - if: always() && steps.eval.outputs.verdict != 'skip'
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/prompt-eval-cache
          key: prompt-eval-${{ github.run_id }}-${{ github.run_attempt }}
