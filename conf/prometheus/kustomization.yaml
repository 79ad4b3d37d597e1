# The DaemonSet of ../kubernetes, with the collectd.conf of this folder in place of its Graphite
# settings. Each pod serves its node's values on port 9103. docs/kubernetes.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../kubernetes
configMapGenerator:
  - name: collectd-perf
    namespace: collectd-perf
    behavior: merge
    files:
      - writer.conf=collectd.conf
    literals:
      # This is read after writer.conf. It means all of the pod's addresses, IPv4 and IPv6.
      - |
        writer_address.conf=<Plugin write_prometheus>
          Host "*"
        </Plugin>
patches:
  - patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: collectd-perf, namespace: collectd-perf}
      spec:
        template:
          spec:
            containers:
              - name: collectd
                ports:
                  - {name: metrics, containerPort: 9103}
