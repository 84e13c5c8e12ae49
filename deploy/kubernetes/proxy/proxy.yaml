# What clients connect to.
apiVersion: v1
kind: Service
metadata:
  name: oriel
spec:
  selector:
    app.kubernetes.io/name: oriel
    app.kubernetes.io/component: proxy
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: oriel-proxy
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: oriel
      app.kubernetes.io/component: proxy
  template:
    metadata:
      labels:
        app.kubernetes.io/name: oriel
        app.kubernetes.io/component: proxy
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        runAsGroup: 99
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: haproxy
          image: haproxy:2.6
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            # HAProxy's resolver knows no search domains.
            - {name: ORIEL_DOMAIN, value: ".oriel-nodes.$(NAMESPACE).svc.cluster.local"}
            - {name: ORIEL_TLS_PEM, value: /etc/oriel/tls.pem}
          ports:
            - {name: grpc, containerPort: 50051}
          readinessProbe:
            tcpSocket: {port: grpc}
            initialDelaySeconds: 3
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /usr/local/etc/haproxy, readOnly: true}
            - {name: tls, mountPath: /etc/oriel, readOnly: true}
      volumes:
        - name: config
          configMap: {name: oriel-proxy}
        - name: tls
          secret:
            secretName: oriel-tls
            # HAProxy looks for the key of FILE in FILE.key.
            items:
              - {key: tls.crt, path: tls.pem}
              - {key: tls.key, path: tls.pem.key}
