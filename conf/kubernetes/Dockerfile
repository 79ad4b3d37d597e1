# scripts/package debs && docker build -t collectd-perf:0.4.0 -f conf/kubernetes/Dockerfile debs
FROM debian:12-slim
COPY *.deb /tmp/
# The two libraries are for write_prometheus.
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/*.deb libmicrohttpd12 libprotobuf-c1 \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/*
CMD ["collectd", "-f"]
