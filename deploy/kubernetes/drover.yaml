# Every pod reads this one file. Change Temporal's address, the bucket, the repository and its gates.
version: 1
data_dir: /data/drover
artifacts: s3://acme-drover/production?region=us-east-1
listen: 0.0.0.0:8420
dashboard_token_env: DROVER_DASHBOARD_TOKEN
temporal: {address: "temporal-frontend.temporal:7233", namespace: drover}
slots: {agents: 2, gates: 2}

defaults:
  token_env: FORGE_TOKEN
  read_token_env: FORGE_READ_TOKEN
  sandbox: {kind: bwrap}

repos:
  - name: acme/api
    forge: github
    url: https://github.com/acme/api
    sandbox: {allow_hosts: [go]}
    gates:
      - {name: test, run: go test ./..., tests: ["**/*_test.go"]}
