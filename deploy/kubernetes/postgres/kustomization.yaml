apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  # Leave this out to use a database that you already run.
  - database.yaml
  - nodes.yaml
  - ../proxy
patches:
  - path: proxy.yaml
