model: openai:gpt-6-luna

suites:
  orders:
    prompt: prompts/orders.txt
    cases: prompts/eval/orders_golden.yml
    tools: prompts/orders_tools.json # an edit to a tool's description is measured like one to the prompt
    checks: [valid_tool_calls]
