# Agents. It holds the model's key, and no write token.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: drover-agents
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: drover, app.kubernetes.io/component: agents}
  template:
    metadata:
      labels: {app.kubernetes.io/name: drover, app.kubernetes.io/component: agents}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8420"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      # bubblewrap makes namespaces and mounts /proc. It may, within the pod's own user namespace.
      hostUsers: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
      containers:
        - name: drover
          image: drover
          args: [worker, --queues, agents, --listen, ":8420"]
          env:
            - {name: DROVER_LOG_FORMAT, value: json}
          envFrom:
            - secretRef: {name: drover-shared}
            - secretRef: {name: drover-agents}
          ports:
            - {name: http, containerPort: 8420}
          # There is no liveness probe: /healthz asks Temporal, and a restart does not mend that.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: config, mountPath: /etc/drover, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: drover}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
