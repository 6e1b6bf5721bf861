# Belay's config. docs/configuration.md has every key, "belay check" validates it, and "belay doctor" tries it.
# A secret is a reference, env:NAME or file:PATH, and never the value.

# Redis holds the only copy of jobs and the audit trail. It needs "appendonly yes" and "maxmemory-policy noeviction".
redis:
  url: redis://127.0.0.1:6379/0

# Seals what is stored and signs the audit trail. Back it up: without it, a backup of Redis is of no use.
keys: [{{printf "file:%s" .KeyPath | printf "%q"}}]

slack:
  bot_token: env:SLACK_BOT_TOKEN # xoxb-…
{{- if .HTTP}}
  signing_secret: env:SLACK_SIGNING_SECRET # or, for Socket Mode, app_token
{{- else}}
  app_token: env:SLACK_APP_TOKEN # xapp-…, for Socket Mode; or, for HTTP, signing_secret
{{- end}}
  # Takes emergencies, freezes, alarms and audit checkpoints.
  audit_channel: {{.AuditChannel}}

environments:
  prod:
    # Where its commands may be typed. "/belay whoami" tells you a channel's id and your own.
    channels: [{{.Channel}}]

    # Each role lists user ids, and user groups by id or as "@handle". None includes another.
    operators: [{{.Users}}] # ask for changes
    approvers: [{{.Users}}] # approve other people's
    admins: [{{.Users}}] # freeze, and manage other people's jobs
    # viewers: ["@engineering"]
    # break_glass: ["@oncall"] # may pass approvals in an emergency
{{- if .Alone}}

    # With one person, nobody else could approve. Take this out once there are two.
    self_approve: true
{{- end}}

    approvals: {change: 0, disruptive: 1, destructive: 1}
    # protect: ["mig/db-*"] # never destroyed or emptied

    # Fill in the clouds that you have.
    # gce:
    #   project: acme-prod
    #   zone: europe-west1-b
    #   credentials: file:/secrets/gce.json
    # cloudstack:
    #   url: https://cloud.example.com/client/api
    #   api_key: env:CS_API_KEY
    #   secret_key: env:CS_SECRET_KEY
    # decort:
    #   url: https://decort.example.com
    #   account: 42
    #   jwt: env:DECORT_JWT
