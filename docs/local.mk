
man_MANS = docs/collectd-perf.1 docs/collectd-perf.5
docs/collectd-perf.%: docs/collectd-perf.%.pod
	$(AM_V_GEN)$(MKDIR_P) docs && $(POD2MAN) --utf8 --errors=die --name=COLLECTD-PERF \
		--section=$* --center=collectd-perf --release=$(VERSION) $< $@
CLEANFILES += $(man_MANS)

EXTRA_DIST += docs/accuracy.md docs/architecture.md docs/collectd-perf.1.pod \
	docs/collectd-perf.5.pod docs/containers.md docs/events.md docs/graph.png \
	docs/metrics.md docs/migrating.md docs/performance.md docs/privileges.md docs/series.md \
	docs/testing.md docs/top.png
EXTRA_DIST += docs/postgres.png docs/prometheus.md docs/redis.png docs/waiting.md docs/why.md
EXTRA_DIST += docs/incidents.md docs/kubernetes.md
EXTRA_DIST += docs/first-graph.md docs/ipc.md docs/tracing.md docs/troubleshooting.md
