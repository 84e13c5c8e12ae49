apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: oriel
spec:
  template:
    spec:
      containers:
        - name: oriel
          env:
            - {name: ORIEL_ADAPTER, value: llvmpipe}
            # Otherwise lavapipe starts a thread for each core of the machine, whatever the pod was given.
            - name: LP_NUM_THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          resources:
            requests: {cpu: "4"}
