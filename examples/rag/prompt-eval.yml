model: anthropic:claude-haiku-5-5
judge: openai:gpt-6.2-sol

suites:
  help-centre:
    prompt: prompts/answer.txt
    cases: prompts/eval/answer_golden.yml
    truncate:
      context: {max_items: 3, max_words: 120} # what production keeps of the retrieved passages
    checks:
      - faithful
      - python: prompts/eval/checks.py:cites_only_given_passages
        dimension: faithfulness
