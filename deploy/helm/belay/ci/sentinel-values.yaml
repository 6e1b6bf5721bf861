# An external Redis behind Sentinel, with TLS and an ACL user, half-way through a key rotation.
imagePullSecrets: [{name: registry}]
keys: [key, next-key]
secrets:
  worker: {existingSecret: belay-clouds}
redis:
  external:
    url: rediss:///0
    username: belay
    caEntry: redis-ca.pem
    waitReplicas: 1
    sentinel:
      master: main
      addresses: ["sentinel-0.redis:26379", "sentinel-1.redis:26379", "sentinel-2.redis:26379"]
      passwordEntry: sentinel-password
worker:
  replicas: 3
  serviceAccount: {create: false, name: cloud-operator}
  env: [{name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}]
  nodeSelector: {pool: ops}
  tolerations: [{key: ops, operator: Exists}]
config:
  slack: {audit_channel: C0AUDIT00}
  environments:
    prod:
      channels: [C0PROD000]
      operators: [U0OPS0000]
      approvers: [U0LEAD000]
      decort: {url: "https://decort.example.com", account: 42, jwt: "file:/secrets/worker/decort-jwt"}
