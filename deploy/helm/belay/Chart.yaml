apiVersion: v2
name: belay
description: Change cloud infrastructure from Slack, with plans, approvals and an audit trail.
type: application
version: 0.1.0
appVersion: dev
kubeVersion: ">=1.30.0-0" # for the preStop sleep, since the image has no shell
