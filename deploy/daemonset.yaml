# See docs/agent.md. Build the image from deploy/Dockerfile and name it below, and say in a Secret
# where profiles go:
#   kubectl -n stackweave create secret generic stackweave-agent \
#     --from-literal=OTEL_EXPORTER_OTLP_ENDPOINT=https://collector.example.com:4318
apiVersion: v1
kind: Namespace
metadata:
  name: stackweave
  labels:
    pod-security.kubernetes.io/enforce: privileged # for hostPID and the capabilities
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: stackweave-agent
  namespace: stackweave
  labels:
    app.kubernetes.io/name: stackweave-agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: stackweave-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackweave-agent
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: agent
          image: registry.example.com/stackweave:0.1.0
          args:
            - agent
            - --all
            - --spool=/var/lib/stackweave
            - --label=host.name=$(NODE_NAME)
            - --label=k8s.node.name=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          envFrom:
            - secretRef:
                name: stackweave-agent
          # No CPU limit: under the pause engine, it could stall the agent while that holds a
          # thread still. --budget does that job.
          resources:
            requests:
              cpu: 20m
              memory: 100Mi
            limits:
              memory: 512Mi
          securityContext:
            runAsUser: 0 # another user would not keep the capabilities
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE, DAC_READ_SEARCH, PERFMON, BPF]
            seccompProfile:
              type: RuntimeDefault
            appArmorProfile: # the default one forbids reading processes outside it
              type: Unconfined
          volumeMounts:
            - name: spool
              mountPath: /var/lib/stackweave
      volumes:
        - name: spool # outlives the pod, so that an upgrade loses nothing
          hostPath:
            path: /var/lib/stackweave
            type: DirectoryOrCreate
