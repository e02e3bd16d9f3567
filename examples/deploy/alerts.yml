# Prometheus alerts for gaugebox's own health, whether it is scraped or pushes, and for the Hadoop
# daemons that it polls.
# Check a change with: promtool test rules alerts-test.yml
groups:
  - name: gaugebox
    rules:
      # Under another job's name, an agent is known by having answered in the last day.
      - alert: GaugeboxDown
        expr: |
          up{job="gaugebox"} == 0
          or (up == 0 and on (job, instance) last_over_time(gaugebox_build_info[1d]))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"

      # An agent that pushes has no `up`, so this goes by those that pushed in the last day. The
      # two minutes and the three add up to five. After a restart of Prometheus, agents have the
      # three to catch up in.
      - alert: GaugeboxSilent
        expr: |
          group by (job, instance) (last_over_time(gaugebox_push_up[1d]))
          unless on (job, instance) (last_over_time(gaugebox_build_info[2m]) or up)
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has stopped pushing"

      # A source that fails on and off would reset a plain `== 0` with each good call.
      - alert: GaugeboxSourceDown
        expr: avg_over_time(gaugebox_source_up[5m]) <= 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} fails on {{ $labels.instance }}; gaugebox status says why"

      - alert: GaugeboxSourceFlapping
        expr: |
          sum without (reason) (rate(gaugebox_source_failures_total[15m]))
            > 0.1 * rate(gaugebox_source_collections_total[15m])
          unless avg_over_time(gaugebox_source_up[15m]) <= 0.5
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} fails now and then on {{ $labels.instance }}"

      - alert: GaugeboxSourceDegraded
        expr: gaugebox_source_warnings > 0 and gaugebox_source_up == 1
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.source }} warns on {{ $labels.instance }}; gaugebox status says why"

      - alert: GaugeboxTicksMissed
        expr: |
          rate(gaugebox_source_missed_ticks_total[10m])
            > 0.1 * rate(gaugebox_source_collections_total[10m])
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} on {{ $labels.instance }} is slower than its interval"

      # `increase` misses a loss from before the hour's first sample, as at an agent's start or
      # during a gap. So a count also fires if it is not the one that was known an hour ago.
      - alert: GaugeboxEventsLost
        expr: |
          increase(gaugebox_source_events_lost_total[1h]) > 0
          or (
            max_over_time(gaugebox_source_events_lost_total[1h]) > 0
            unless max_over_time(gaugebox_source_events_lost_total[1h])
              == last_over_time(gaugebox_source_events_lost_total[1d] offset 1h)
          )
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} on {{ $labels.instance }} lost events; its log says why"

      - alert: GaugeboxConfigInvalid
        expr: gaugebox_config_valid == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has a bad config, and would not start again"

      - alert: GaugeboxCertificateInvalid
        expr: gaugebox_tls_config_valid == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has bad certificate files, and would not start again"

      # Until then, a token or TLS that was added guards nothing.
      - alert: GaugeboxRestartNeeded
        expr: gaugebox_restart_needed == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has a change of config that waits for a restart"

      # This and the next arrive in time only by a scrape, or by another push.
      - alert: GaugeboxPushFailing
        expr: gaugebox_push_up == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot push to {{ $labels.push }}"

      - alert: GaugeboxPushBufferFilling
        expr: gaugebox_push_buffer_bytes / gaugebox_push_buffer_limit_bytes > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: >-
            The buffer for {{ $labels.push }} on {{ $labels.instance }}
            is {{ $value | humanizePercentage }} full

      # Like GaugeboxEventsLost. A full buffer drops the very samples that show its count rising.
      - alert: GaugeboxPushSamplesDropped
        expr: |
          increase(gaugebox_push_samples_dropped_total[1h]) > 0
          or (
            max_over_time(gaugebox_push_samples_dropped_total[1h]) > 0
            unless max_over_time(gaugebox_push_samples_dropped_total[1h])
              == last_over_time(gaugebox_push_samples_dropped_total[1d] offset 1h)
          )
        labels: { severity: warning }
        annotations:
          summary: >-
            {{ $labels.instance }} dropped samples for {{ $labels.push }}: {{ $labels.reason }}

  # For the plugin hadoop-jmx. Each `job` is taken for one cluster. Only an active NameNode or
  # ResourceManager has the cluster's series, and `max` lets an alert run on through a failover.
  - name: hadoop
    rules:
      # With `instance`, as each machine may know its own daemons as localhost.
      - alert: HadoopDaemonDown
        expr: hadoop_daemon_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot read {{ $labels.daemon }}; gaugebox status says why"

      # The cluster's series are then gone, and its other alerts silent. Daemons that are down tell
      # no kind, so this goes by the kinds of the last day.
      - alert: HadoopNoActiveDaemon
        expr: |
          group by (job, kind) (last_over_time(hadoop_ha_state{state="active"}[1d]))
          unless on (job, kind) hadoop_ha_state{state="active"} == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "No {{ $labels.kind }} is active"

      # A healthy heap fills up too, but each collection empties it again.
      - alert: HadoopHeapFull
        expr: min_over_time(hadoop_jvm_heap_used_bytes[5m]) / hadoop_jvm_heap_max_bytes > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: >-
            The heap of {{ $labels.daemon }}, seen from {{ $labels.instance }},
            stays {{ $value | humanizePercentage }} full

      - alert: HdfsBlocksMissing
        expr: max by (job) (hadoop_hdfs_missing_blocks) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} blocks cannot be read; hdfs fsck names their files"

      # Those that were taken out of service do not count. Old versions have no maintenance.
      - alert: HdfsDataNodesDead
        expr: |
          max by (job) (
            hadoop_hdfs_datanodes{state="dead"}
            - (hadoop_hdfs_decommissioned_datanodes or 0 * hadoop_hdfs_datanodes)
            - (hadoop_hdfs_maintenance_datanodes or 0 * hadoop_hdfs_datanodes)
          ) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} DataNodes are dead"

      # The root queue counts those of all others. Raise the 0 where a backlog is usual.
      - alert: YarnApplicationsPending
        expr: max by (job) (hadoop_yarn_queue_applications{queue="root",state="pending"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Applications have been pending for half an hour, and {{ $value }} are now"
