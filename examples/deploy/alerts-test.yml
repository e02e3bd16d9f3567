rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: restarts, short faults, and a push that is taken out of the config raise nothing
    interval: 1m
    input_series:
      - { series: 'up{job="gaugebox",instance="a"}', values: 1x9 0 0 1x30 }
      - { series: 'up{job="other",instance="a"}', values: 0x42 }
      - { series: 'gaugebox_build_info{instance="b"}', values: 1x9 stale _ _ 1x29 }
      - { series: 'gaugebox_push_up{instance="b"}', values: 1x9 stale _ _ 0x4 1x5 stale }
      - { series: 'gaugebox_source_up{source="s"}', values: 0 1x9 0 0 0 1x28 }
      - { series: 'gaugebox_source_warnings{source="s"}', values: 0x20 1x9 0x11 }
      - { series: 'gaugebox_source_collections_total{source="s"}', values: 0+60x9 0+60x32 }
      - { series: 'gaugebox_source_missed_ticks_total{source="s"}', values: 0+1x9 0+1x32 }
      - { series: 'gaugebox_source_events_lost_total{source="s"}', values: 0x42 }
      - { series: gaugebox_config_valid, values: 1x9 0 0 1x30 }
      - { series: gaugebox_tls_config_valid, values: 1x9 0 1x31 }
      - { series: gaugebox_push_buffer_bytes, values: 0+1x42 }
      - { series: gaugebox_push_buffer_limit_bytes, values: 100x42 }
      - { series: 'gaugebox_push_samples_dropped_total{reason="full"}', values: 0x42 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[40m])
        eval_time: 40m
        exp_samples: []

  - name: agents that are gone raise one alert each, even one that is scraped and pushes
    interval: 1m
    input_series:
      - { series: 'up{job="gaugebox",instance="both"}', values: 1x5 0x60 }
      - { series: 'gaugebox_push_up{job="gaugebox",instance="both"}', values: 1x5 stale }
      - { series: 'gaugebox_build_info{job="gaugebox",instance="killed"}', values: 1x5 }
      - { series: 'gaugebox_push_up{job="gaugebox",instance="killed",push="x"}', values: 1x5 }
      - { series: 'gaugebox_push_up{job="gaugebox",instance="killed",push="y"}', values: 1x5 }
    alert_rule_test:
      - alertname: GaugeboxDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: { job: gaugebox, instance: both, severity: critical }
            exp_annotations: { summary: both cannot be scraped }
      # Its last sample is at 5m, and rules are evaluated once a minute.
      - { alertname: GaugeboxSilent, eval_time: 9m, exp_alerts: [] }
      - alertname: GaugeboxSilent
        eval_time: 11m
        exp_alerts:
          - exp_labels: { job: gaugebox, instance: killed, severity: critical }
            exp_annotations: { summary: killed has stopped pushing }

  - name: an agent that pushes every four minutes is not silent
    interval: 4m
    input_series:
      - { series: 'gaugebox_build_info{job="gaugebox",instance="a"}', values: 1x10 }
      - { series: 'gaugebox_push_up{job="gaugebox",instance="a",push="x"}', values: 1x10 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[40m])
        eval_time: 40m
        exp_samples: []

  - name: an agent that is scraped under node_exporter's job
    interval: 1m
    input_series:
      - { series: 'up{job="node",instance="a"}', values: 1x5 0x30 }
      - { series: 'gaugebox_build_info{job="node",instance="a"}', values: 1x5 stale }
    alert_rule_test:
      - alertname: GaugeboxDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: node, instance: a, severity: critical }
            exp_annotations: { summary: a cannot be scraped }

  - name: a source that fails a third of its calls, between scrapes
    interval: 1m
    input_series:
      - { series: 'gaugebox_source_up{instance="a",source="s"}', values: 1x40 }
      - { series: 'gaugebox_source_collections_total{instance="a",source="s"}', values: 0+6x40 }
      - series: 'gaugebox_source_failures_total{instance="a",source="s",reason="timeout"}'
        values: 0+2x40
    alert_rule_test:
      - alertname: GaugeboxSourceFlapping
        eval_time: 40m
        exp_alerts:
          - exp_labels: { instance: a, source: s, severity: warning }
            exp_annotations: { summary: s fails now and then on a }

  - name: sources in trouble
    interval: 1m
    input_series:
      - { series: 'gaugebox_source_up{instance="a",source="dead"}', values: 0x20 }
      - { series: 'gaugebox_source_warnings{instance="a",source="dead"}', values: 1x20 }
      - { series: 'gaugebox_source_up{instance="a",source="flaky"}', values: 0 0 1 0 0 1 0 0 1 0 }
      - { series: 'gaugebox_source_up{instance="a",source="s"}', values: 1x20 }
      - { series: 'gaugebox_source_warnings{instance="a",source="s"}', values: 2x20 }
      - { series: 'gaugebox_source_collections_total{instance="a",source="s"}', values: 0+3x20 }
      - { series: 'gaugebox_source_missed_ticks_total{instance="a",source="s"}', values: 0+3x20 }
      - { series: 'gaugebox_source_events_lost_total{instance="a",source="s"}', values: 0x9 5x10 }
    alert_rule_test:
      - alertname: GaugeboxSourceDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: { instance: a, source: dead, severity: warning }
            exp_annotations: { summary: dead fails on a; gaugebox status says why }
          - exp_labels: { instance: a, source: flaky, severity: warning }
            exp_annotations: { summary: flaky fails on a; gaugebox status says why }
      - alertname: GaugeboxSourceDegraded
        eval_time: 16m
        exp_alerts:
          - exp_labels: { instance: a, source: s, severity: info }
            exp_annotations: { summary: s warns on a; gaugebox status says why }
      - alertname: GaugeboxTicksMissed
        eval_time: 17m
        exp_alerts:
          - exp_labels: { instance: a, source: s, severity: warning }
            exp_annotations: { summary: s on a is slower than its interval }
      - alertname: GaugeboxEventsLost
        eval_time: 11m
        exp_alerts:
          - exp_labels: { instance: a, source: s, severity: warning }
            exp_annotations: { summary: s on a lost events; its log says why }

  - name: bad files
    interval: 1m
    input_series:
      - { series: 'gaugebox_config_valid{instance="a"}', values: 0x10 }
      - { series: 'gaugebox_tls_config_valid{instance="b"}', values: 0x10 }
      - { series: 'gaugebox_restart_needed{instance="c"}', values: 1x35 }
    alert_rule_test:
      - alertname: GaugeboxRestartNeeded
        eval_time: 31m
        exp_alerts:
          - exp_labels: { instance: c, severity: warning }
            exp_annotations: { summary: c has a change of config that waits for a restart }
      - alertname: GaugeboxConfigInvalid
        eval_time: 6m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations: { summary: "a has a bad config, and would not start again" }
      - alertname: GaugeboxCertificateInvalid
        eval_time: 6m
        exp_alerts:
          - exp_labels: { instance: b, severity: warning }
            exp_annotations: { summary: "b has bad certificate files, and would not start again" }

  - name: a store that stays down until the buffer overflows
    interval: 1m
    input_series:
      - { series: 'gaugebox_push_up{instance="a",push="x"}', values: 0x25 }
      - { series: 'gaugebox_push_buffer_bytes{instance="a",push="x"}', values: 0+5x20 100x4 }
      - { series: 'gaugebox_push_buffer_limit_bytes{instance="a",push="x"}', values: 100x25 }
      - series: gaugebox_push_samples_dropped_total{instance="a",push="x",reason="full"}
        values: 0x20 900+900x4
    alert_rule_test:
      - alertname: GaugeboxPushFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: { instance: a, push: x, severity: warning }
            exp_annotations: { summary: a cannot push to x }
      - alertname: GaugeboxPushBufferFilling
        eval_time: 17m
        exp_alerts:
          - exp_labels: { instance: a, push: x, severity: warning }
            exp_annotations: { summary: The buffer for x on a is 85% full }
      - alertname: GaugeboxPushSamplesDropped
        eval_time: 22m
        exp_alerts:
          - exp_labels: { instance: a, push: x, reason: full, severity: warning }
            exp_annotations: { summary: "a dropped samples for x: full" }

  - name: losses whose count the store never saw rising
    interval: 1m
    input_series:
      - series: gaugebox_push_samples_dropped_total{instance="new",push="x",reason="full"}
        values: _x120 900x90
      - series: gaugebox_push_samples_dropped_total{instance="new-then-restarted",push="x",reason="full"}
        values: _x120 900 0x90
      - series: gaugebox_push_samples_dropped_total{instance="after-a-gap",push="x",reason="full"}
        values: 0x9 _x110 900x90
      - series: gaugebox_push_samples_dropped_total{instance="restarted-in-a-gap",push="x",reason="full"}
        values: 900x9 _x110 500x90
      - series: gaugebox_push_samples_dropped_total{instance="restarted",push="x",reason="full"}
        values: 900x119 500x90
      - series: gaugebox_source_events_lost_total{instance="new",source="s"}
        values: _x120 3x90
    alert_rule_test:
      - alertname: GaugeboxPushSamplesDropped
        eval_time: 125m
        exp_alerts:
          - exp_labels: { instance: new, push: x, reason: full, severity: warning }
            exp_annotations: { summary: "new dropped samples for x: full" }
          - exp_labels: { instance: new-then-restarted, push: x, reason: full, severity: warning }
            exp_annotations: { summary: "new-then-restarted dropped samples for x: full" }
          - exp_labels: { instance: after-a-gap, push: x, reason: full, severity: warning }
            exp_annotations: { summary: "after-a-gap dropped samples for x: full" }
          - exp_labels: { instance: restarted-in-a-gap, push: x, reason: full, severity: warning }
            exp_annotations: { summary: "restarted-in-a-gap dropped samples for x: full" }
          - exp_labels: { instance: restarted, push: x, reason: full, severity: warning }
            exp_annotations: { summary: "restarted dropped samples for x: full" }
      - alertname: GaugeboxEventsLost
        eval_time: 125m
        exp_alerts:
          - exp_labels: { instance: new, source: s, severity: warning }
            exp_annotations: { summary: s on new lost events; its log says why }
      - { alertname: GaugeboxPushSamplesDropped, eval_time: 185m, exp_alerts: [] }
      - { alertname: GaugeboxEventsLost, eval_time: 185m, exp_alerts: [] }

  - name: an old loss is not raised again by a gap or a restart
    interval: 1m
    input_series:
      - series: gaugebox_push_samples_dropped_total{instance="gap",push="x",reason="full"}
        values: 900x9 _x110 900x90
      - series: gaugebox_push_samples_dropped_total{instance="restarted",push="x",reason="full"}
        values: 900x119 0x90
    promql_expr_test:
      - expr: count_over_time(ALERTS[140m])
        eval_time: 205m
        exp_samples: []

  - name: a failover, a busy heap, short waits and DataNodes out of service raise nothing
    interval: 1m
    input_series:
      - { series: 'hadoop_daemon_up{job="h",daemon="a"}', values: 1x9 0 0 1x30 }
      - { series: 'hadoop_ha_state{job="h",daemon="a",kind="namenode",state="active"}', values: 1x9 stale _ 0x30 }
      - { series: 'hadoop_ha_state{job="h",daemon="b",kind="namenode",state="active"}', values: 0x10 1x31 }
      - series: hadoop_jvm_heap_used_bytes{job="h",daemon="b"}
        values: 95x7 30 95x7 30 95x7 30 95x7 30 95x7
      - { series: 'hadoop_jvm_heap_max_bytes{job="h",daemon="b"}', values: 100x42 }
      - { series: 'hadoop_hdfs_missing_blocks{job="h",daemon="b"}', values: _x11 0x31 }
      - { series: 'hadoop_hdfs_datanodes{job="h",state="live"}', values: 50x42 }
      - { series: 'hadoop_hdfs_datanodes{job="h",state="dead"}', values: 3x42 }
      - { series: 'hadoop_hdfs_decommissioned_datanodes{job="h",state="dead"}', values: 2x42 }
      - { series: 'hadoop_hdfs_maintenance_datanodes{job="h",state="dead"}', values: 1x42 }
      - { series: 'hadoop_yarn_queue_applications{job="h",queue="root",state="pending"}', values: 5x20 0 5x20 }
      - { series: 'hadoop_yarn_queue_applications{job="h",queue="root",state="running"}', values: 5x42 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[40m])
        eval_time: 40m
        exp_samples: []

  - name: Hadoop daemons in trouble
    interval: 1m
    input_series:
      - { series: 'hadoop_daemon_up{job="h",instance="m1",daemon="a"}', values: 1 0x20 }
      - { series: 'hadoop_ha_state{job="h",daemon="a",kind="namenode",state="active"}', values: 1 stale }
      - { series: 'hadoop_ha_state{job="h",daemon="b",kind="resourcemanager",state="active"}', values: 1x20 }
      - { series: 'hadoop_jvm_heap_used_bytes{job="h",instance="m1",daemon="b"}', values: 95x20 }
      - { series: 'hadoop_jvm_heap_max_bytes{job="h",instance="m1",daemon="b"}', values: 100x20 }
    alert_rule_test:
      - alertname: HadoopDaemonDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { job: h, instance: m1, daemon: a, severity: warning }
            exp_annotations: { summary: m1 cannot read a; gaugebox status says why }
      - alertname: HadoopNoActiveDaemon
        eval_time: 7m
        exp_alerts:
          - exp_labels: { job: h, kind: namenode, severity: critical }
            exp_annotations: { summary: No namenode is active }
      - alertname: HadoopHeapFull
        eval_time: 11m
        exp_alerts:
          - exp_labels: { job: h, instance: m1, daemon: b, severity: warning }
            exp_annotations: { summary: "The heap of b, seen from m1, stays 95% full" }

  - name: a cluster in trouble raises each alert once, through a failover and from two gaugeboxes
    interval: 1m
    input_series:
      - { series: 'hadoop_hdfs_missing_blocks{job="h",instance="1",daemon="a"}', values: 4x9 stale }
      - { series: 'hadoop_hdfs_missing_blocks{job="h",instance="1",daemon="b"}', values: _x10 4x30 }
      - { series: 'hadoop_hdfs_missing_blocks{job="h",instance="2",daemon="b"}', values: _x10 4x30 }
      - { series: 'hadoop_hdfs_datanodes{job="h",state="dead"}', values: 3x40 }
      - { series: 'hadoop_hdfs_decommissioned_datanodes{job="h",state="dead"}', values: 1x40 }
      - { series: 'hadoop_yarn_queue_applications{job="h",queue="root",state="pending"}', values: 7x40 }
      - { series: 'hadoop_yarn_queue_applications{job="h",queue="root.a",state="pending"}', values: 7x40 }
    alert_rule_test:
      - alertname: HdfsBlocksMissing
        eval_time: 11m
        exp_alerts:
          - exp_labels: { job: h, severity: critical }
            exp_annotations: { summary: 4 blocks cannot be read; hdfs fsck names their files }
      - alertname: HdfsDataNodesDead
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: h, severity: warning }
            exp_annotations: { summary: 2 DataNodes are dead }
      - alertname: YarnApplicationsPending
        eval_time: 31m
        exp_alerts:
          - exp_labels: { job: h, severity: warning }
            exp_annotations: { summary: "Applications have been pending for half an hour, and 7 are now" }
