{{/* RBAC cannot limit a patch to metadata. This keeps the account called .Name from using that right to run its own code. */}}
{{- define "handover.templatePolicy" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "handover.metadata" . }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments, statefulsets, daemonsets, replicasets]}
  matchConditions:
    - name: handover
      expression: {{ printf "request.userInfo.username == 'system:serviceaccount:%s:%s'" .Release.Namespace .Name | quote }}
  validations:
    - expression: object.spec.template == oldObject.spec.template
      reason: Forbidden
      message: Handover's account may not change a pod template
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "handover.metadata" . }}
spec:
  policyName: {{ .Name | quote }}
  validationActions: [Deny]
{{- end }}
