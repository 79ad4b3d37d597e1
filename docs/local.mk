
man_MANS = docs/collectd-perf.1 docs/collectd-perf.5
docs/collectd-perf.%: docs/collectd-perf.%.pod
	$(AM_V_GEN)$(MKDIR_P) docs && $(POD2MAN) --utf8 --errors=die --name=COLLECTD-PERF \
		--section=$* --center=collectd-perf --release=$(VERSION) $< $@
CLEANFILES += $(man_MANS)
EXTRA_DIST += docs/collectd-perf.1.pod docs/collectd-perf.5.pod docs/migrating.md docs/top.png
EXTRA_DIST += docs/metrics.md
EXTRA_DIST += docs/events.md
EXTRA_DIST += docs/containers.md docs/series.md
EXTRA_DIST += docs/architecture.md
EXTRA_DIST += docs/graph.png docs/testing.md
EXTRA_DIST += docs/accuracy.md docs/privileges.md
