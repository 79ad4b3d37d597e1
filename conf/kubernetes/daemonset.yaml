# collectd with the plugin on every node. Set the image (see Dockerfile) and Graphite's address.
# For Prometheus, apply the overlay in ../prometheus instead. docs/kubernetes.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: collectd-perf
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: collectd-perf
  namespace: collectd-perf
data:
  collectd.conf: |
    Include "/tmp/hostname.conf"

    LoadPlugin logfile
    <Plugin logfile>
      File "stderr"
    </Plugin>

    Include "/etc/collectd/writer*.conf"

    LoadPlugin perf
    <Plugin perf>
      HostRoot "/host"
      # These names outlast every rollout. A node with 40 workloads in 20 namespaces sends about
      # 1,000 series. Pods and containers get new names all the time: add them for the namespaces
      # that you are looking into, as in "k8s__shop__*".
      Cgroup "namespace__*" "workload__*" "/system.slice"
    </Plugin>
  writer.conf: |
    Interval 30

    <LoadPlugin write_graphite>
      FlushInterval 30
    </LoadPlugin>
    <Plugin write_graphite>
      <Node "carbon">
        Host "carbon.monitoring.svc"
        Port "2003"
        Prefix "collectd."
        SeparateInstances true
      </Node>
    </Plugin>
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: collectd-perf
  namespace: collectd-perf
spec:
  selector:
    matchLabels:
      app: collectd-perf
  template:
    metadata:
      labels:
        app: collectd-perf
    spec:
      automountServiceAccountToken: false
      # At its start, the plugin looks for tasks that are stalled already, and the kernel shows it
      # only those of its PID namespace.
      hostPID: true
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: collectd
          image: collectd-perf:0.4.0
          command:
            - sh
            - -c
            - echo "Hostname \"$NODE\"" >/tmp/hostname.conf && exec collectd -f
          env:
            - name: NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          securityContext:
            readOnlyRootFilesystem: true
            # Where SELinux enforces, a plain container may neither load BPF nor read the node's files.
            seLinuxOptions: {type: spc_t}
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              # PERFMON and BPF are enough where kernel.perf_event_paranoid is at most 2.
              add: [SYS_ADMIN]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/collectd, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            # The incident log is here, and outlasts the pod.
            - {name: state, mountPath: /var/lib/collectd}
            # readOnly alone does not reach submounts, such as the hierarchies of cgroup v1. The
            # cgroups have their own mount for nodes that cannot do more: whoever can write to them
            # can kill any pod.
            - {name: sys, mountPath: /host/sys, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: proc, mountPath: /host/proc, readOnly: true, recursiveReadOnly: IfPossible}
            # Only the names of the files in these two are read.
            - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
      volumes:
        - {name: config, configMap: {name: collectd-perf}}
        - {name: tmp, emptyDir: {}}
        - {name: state, hostPath: {path: /var/lib/collectd-perf, type: DirectoryOrCreate}}
        - {name: sys, hostPath: {path: /sys}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
        - {name: proc, hostPath: {path: /proc}}
        - {name: pod-logs, hostPath: {path: /var/log/pods}}
        - {name: container-logs, hostPath: {path: /var/log/containers}}
