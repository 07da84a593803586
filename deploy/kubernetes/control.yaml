# Workflows, forge calls, the dashboard and webhooks. It holds the write token, and runs nothing from a repository.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: drover-control
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: drover, app.kubernetes.io/component: control}
  template:
    metadata:
      labels: {app.kubernetes.io/name: drover, app.kubernetes.io/component: control}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8420"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
      containers:
        - name: drover
          image: drover
          args: [serve, --queues, control]
          env:
            - {name: DROVER_LOG_FORMAT, value: json}
          envFrom:
            - secretRef: {name: drover-shared}
            - secretRef: {name: drover-control}
          ports:
            - {name: http, containerPort: 8420}
          # There is no liveness probe: /healthz asks Temporal, and a restart does not mend that.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/drover, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: drover}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: drover
spec:
  selector: {app.kubernetes.io/name: drover, app.kubernetes.io/component: control}
  ports:
    - {name: http, port: 8420, targetPort: http}
