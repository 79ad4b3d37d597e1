# scripts/package debs && docker build -t collectd-perf:0.2.0 -f conf/kubernetes/Dockerfile debs
FROM debian:12-slim
COPY *.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/*.deb \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/*
CMD ["collectd", "-f"]
