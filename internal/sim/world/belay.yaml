redis: {url: "redis://$REDIS/0"}
keys: ["file:$DIR/key"]
slack:
  bot_token: "file:$DIR/bot-token"
  signing_secret: "file:$DIR/signing-secret"
  api_url: $SLACK/api/
  audit_channel: C0AUDIT000
limits: {}
environments:
  prod:
    channels: [C0PROD0000, C0PRIVATE0]
    viewers: [U0VIEWER00]
    operators: [U0OPERATOR, U0LEAD0000]
    approvers: [U0APPROVER, U0LEAD0000]
    admins: [U0LEAD0000]
    break_glass: [U0ONCALL00]
    approvals: {change: 0, disruptive: 1, destructive: 1}
    approval_expiry: 1h
    protect: ["mig/db-*", "host/db-*"]
$PROVIDERS
# More environments may follow.
