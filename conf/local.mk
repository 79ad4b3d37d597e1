# A ConfigFile can name a preset, so they are not under docdir, which some systems leave out.
presetsdir = $(pkgdatadir)/presets
dist_presets_DATA = conf/presets/basic.json conf/presets/cache.json conf/presets/memory.json \
	conf/presets/software.json conf/presets/stalls.json conf/presets/topdown.json conf/presets/waiting.json

examplesdir = $(docdir)/examples
dist_examples_DATA = conf/alert.conf conf/perf.conf

graphitedir = $(examplesdir)/graphite
dist_graphite_DATA = conf/graphite/carbon.conf conf/graphite/collectd.conf \
	conf/graphite/storage-schemas.conf conf/graphite/tmpfiles.conf

influxdbdir = $(examplesdir)/influxdb
dist_influxdb_DATA = conf/influxdb/collectd.conf conf/influxdb/influxdb.conf \
	conf/influxdb/sysctl.conf conf/influxdb/tags.conf

grafanadir = $(examplesdir)/grafana
dist_grafana_DATA = conf/grafana/graphite.json conf/grafana/influxdb.json \
	conf/grafana/prometheus.json

prometheusdir = $(examplesdir)/prometheus
dist_prometheus_DATA = conf/prometheus/collectd.conf conf/prometheus/prometheus.yml \
	conf/prometheus/rules.yml conf/prometheus/kustomization.yaml

kubernetesdir = $(examplesdir)/kubernetes
dist_kubernetes_DATA = conf/kubernetes/Dockerfile conf/kubernetes/daemonset.yaml \
	conf/kubernetes/kustomization.yaml
