version: "2"

run:
  build-tags: [guest]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (*github.com/coder/websocket.Conn).CloseNow
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # ST1005 wants lower-case errors; ours are sentences that people read.
      checks: [all, -ST1000, -ST1005, -QF1008]
  exclusions:
    presets: [std-error-handling, common-false-positives]
    paths: [node_modules]
    rules:
      - linters: [revive]
        text: "^error-strings:"
      # Test helpers take t first, and close response bodies in a cleanup.
      - path: (_test\.go|^e2e/)
        linters: [revive]
        text: "^(context-as-argument|unused-parameter):"
      - path: (_test\.go|^e2e/)
        linters: [bodyclose]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [belljar]
  exclusions:
    paths: [node_modules]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
