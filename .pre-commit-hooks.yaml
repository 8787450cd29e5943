- id: prompt-eval-check
  name: prompt-eval check
  description: Validates the config, the prompts and the golden sets. Calls no model and needs no key.
  entry: prompt-eval check
  language: python
  # A prompt or a golden set can be in any file, and deleting one breaks its suite too.
  always_run: true
  pass_filenames: false
