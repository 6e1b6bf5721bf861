# Socket Mode, the built-in Redis, Secrets that you made, and Workload Identity for GCE.
image: {repository: registry.example.com/ops/belay, tag: v1.0.0}
secrets:
  shared: {existingSecret: belay-keys}
  bot: {existingSecret: belay-slack}
worker:
  serviceAccount:
    annotations:
      iam.gke.io/gcp-service-account: belay@acme-prod.iam.gserviceaccount.com
networkPolicy: {enabled: true}
config:
  slack: {audit_channel: C0AUDIT00}
  limits: {open_jobs: 1000000}
  environments:
    prod:
      channels: [C0PROD000]
      operators: ["@sre"]
      approvers: [S0LEADS00]
      approvals: {destructive: 2}
      protect: ["mig/db-*"]
      gce: {project: acme-prod, zone: europe-west1-b, credentials: default}
