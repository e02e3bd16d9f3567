# Scrapes a fleet over TLS, with the read token. Paths start at this file.
global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # Pushed series have this name too. Under it, even an agent that never answered raises an alert.
  - job_name: gaugebox
    scheme: https
    tls_config: { ca_file: gaugebox-ca.pem }
    authorization: { credentials_file: gaugebox-read.token }
    static_configs:
      - targets: [worker1.example.org:9780, worker2.example.org:9780]
