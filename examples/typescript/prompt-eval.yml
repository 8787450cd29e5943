model: openai:gpt-6-luna

suites:
  triage:
    builder: src/prompt.ts:triageRequest
    cases: evals/cases.yml
