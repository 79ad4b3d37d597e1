# A whole prometheus.yml for the collectd.conf beside it. Copy the job into your own, replace
# static_configs with the way that you find your hosts, and keep the rest of it as it is.
global:
  # Half of collectd's Interval, so that no value is missed. Values carry collectd's timestamps,
  # and one that is scraped twice is stored once.
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: collectd-perf
    static_configs:
      - targets: ["127.0.0.1:9103"]
    metric_relabel_configs:
      # Which part of the plugin sent it, for which cgroup, and which event or metric it is.
      # Other plugins' series have no __plugin, and pass unchanged.
      - {source_labels: [__name__], target_label: __plugin,
         regex: 'collectd_(perf(?:_cpu|_metric|_running|_culprit|_disk_culprit|_incident)?)__.*'}
      - {source_labels: [__name__], target_label: __plugin,
         regex: 'collectd_(perf_health|perf_uncore|perf_uncore_metric)_(?:gauge|perf_total)'}
      - {action: labelmap, regex: 'perf(_[a-z]+)*__.*', replacement: cgroup}
      - {action: labelmap, regex: 'perf_uncore(_metric)?', replacement: socket}
      - {source_labels: [__plugin, type], regex: 'perf\w*;([^,;]+).*', target_label: __event}
      - {source_labels: [perf_health], regex: '(.+)', target_label: __event}
      - {source_labels: [__plugin, __event], regex: '\w+_culprit;(.+)', target_label: culprit}
      - {source_labels: [__plugin, __event], regex: 'perf_incident;(.+)', target_label: cause}

      # A series name starts with its kind.
      - {source_labels: [cgroup], regex: '.+', target_label: kind, replacement: cgroup}
      - {source_labels: [cgroup], target_label: kind,
         regex: &kinds '(pod|workload|namespace|k8s|docker|podman|nerdctl|lxc|vm)__.*'}
      - {source_labels: [cgroup], regex: 'socket\d+', target_label: kind, replacement: socket}
      - {source_labels: [culprit], regex: '.+', target_label: culprit_kind, replacement: cgroup}
      - {source_labels: [culprit], regex: *kinds, target_label: culprit_kind}

      # The parts of a series name that are not hashed are exact. They stand in for labels that
      # found no room. Kubernetes' names have no "_", and a hash is marked here with one.
      - {source_labels: [cgroup], target_label: __own}
      - {source_labels: [culprit], target_label: __other}
      - &mark_own {source_labels: [__own], target_label: __own,
         regex: &hashed '(.*)-[0-9a-f]{8}(__.*)?', replacement: '${1}_x${2}'}
      - *mark_own
      - &mark_other {source_labels: [__other], target_label: __other,
         regex: *hashed, replacement: '${1}_x${2}'}
      - *mark_other
      - {source_labels: [__own], target_label: pod,
         regex: &pod '(?:pod__[^_]+__([^_]+)|k8s__[^_]+__([^_]+)__[^_]+(?:_[^_]+)*)', replacement: '$1$2'}
      - {source_labels: [__own], target_label: container,
         regex: &container 'k8s__[^_]+__[^_]+(?:_[^_]+)*__([^_]+)'}
      - {source_labels: [__other], target_label: culprit_pod, regex: *pod, replacement: '$1$2'}
      - {source_labels: [__other], target_label: culprit_container, regex: *container}

      # The labels that collectd.conf packed. One that does not apply is still "%{meta:KEY}".
      - {source_labels: [__plugin, exported_instance], target_label: namespace,
         regex: 'perf\w*;([^,%]+),.*'}
      - {source_labels: [__plugin, exported_instance], target_label: workload,
         regex: 'perf\w*;[^,]*,([^,%]+),.*'}
      - {source_labels: [__plugin, exported_instance], target_label: container,
         regex: 'perf(?:_cpu|_metric|_running|_incident)?;[^,]*,[^,]*,([^,%]+),'}
      - {source_labels: [__plugin, exported_instance], target_label: culprit_namespace,
         regex: '\w+_culprit;[^,]*,[^,]*,([^,%]+),.*'}
      - {source_labels: [__plugin, exported_instance], target_label: culprit_workload,
         regex: '\w+_culprit;[^,]*,[^,]*,[^,]*,([^,%]+),'}
      - {source_labels: [__plugin, type], target_label: pod, regex: 'perf\w*;[^,]*,([^,%]+),.*'}
      - {source_labels: [__plugin, type], target_label: container,
         regex: 'perf\w*;[^,]*,[^,]*,([^,%]+),'}
      - {source_labels: [__plugin, type], target_label: name, regex: 'perf\w*;[^;]*;([^;%]+);'}
      - {source_labels: [kind, name], target_label: container,
         regex: '(?:docker|podman|nerdctl|lxc|vm);.*/([^/]+)'}

      # The metric's name. Each step turns one "-" or "@" into "_".
      - {source_labels: [__plugin, __event], regex: 'perf_cpu;.*__(?:cpu)?(.+)', target_label: cpu}
      - {source_labels: [__plugin, __event], regex: 'perf_cpu;(.*)__.+', target_label: __event}
      - {source_labels: [__event], target_label: __word}
      - &underscore {source_labels: [__word], target_label: __word,
         regex: '(.*)[-@](.*)', replacement: '${1}_${2}'}
      - *underscore
      - *underscore
      - *underscore
      - *underscore
      - *underscore
      - {source_labels: [__word, __event], regex: '.*[-@].*;(.*)', target_label: event}
      - {source_labels: [__word], regex: '.*[-@].*', target_label: __word, replacement: other}
      - {source_labels: [__plugin, __word], target_label: __word, replacement: '${1}_nanoseconds',
         regex: 'perf(?:_cpu)?;((?:cpu|task)_clock|(?:run|reclaim|irq|steal)_time|(?:wait|disk)_(?:time|others|caused)|wait_(?:throttled|self|idle)|stall_(?:time|disk|memory|lock))'}
      - {source_labels: [__plugin, __word], target_label: __name__,
         regex: '(perf|perf_uncore);(.+)', replacement: '${1}_${2}_total'}
      - {source_labels: [__plugin, __word], target_label: __name__,
         regex: 'perf_cpu;(.+)', replacement: 'perf_percpu_${1}_total'}
      - {source_labels: [__plugin, __word], target_label: __name__,
         regex: '(perf_metric|perf_uncore_metric|perf_health);(.+)', replacement: '${1}_${2}'}
      - {source_labels: [__plugin, __event], regex: 'perf_running;(.+)', target_label: event}
      - {source_labels: [__plugin], target_label: __name__,
         regex: perf_running, replacement: perf_running_percent}
      - {source_labels: [__plugin], target_label: __name__,
         regex: '(\w+_culprit)', replacement: '${1}_wait_ratio'}
      - {source_labels: [__plugin], target_label: __name__,
         regex: perf_incident, replacement: perf_incident_ratio}

      # What has been unpacked can go.
      - {source_labels: [__plugin], regex: '\w+_culprit', target_label: event, replacement: ''}
      - {source_labels: [__plugin], regex: '.+', target_label: type, replacement: ''}
      - {source_labels: [__plugin], regex: '.+', target_label: exported_instance, replacement: ''}
      - {action: labeldrop, regex: '__(plugin|event|word|own|other)|perf(_.*)?'}
