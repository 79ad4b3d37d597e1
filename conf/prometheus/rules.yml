# Recording rules and alerts for prometheus.yml. Each recorded value is in seconds a second: 0.5
# means that half a task was waiting, or running, all the time.
groups:
  - name: collectd-perf
    rules:
      # A workload, over all nodes. Its series outlast rollouts.
      - record: workload:perf_run_seconds:rate5m
        expr: |
          sum by (namespace, workload) (sum_over_time(perf_metric_cpus_used{kind="workload"}[5m])
            / on (job, instance) group_left count_over_time(perf_health_up[5m]))
      - record: workload:perf_wait_seconds:rate5m
        expr: sum by (namespace, workload) (rate(perf_wait_time_nanoseconds_total{kind="workload"}[5m])) / 1e9
      - record: workload:perf_wait_others_seconds:rate5m
        expr: sum by (namespace, workload) (rate(perf_wait_others_nanoseconds_total{kind="workload"}[5m])) / 1e9
      - record: workload:perf_wait_throttled_seconds:rate5m
        expr: sum by (namespace, workload) (rate(perf_wait_throttled_nanoseconds_total{kind="workload"}[5m])) / 1e9
      - record: workload:perf_wait_caused_seconds:rate5m
        expr: sum by (namespace, workload) (rate(perf_wait_caused_nanoseconds_total{kind="workload"}[5m])) / 1e9

      # Who waits behind whom. A pair is sent only for the intervals in which it matters, so its sum
      # is divided by the number of all intervals.
      - record: cgroup_culprit:perf_wait_seconds:avg5m
        expr: |
          sum_over_time(perf_culprit_wait_ratio[5m])
            / on (job, instance) group_left count_over_time(perf_health_up[5m])
      - record: cgroup_culprit:perf_disk_wait_seconds:avg5m
        expr: |
          sum_over_time(perf_disk_culprit_wait_ratio[5m])
            / on (job, instance) group_left count_over_time(perf_health_up[5m])
      # Waiting for a CPU, by workload. Here the culprit is NAMESPACE/WORKLOAD, unless it is no pod.
      - record: workload_culprit:perf_wait_seconds:avg5m
        expr: |
          sum by (namespace, workload, culprit) (
            label_join(
              sum by (namespace, workload, culprit_namespace, culprit_workload) (
                cgroup_culprit:perf_wait_seconds:avg5m{workload!="", culprit_workload!=""}),
              "culprit", "/", "culprit_namespace", "culprit_workload")
            or cgroup_culprit:perf_wait_seconds:avg5m{workload!="", culprit_workload=""})
          unless on (namespace, workload, culprit) label_join(
            workload:perf_wait_seconds:rate5m, "culprit", "/", "namespace", "workload")

      # The plugin decides what is an incident, so the alerts have no thresholds. It sends a pod's
      # incidents for its workload too, and only those are taken, so that each pages once.
      - record: workload_cause:perf_incident_seconds:sum
        expr: sum by (namespace, workload, cause) (last_over_time(perf_incident_ratio{kind="workload"}[2m]) > 0)

      - alert: PerfWorkloadWaitsBehindAnother
        expr: sum without (cause) (workload_cause:perf_incident_seconds:sum{workload!="", cause="neighbour"})
        for: 10m
        labels: {severity: warning}
        annotations:
          # A culprit in the labels would start the ten minutes again at each change.
          summary: >-
            {{ $labels.namespace }}/{{ $labels.workload }} waits for a CPU for
            {{ $value | printf "%.2f" }} s a second
            {{- with printf "topk(1, workload_culprit:perf_wait_seconds:avg5m{namespace=%q, workload=%q})"
            $labels.namespace $labels.workload | query }}, mostly behind
            {{ . | first | label "culprit" }}{{ end }}.
      - alert: PerfWorkloadThrottled
        expr: sum without (cause) (workload_cause:perf_incident_seconds:sum{workload!="", cause="quota"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.workload }} is held back by its CPU limit, for
            {{ $value | printf "%.2f" }} s a second.
      - alert: PerfIncident
        expr: |
          workload_cause:perf_incident_seconds:sum{workload!="", cause!~"neighbour|quota|low_weight"}
            or last_over_time(perf_incident_ratio{workload="", cause!="low_weight"}[2m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $victim := printf "instance=%q, cgroup=%q" $labels.instance $labels.cgroup }}
            {{- if $labels.workload }}
            {{- $victim = printf "namespace=%q, workload=%q" $labels.namespace $labels.workload }}
            {{- $labels.namespace }}/{{ $labels.workload }}
            {{- else }}{{ or $labels.name $labels.cgroup }} on {{ $labels.instance }}{{ end }}
            loses {{ $value | printf "%.2f" }} s a second to the cause {{ $labels.cause }}
            {{- if match "neighbour$" $labels.cause }}
            {{- with printf "topk(1, sum by (culprit) (cgroup_culprit:perf_%swait_seconds:avg5m{%s}))"
            (reReplaceAll "neighbour" "" $labels.cause) $victim | query }}, mostly behind
            {{ . | first | label "culprit" }}{{ end }}{{ end }}.

      # collectd's values carry timestamps, and so stay current in Prometheus for five minutes
      # after the last. A failed scrape counts at once, and a silent plugin after two minutes.
      - alert: PerfPluginDown
        expr: |
          up{job="collectd-perf"} == 0
            or up{job="collectd-perf"} unless on (job, instance) last_over_time(perf_health_up[2m]) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The perf plugin on {{ $labels.instance }} does not count, or cannot be scraped.
      - alert: PerfPluginUnhealthy
        expr: |
          label_replace(
              {__name__=~"perf_health_(cgroups_skipped|cgroups_unnamed|groups_failed|metrics_dropped|read_errors)"} > 0,
              "gauge", "$1", "__name__", "perf_health_(.*)")
            or label_replace(perf_health_overhead_percent > 5, "gauge", "overhead_percent", "", "")
            or label_replace(perf_health_wait_unexplained_percent > 10,
              "gauge", "wait_unexplained_percent", "", "")
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The perf plugin on {{ $labels.instance }} has {{ $labels.gauge }} at {{ $value }}.
