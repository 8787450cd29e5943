# Save as .github/workflows/prompt-eval.yml, and make the job `Prompt eval` a required check.
#
# For `azure:` models, without a stored key.
# In Entra ID, give an app or a managed identity a federated credential for this repository, and a role on the
# resource, such as Cognitive Services User. `azure/login` is of no use: the container cannot see its login.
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
          AZURE_CLIENT_ID: ${{ vars.AZURE_CLIENT_ID }}
          AZURE_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
          AZURE_OPENAI_ENDPOINT: https://my-resource.services.ai.azure.com

      # Also after a red or cancelled run, so that no call is paid for twice.
      - if: always() && steps.eval.outputs.verdict != 'skip'
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/prompt-eval-cache
          key: prompt-eval-${{ github.run_id }}-${{ github.run_attempt }}
