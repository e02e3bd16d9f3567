rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy cluster that fails over, seen by two gaugeboxes, raises nothing
    interval: 1m
    input_series:
      - { series: 'yarn_daemon_up{job="yarn",instance="1",daemon="a"}', values: 1x9 0 0 1x70 }
      - { series: 'yarn_resourcemanager_active{job="yarn",instance="1",daemon="a"}', values: 1x9 stale _ 0x70 }
      - { series: 'yarn_resourcemanager_active{job="yarn",instance="1",daemon="b"}', values: 0x10 1x71 }
      - { series: 'yarn_resourcemanager_active{job="yarn",instance="2",daemon="b"}', values: 0x10 1x71 }
      - { series: 'yarn_scheduler_ops_total{job="yarn",op="node_update"}', values: 0+60000x10 0+60000x71 }
      - { series: 'yarn_scheduler_op_mean_seconds{job="yarn",op="node_update"}', values: 0.0005x82 }
      - { series: 'yarn_node_healthy{job="yarn",node="1"}', values: 1x82 }
      - { series: 'yarn_localized_bytes_total{job="yarn",result="miss"}', values: 0+1200000000x82 }
      - { series: 'yarn_localized_bytes_total{job="yarn",result="hit"}', values: 0+1200000000x82 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[80m])', eval_time: 80m, exp_samples: [] }

  - name: daemons that are down
    interval: 1m
    input_series:
      - { series: 'gaugebox_source_up{job="yarn",instance="w7",source="localization"}', values: 0x10 }
      - { series: 'yarn_daemon_up{job="yarn",plugin="fs-perf",daemon="http://rm1:8088"}', values: 0x10 }
      - { series: 'yarn_resourcemanager_active{job="yarn",daemon="http://rm2:8088"}', values: 0x10 }
    alert_rule_test:
      - alertname: YarnUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: yarn, instance: w7, source: localization, severity: warning }
            exp_annotations: { summary: localization fails on w7; gaugebox status says why }
      - alertname: YarnResourceManagerDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: yarn, daemon: "http://rm1:8088", severity: warning }
            exp_annotations: { summary: "http://rm1:8088 does not answer" }
      - alertname: YarnActiveResourceManagers
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: yarn, severity: critical }
            exp_annotations: { summary: "0 ResourceManagers are active, and one should be" }

  - name: a cluster that is read in part, and then not at all
    interval: 1m
    input_series:
      - { series: 'gaugebox_source_warnings{job="yarn",instance="m1",source="fs-perf"}', values: 1x20 }
      - { series: 'yarn_resourcemanager_active{job="yarn",daemon="a"}', values: 1x20 stale }
    alert_rule_test:
      - alertname: YarnReadInPart
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: yarn, instance: m1, source: fs-perf, severity: warning }
            exp_annotations: { summary: fs-perf warns on m1; gaugebox status says why }
      - alertname: YarnNoResourceManagerAnswers
        eval_time: 24m
        exp_alerts:
          - exp_labels: { job: yarn, severity: critical }
            exp_annotations: { summary: No ResourceManager answers }

  - name: a scheduler that is saturated, and then stalls
    interval: 1m
    input_series:
      - { series: 'yarn_scheduler_ops_total{job="yarn",op="node_update"}', values: 0+60000x20 1200000x10 }
      - { series: 'yarn_scheduler_op_mean_seconds{job="yarn",op="node_update"}', values: 0.0009x20 }
    alert_rule_test:
      - alertname: YarnSchedulerSaturated
        eval_time: 20m
        exp_alerts:
          - exp_labels: { job: yarn, severity: warning }
            exp_annotations: { summary: "Heartbeats take 90% of the scheduler's time" }
      - alertname: YarnSchedulerStalled
        eval_time: 27m
        exp_alerts:
          - exp_labels: { job: yarn, severity: critical }
            exp_annotations: { summary: The scheduler handles no heartbeats }

  - name: workers in trouble
    interval: 1m
    input_series:
      - { series: 'yarn_node_healthy{job="yarn",node="1"}', values: 1x70 }
      - { series: 'yarn_node_healthy{job="yarn",node="2"}', values: 0x70 }
      - { series: 'yarn_localized_bytes_total{job="yarn",instance="w7",result="miss"}', values: 0+1200000000x70 }
      - { series: 'yarn_localized_bytes_total{job="yarn",instance="w7",result="hit"}', values: 0+1000x70 }
    alert_rule_test:
      - alertname: YarnNodesUnhealthy
        eval_time: 11m
        exp_alerts:
          - exp_labels: { job: yarn, severity: warning }
            exp_annotations: { summary: 50% of the nodes are unhealthy }
      - alertname: YarnLocalizationCacheMisses
        eval_time: 65m
        exp_alerts:
          - exp_labels: { job: yarn, instance: w7, severity: info }
            exp_annotations: { summary: w7 fetches over 80% of what its containers need }
