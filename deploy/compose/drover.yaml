# For docker-compose.yml. Every drover container reads this one file; change the repository and its gates.
version: 1
data_dir: /data
artifacts: file:///artifacts
listen: 0.0.0.0:8420
public_url: http://localhost:8420
dashboard_token_env: DROVER_DASHBOARD_TOKEN
temporal: {address: "temporal:7233", ui_url: "http://localhost:8233"}

defaults:
  token_env: FORGE_TOKEN
  read_token_env: FORGE_READ_TOKEN
  sandbox: {kind: docker, image: drover-sandbox, memory: 4g}

repos:
  # For the gitea profile: forge: gitea, and url: http://gitea:3000/acme/api
  - name: acme/api
    forge: github
    url: https://github.com/acme/api
    sandbox: {allow_hosts: [go]}
    gates:
      - {name: test, run: go test ./..., tests: ["**/*_test.go"]}
