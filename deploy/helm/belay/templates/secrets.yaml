{{- range $name, $secret := .Values.secrets }}
{{- with $secret.data }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "belay.metadata" (list $ $name) | nindent 2 }}
  {{- if eq $name "shared" }}
  annotations:
    helm.sh/resource-policy: keep # Redis's volume outlives the release, and cannot be read without the keys
  {{- end }}
data:
  {{- range $entry, $value := . }}
  {{ quote $entry }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
{{- end }}
