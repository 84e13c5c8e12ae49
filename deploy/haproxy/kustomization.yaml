apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: oriel-proxy
    files:
      - haproxy.cfg
