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
          files: ["**/workflows/**", "**/internal/core/grants/**"]
          deny:
            - pkg: github.com/undercover/undercover/internal/config
              desc: workflows depend on no config and evaluate no expressions
            - pkg: github.com/undercover/undercover/activities
              desc: workflows call activities by name
        activities:
          files: ["**/activities/**"]
          deny:
            - pkg: github.com/undercover/undercover/starter
              desc: activities are handed the starter
        interpreter:
          files: ["**/internal/core/interp/**"]
          deny:
            - pkg: go.temporal.io
              desc: the interpreter knows nothing of Temporal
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
