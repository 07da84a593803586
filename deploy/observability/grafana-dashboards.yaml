apiVersion: 1
providers:
  - {name: drover, type: file, options: {path: /etc/grafana/dashboards}}
