# One agent on each node. Put in the name of an image that has perf-cli, and your collector's address.
# docs/agent.md says what each capability is for.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: perf-agent
spec:
  selector:
    matchLabels:
      app: perf-agent
  template:
    metadata:
      labels:
        app: perf-agent
    spec:
      # Samples name processes by the node's numbers.
      hostPID: true
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: perf-cli
          command:
            - perf-cli
            - agent
            - --output=/var/lib/perf-agent
            - --label=host=$(NODE_NAME)
            - --metrics=0.0.0.0:9464
            - --push=http://otel-collector:4318
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 9464
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            # The usual profile forbids reading processes of other profiles.
            appArmorProfile:
              type: Unconfined
            capabilities:
              drop: [ALL]
              add: [PERFMON, BPF, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, IPC_LOCK]
          volumeMounts:
            - name: samples
              mountPath: /var/lib/perf-agent
            # The node's cgroups name the containers and pods.
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
      volumes:
        - name: samples
          hostPath:
            path: /var/lib/perf-agent
            type: DirectoryOrCreate
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
