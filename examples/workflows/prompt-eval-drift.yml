# Save as .github/workflows/prompt-eval-drift.yml, beside prompt-eval.yml.
# First record the baseline with `prompt-eval drift --rebaseline`, and commit it.
name: Prompt drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}

jobs:
  drift:
    name: Prompt drift
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: org/prompt-eval-action@v1
        with:
          drift-baseline: prompt-eval-baseline.json
          html: drift.html
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: drift-report
          path: drift.html
