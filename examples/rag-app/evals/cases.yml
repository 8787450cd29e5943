- id: return
  input: How long do I have to return an unused helmet?
  must_include: "30"

- id: service
  input: What does a full service at the workshop cost?
  must_include: "59"

- id: two-articles
  input: Is shipping to Austria free, and how long is the warranty on a frame?
  must_include: [free, years]

- id: not-in-the-articles
  input: Do you rent out tandems?
  must_include: not find
