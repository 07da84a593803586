apiVersion: v1
kind: Namespace
metadata:
  name: drover
  labels:
    # The baseline level forbids the seccomp and AppArmor settings that bubblewrap needs.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: baseline
