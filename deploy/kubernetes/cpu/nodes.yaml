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
            - {name: ORIEL_ADAPTER, value: native}
            # Without a CPU limit, a frame would take a thread for each core of the machine.
            - name: RAYON_NUM_THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          resources:
            requests: {cpu: "4"}
