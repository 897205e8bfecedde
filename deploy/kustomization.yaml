# The agent of one cluster. See docs/agent.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - account.yaml
  - volume.yaml
  - agent.yaml
  - units/shop.yaml
configMapGenerator:
  - name: pandu-agent
    namespace: pandu
    literals:
      - REPO=https://git.example.com/platform.git
      - CLUSTER=main/eu-1
images:
  - name: example.com/pandu
    newTag: 0.1.0
