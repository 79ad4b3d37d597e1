
# bench/run builds these.
EXTRA_PROGRAMS += bench-load bench-constants.so
CLEANFILES += bench-load bench-constants.so
EXTRA_DIST += bench/compare.py bench/monitors.py bench/own_cost.py bench/peer \
	bench/feature_cost.py bench/sampling_error.py bench/rig.py bench/run bench/workload_cost.py

bench_load_SOURCES = bench/load.c

bench_constants_so_SOURCES = bench/constants.c
bench_constants_so_CPPFLAGS = $(COLLECTD_CPPFLAGS)
bench_constants_so_LDFLAGS = -shared

# bench/metrics builds this.
EXTRA_PROGRAMS += bench-metrics
CLEANFILES += bench-metrics
EXTRA_DIST += bench/metric_cost.py bench/metrics
bench_metrics_SOURCES = bench/metrics.c
bench_metrics_LDADD = $(core_libs)
EXTRA_DIST += bench/redis-waits
EXTRA_DIST += bench/resolve bench/resolve.py
EXTRA_DIST += bench/budget bench/budget.py
EXTRA_DIST += bench/disk bench/postgres-stalls
EXTRA_DIST += bench/hook_profile.py bench/other_build.py
EXTRA_DIST += bench/daemon_cost.py bench/prometheus bench/since
