# A small model that runs on this machine, with no key. The Action needs a hosted one, such as openai:gpt-6-luna.
model: local:HuggingFaceTB/SmolLM2-360M-Instruct
params: {temperature: 0, max_tokens: 40}

suites:
  extract:
    prompt: prompts/extract/v*.txt # the highest version counts
    cases: prompts/eval/extract_golden.json
