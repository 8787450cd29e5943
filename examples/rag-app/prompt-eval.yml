suites:
  helpdesk:
    app: evals/ask.py:answer
    watch: [helpdesk/**, articles/**, requirements.txt]
    cases: evals/cases.yml
