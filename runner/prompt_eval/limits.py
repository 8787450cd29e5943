"""The largest inputs that are accepted. docs/limits.md explains each."""

FILE_BYTES = 256 * 2**20
CASES = 1_000_000
NESTING = 100
ALIASED_VALUES = 20_000_000
RENDERED_CHARACTERS = 8_000_000
RENDER_SECONDS = 5
REGEX_SECONDS = 1
TOOL_ROUNDS = 8
