# Gives each pod the DNS name that the proxy looks up.
apiVersion: v1
kind: Service
metadata:
  name: oriel-nodes
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: oriel
    app.kubernetes.io/component: node
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: oriel
spec:
  serviceName: oriel-nodes
  # Keep ORIEL_SERVER_NODES in step.
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: oriel
      app.kubernetes.io/component: node
  template:
    metadata:
      labels:
        app.kubernetes.io/name: oriel
        app.kubernetes.io/component: node
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: oriel
          image: oriel:0.2.0
          env:
            - name: ORIEL_SERVER_NODE
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: ORIEL_SERVER_NODES, value: "oriel-0,oriel-1"}
            - {name: ORIEL_SERVER_CONFIG, value: /etc/oriel/server.toml}
            # TLS ends at the proxy.
            - {name: ORIEL_SERVER_ALLOW_PLAINTEXT, value: "true"}
            - {name: ORIEL_SERVER_METRICS_LISTEN, value: "0.0.0.0:9464"}
            - {name: XDG_CACHE_HOME, value: /tmp}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          # A node serves once it has reopened its worlds, which may take minutes.
          startupProbe:
            grpc: {port: 50051}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: {port: 50051}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/oriel}
            - {name: settings, mountPath: /etc/oriel, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: settings
          secret: {secretName: oriel-settings}
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
