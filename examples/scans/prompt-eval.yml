model: openai:gpt-6-luna

suites:
  total:
    prompt: prompts/total.txt
    cases: prompts/eval/total_golden.yml
    checks: [{max_words: 3}]
