apiVersion: apps/v1
kind: Deployment
metadata:
  name: oriel
spec:
  template:
    spec:
      runtimeClassName: nvidia
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: oriel
          env:
            # A pod without its driver fails, and does not fall back to the CPU.
            - {name: ORIEL_REQUIRE_HARDWARE, value: "true"}
          resources:
            limits: {nvidia.com/gpu: 1}
