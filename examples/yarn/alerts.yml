# Prometheus alerts for a YARN cluster. They take each `job` for one cluster, and hold however many
# gaugeboxes poll it. Check a change with: promtool test rules alerts-test.yml
groups:
  - name: yarn
    rules:
      # A source fails when none of its daemons answers, and then has no yarn_daemon_up.
      - alert: YarnUnreachable
        expr: gaugebox_source_up{source=~"fs-perf|localization|cluster-rate|cluster-utilization"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} fails on {{ $labels.instance }}; gaugebox status says why"

      # Such as a daemon that answers, and then does not give what is asked for.
      - alert: YarnReadInPart
        expr: gaugebox_source_warnings{source=~"fs-perf|localization|cluster-rate|cluster-utilization"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} warns on {{ $labels.instance }}; gaugebox status says why"

      # With all of them down the series are gone, so this goes by what there was in the last day.
      - alert: YarnNoResourceManagerAnswers
        expr: |
          max by (job) (max_over_time(yarn_resourcemanager_active[1d]))
          unless max by (job) (yarn_resourcemanager_active)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No ResourceManager answers

      - alert: YarnResourceManagerDown
        expr: max by (job, daemon) (yarn_daemon_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.daemon }} does not answer"

      - alert: YarnActiveResourceManagers
        expr: sum by (job) (max by (job, daemon) (yarn_resourcemanager_active)) != 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} ResourceManagers are active, and one should be"

      - alert: YarnSchedulerStalled
        expr: max by (job) (rate(yarn_scheduler_ops_total{op="node_update"}[3m])) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The scheduler handles no heartbeats

      # It handles one heartbeat at a time. Past all of its time, they queue up.
      - alert: YarnSchedulerSaturated
        expr: |
          max by (job) (
            rate(yarn_scheduler_ops_total{op="node_update"}[5m])
            * avg_over_time(yarn_scheduler_op_mean_seconds{op="node_update"}[5m])
          ) > 0.8
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Heartbeats take {{ $value | humanizePercentage }} of the scheduler's time"

      - alert: YarnNodesUnhealthy
        expr: 1 - avg by (job) (yarn_node_healthy) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the nodes are unhealthy"

      # The hit ratio gauges cover a NodeManager's whole life, and so move too slowly for this.
      - alert: YarnLocalizationCacheMisses
        expr: |
          sum by (job, instance) (rate(yarn_localized_bytes_total{result="miss"}[30m])) > 10e6
          and
          sum by (job, instance) (rate(yarn_localized_bytes_total{result="miss"}[30m]))
            > 4 * sum by (job, instance) (rate(yarn_localized_bytes_total{result="hit"}[30m]))
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.instance }} fetches over 80% of what its containers need"
