version: 1
data_dir: data
listen: {{.Dashboard}}
temporal:
  listen: {{.Temporal}}
  ui_listen: {{.TemporalUI}}
agents:
  scripted: {kind: command, command: [sh, {{printf "%q" .Agent}}]}
repos:
  - name: {{.Repo}}
    forge: local
    url: ./shop.git
    agent: scripted
    poll: 1s
    sandbox: {kind: host}
    reviewers: [{name: correctness}]
    gates:
      - {name: test, run: sh check.sh, tests: ["tests/*.sh"], spec: [check.sh]}
    require_approval: []
    limits: {backoff: 1s}
