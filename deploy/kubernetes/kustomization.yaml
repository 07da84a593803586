# Temporal and the S3 bucket must exist already. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: drover
resources:
  - namespace.yaml
  - control.yaml
  - agents.yaml
  - gates.yaml
# Its name holds a hash, so a change to the file restarts every pod on the same settings.
configMapGenerator:
  - name: drover
    files: [drover.yaml]
images:
  - {name: drover, newName: drover, newTag: dev}
