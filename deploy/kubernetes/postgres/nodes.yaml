# Tells the proxy the addresses of the pods.
apiVersion: v1
kind: Service
metadata:
  name: oriel-nodes
spec:
  clusterIP: None
  # The proxy asks the nodes itself, and leaves their streams open while the database is away.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: oriel
    app.kubernetes.io/component: node
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: oriel
spec:
  replicas: 2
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
            - name: ORIEL_SERVER_STORE
              valueFrom:
                secretKeyRef: {name: oriel-database, key: url}
            # The image sets a folder, which a database replaces.
            - {name: ORIEL_SERVER_DATA_DIR, value: ""}
            # The ids of temporary worlds end in it, and the proxy finds the pod by it.
            - name: ORIEL_SERVER_NODE
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            # Without a CPU limit, a frame would take a thread for each core of the machine.
            - name: RAYON_NUM_THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
            - {name: ORIEL_SERVER_CONFIG, value: /etc/oriel/server.toml}
            # TLS ends at the proxy.
            - {name: ORIEL_SERVER_ALLOW_PLAINTEXT, value: "true"}
            - {name: ORIEL_SERVER_METRICS_LISTEN, value: "0.0.0.0:9464"}
            - {name: XDG_CACHE_HOME, value: /tmp}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 5
            timeoutSeconds: 3
          # A restart would not bring the database back, so only the adapter counts.
          livenessProbe:
            grpc: {port: 50051, service: oriel.v1.RenderService}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/oriel, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: settings
          secret: {secretName: oriel-settings}
        - name: scratch
          emptyDir: {}
