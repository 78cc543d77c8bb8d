global:
  # Short, so that a search can be watched. Keep timeInterval in grafana/datasources.yml the same.
  scrape_interval: 2s
  evaluation_interval: 15s

rule_files:
  - ../../instrumentation/monitoring/alerts.yml

scrape_configs:
  - job_name: batchwise
    static_configs:
      - targets: [host.docker.internal:9464]
