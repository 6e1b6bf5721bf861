{{- range $name := list "bot" "worker" }}
{{- $account := (get $.Values $name).serviceAccount }}
{{- if $account.create }}
{{- $metadata := include "belay.metadata" (list $ $name) | fromYaml }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- set $metadata "name" (include "belay.serviceAccountName" (list $ $name)) | toYaml | nindent 2 }}
  {{- with $account.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
{{- end }}
