version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, noctx, unconvert, unparam]
  settings:
    # Imports run one way: cmd → workers → workflows → activities → internal.
    depguard:
      rules:
        pipeline:
          files: ["**/internal/pipeline/*.go", "!$test"]
          list-mode: strict
          allow: [cmp, crypto/sha256, encoding/hex, encoding/json, errors, fmt, maps, math, regexp, slices, strconv, strings, time]
        internal:
          files: ["**/internal/**"]
          deny:
            - {pkg: github.com/drover/drover/activities, desc: internal packages stand below the activities}
            - {pkg: github.com/drover/drover/workflows, desc: internal packages stand below the workflows}
            - {pkg: github.com/drover/drover/workers, desc: internal packages stand below the workers}
        activities:
          files: ["**/activities/**"]
          deny:
            - {pkg: github.com/drover/drover/workflows, desc: activities stand below the workflows}
            - {pkg: github.com/drover/drover/workers, desc: activities stand below the workers}
        workflows:
          files: ["**/workflows/**", "!$test"]
          deny:
            - {pkg: github.com/drover/drover/workers, desc: workflows stand below the workers}
            - {pkg: github.com/drover/drover/internal/config, desc: workflows see a Policy and never the config}
        embedded:
          files: ["!**/cmd/**", "!**/e2e/**", "!**/internal/embedded/**"]
          deny:
            - {pkg: github.com/drover/drover/internal/embedded, desc: every binary that links the server is slow to link}
        testkit:
          files: ["!$test", "!**/internal/testkit/**", "!**/forgetest/**"]
          deny:
            - {pkg: github.com/drover/drover/internal/testkit, desc: the product never depends on test fixtures}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
