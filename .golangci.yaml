version: "2"

run:
  timeout: 15m

linters:
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    depguard:
      rules:
        server:
          files: ["!**/internal/engine/**"]
          deny:
            - pkg: go.temporal.io/server
              desc: only internal/engine imports the Temporal server
        engine:
          files: ["!**/cmd/**", "!$test"]
          deny:
            - pkg: github.com/undercover/undercover/internal/engine
              desc: programs that use the plugin must not link the Temporal server
        workflows:
          files: ["**/workflows/**", "**/internal/core/{run,grants,mailbox,await,history}/**"]
          deny:
            - pkg: github.com/undercover/undercover/internal/config
              desc: workflows depend on no config and evaluate no expressions
            - pkg: github.com/undercover/undercover/activities
              desc: workflows call activities by name
        pure:
          files: ["**/internal/core/{run,grants,executor,interp}/**"]
          deny:
            - pkg: go.temporal.io/sdk/workflow
              desc: this is tested without a server, so it knows nothing of Temporal
            - pkg: go.temporal.io/sdk/activity
              desc: this is tested without a server, so it knows nothing of Temporal
            - pkg: go.temporal.io/sdk/client
              desc: this is tested without a server, so it knows nothing of Temporal
        kinds:
          files: ["**/activities/**", "**/internal/core/**", "**/internal/config/**", "!$test"]
          deny:
            - pkg: github.com/undercover/undercover/internal/connector/http
              desc: only its own folder knows a protocol
            - pkg: github.com/undercover/undercover/internal/connector/soap
              desc: only its own folder knows a protocol
            - pkg: github.com/undercover/undercover/internal/connector/amqp
              desc: only its own folder knows a protocol
            - pkg: github.com/undercover/undercover/internal/connector/command
              desc: only its own folder knows a protocol
        client:
          files: ["**/activities/**", "**/internal/**", "!**/internal/test/**"]
          deny:
            - pkg: github.com/undercover/undercover/starter
              desc: the starter is for users' programs; use internal/hub
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/undercover/undercover]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
