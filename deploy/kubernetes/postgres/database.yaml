# One PostgreSQL server with no standby and no TLS, for trying a fleet out.
apiVersion: v1
kind: Service
metadata:
  name: oriel-database
spec:
  selector:
    app.kubernetes.io/name: oriel
    app.kubernetes.io/component: database
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: oriel-database
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: oriel
      app.kubernetes.io/component: database
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: oriel
              app.kubernetes.io/component: node
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: oriel-database
spec:
  serviceName: oriel-database
  selector:
    matchLabels:
      app.kubernetes.io/name: oriel
      app.kubernetes.io/component: database
  template:
    metadata:
      labels:
        app.kubernetes.io/name: oriel
        app.kubernetes.io/component: database
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:15
          args: [-c, max_connections=300]
          env:
            - {name: POSTGRES_USER, value: oriel}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: oriel-database, key: password}
            # The top of a volume is not empty, and belongs to root.
            - {name: PGDATA, value: /var/lib/postgresql/data/cluster}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1]}
            periodSeconds: 2
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
