global:
  scrape_interval: 30s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: drover
    static_configs:
      - targets: ["drover:8420"]
    # Each replica of a Compose service has an address under the service's name.
    dns_sd_configs:
      - {names: [agents, gates], type: A, port: 8420}
