# Run these with `undercover test`.

cases:
  - name: it greets by name
    agent: hello
    event:
      body: {name: Ada}
    expect:
      output: {greeting: "Hello, Ada"}
      logs: ["Hello, Ada"]

  - name: without a name it greets the world
    agent: hello
    expect:
      output: {greeting: "Hello, world"}

  - name: a name must be text
    agent: hello
    event:
      body: {name: 7}
    expect:
      status: refused
      error: input.name must be a string
