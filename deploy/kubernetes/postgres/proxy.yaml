apiVersion: apps/v1
kind: Deployment
metadata:
  name: oriel-proxy
spec:
  template:
    spec:
      containers:
        - name: haproxy
          env:
            # A patch's variables come first, and one can use only those before it.
            - name: NAMESPACE
            - {name: ORIEL_POOL, value: "oriel-nodes.$(NAMESPACE).svc.cluster.local"}
