# HTTP behind an Ingress, Secrets that the chart makes, network policies and monitoring.
transport: http
ingress: {enabled: true, className: traefik, host: belay.example.com, tlsSecret: belay-tls}
secrets:
  shared:
    data:
      key: an-example-key-that-you-must-replace
      slack-bot-token: xoxb-example
      redis-password: example
  bot:
    data: {slack-signing-secret: example}
  worker:
    data: {cloudstack-api-key: example, cloudstack-secret-key: example}
networkPolicy:
  enabled: true
  slackFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: traefik}}
  metricsFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  egress:
    bot:
      - ports: [{port: 443}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}
alerts: {enabled: true, labels: {release: prometheus}}
config:
  slack: {audit_channel: C0AUDIT00}
  environments:
    prod:
      channels: [C0PROD000]
      operators: [U0OPS0000]
      approvers: [U0LEAD000]
      cloudstack:
        url: https://cloud.example.com/client/api
        api_key: file:/secrets/worker/cloudstack-api-key
        secret_key: file:/secrets/worker/cloudstack-secret-key
