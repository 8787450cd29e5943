model: anthropic:claude-haiku-5-5
judge: openai:gpt-6.2-sol

suites:
  booking:
    prompt: prompts/booking.txt
    cases: prompts/eval/booking_golden.yml
    checks:
      - max_words: 70 # in every reply
      - not_contains: STAFF20
        ignore_case: true
