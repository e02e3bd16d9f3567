# gaugebox on every Linux node. docs/deployment.md says how to make its image and its Secret.
apiVersion: v1
kind: Namespace
metadata:
  name: gaugebox
  labels:
    # No stricter level admits the host's files, processes and network.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gaugebox
  namespace: gaugebox
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gaugebox
rules:
  # For images and labels. The node's log files give the pods' names, so nothing is listed.
  - { apiGroups: [""], resources: [pods], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gaugebox
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gaugebox }
subjects:
  - { kind: ServiceAccount, name: gaugebox, namespace: gaugebox }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gaugebox
  namespace: gaugebox
data:
  # A change applies without a restart, except to [server].
  gaugebox.toml: |
    # Prometheus knows a pod only by its address.
    labels.node = "${NODE_NAME}"

    [server]
    read-token-file = "/etc/gaugebox-secrets/read.token"

    [defaults]
    # Within the pod's limit, so that a costly plugin is refused and the pod is not killed.
    compile-memory = "384MiB"

    [sources]
    fs-perf.enabled = false
    cluster-rate.enabled = false
    cluster-utilization.enabled = false
    localization.enabled = false
    textfile.enabled = false

    [sources.node-utilization.config]
    # Pods' volumes, and the storage of containerd and CRI-O, which only root can enter.
    exclude-mount-points = [
        "/var/lib/kubelet/*",
        "/run/containerd/*",
        "/run/k3s/*",
        "/run/containers/storage/*",
        "/run/crio/*",
    ]
    # Pods' links to the node, whose traffic container-usage has.
    exclude-interfaces = ["veth*", "cali*", "lxc*"]

    [sources.container-usage.config]
    kubernetes-url = "https://kubernetes.default.svc"

    [[sources.container-usage.credentials]]
    url = "{config.kubernetes-url}"
    value-file = "/var/run/secrets/kubernetes.io/serviceaccount/token"
    value-prefix = "Bearer "
    ca-file = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gaugebox
  namespace: gaugebox
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: gaugebox }
  updateStrategy:
    # The old pod must go first: it holds the node's port, and the lock on the state.
    rollingUpdate: { maxUnavailable: 10%, maxSurge: 0 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: gaugebox }
    spec:
      nodeSelector: { kubernetes.io/os: linux }
      tolerations: [{ operator: Exists }]
      # A cgroup lists only the processes that its reader can see.
      hostPID: true
      # The kernel gives the host name and /proc/sys/net of the reader's namespace.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      serviceAccountName: gaugebox
      enableServiceLinks: false
      # A stop takes up to 8 seconds.
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        # The kubelet makes a hostPath for root, and fsGroup does not apply to it.
        - name: own-state
          image: &image gaugebox:0.2.0
          command: [chown, "65532:65532", /var/lib/gaugebox]
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL], add: [CHOWN] }
          resources:
            requests: { cpu: 10m, memory: 16Mi }
            limits: { memory: 32Mi }
          volumeMounts:
            - { name: state, mountPath: /var/lib/gaugebox }
      containers:
        - name: gaugebox
          image: *image
          args:
            - run
            - --config=/etc/gaugebox/gaugebox.toml
            - --data-dir=/var/lib/gaugebox
            - --root=/host
            - --listen=:9780
          env:
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
          ports:
            - { name: metrics, containerPort: 9780 }
          # Both answer plain HTTP with no token, even once TLS is on.
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          # No limit on CPU: a throttled call would run into its timeout.
          resources:
            requests: { cpu: 20m, memory: 64Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # The propagation shows later mounts, and lets go of those that the host removes.
            - { name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer }
            - { name: config, mountPath: /etc/gaugebox, readOnly: true }
            - { name: secrets, mountPath: /etc/gaugebox-secrets, readOnly: true }
            - { name: state, mountPath: /var/lib/gaugebox }
      volumes:
        - name: host
          hostPath: { path: /, type: Directory }
        - name: config
          configMap: { name: gaugebox }
        - name: secrets
          # 288 is 0440: root's, and by fsGroup the pod's to read.
          secret: { secretName: gaugebox, defaultMode: 288 }
        # On the node, so that it outlives the pod.
        - name: state
          hostPath: { path: /var/lib/gaugebox-pod, type: DirectoryOrCreate }
