# Generated from the Helm chart by `make manifests`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "handover"
  namespace: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "handover"
  namespace: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
data:
  handover.yaml: |
    {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, patch]}
  - {apiGroups: [apps], resources: [deployments/scale, replicasets/scale], verbs: [patch]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch, list, watch]}
  - {apiGroups: [apps], resources: [statefulsets, daemonsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
  - {apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io], resources: ["*"], verbs: [get, list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers/status], verbs: [patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: ["handover"], verbs: [list, watch]}
  - {apiGroups: [operator.knative.dev], resources: [knativeservings, knativeeventings], verbs: [list, watch]}
  - {apiGroups: [opentelemetry.io], resources: [opentelemetrycollectors], verbs: [list, watch]}
  - {apiGroups: [workload.serving.volcano.sh], resources: [autoscalingpolicies, autoscalingpolicybindings, modelservings], verbs: [list, watch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, watch]}
  - {apiGroups: [elasti.truefoundry.com], resources: [elastiservices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "handover"}
subjects:
  - {kind: ServiceAccount, name: "handover", namespace: "handover"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "handover-lease"
  namespace: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: ["handover"], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "handover-lease"
  namespace: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "handover-lease"}
subjects:
  - {kind: ServiceAccount, name: "handover", namespace: "handover"}
---
apiVersion: v1
kind: Service
metadata:
  name: "handover"
  namespace: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/component: coordinator
  ports:
    - {name: http, port: 9847, targetPort: handover}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "handover"
  namespace: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: handover
      app.kubernetes.io/instance: "handover"
      app.kubernetes.io/component: coordinator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: coordinator
        app.kubernetes.io/instance: handover
        app.kubernetes.io/name: handover
    spec:
      serviceAccountName: "handover"
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: handover
                    app.kubernetes.io/instance: "handover"
                    app.kubernetes.io/component: coordinator
      containers:
        - name: handover
          image: "handover:0.1.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 64Mi
          args:
            - run
            - --name=handover
            - --config=/etc/handover/handover.yaml
            - --state-dir=/var/lib/handover
            - --listen=:9847
            - --leader-elect-lease-duration=15s
            - --log-level=info
          env:
            - name: HANDOVER_POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: HANDOVER_POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: handover, containerPort: 9847}
          readinessProbe:
            httpGet: {path: /readyz, port: handover}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: handover}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: handover-config, mountPath: /etc/handover, readOnly: true}
            - {name: handover-store, mountPath: /var/lib/handover}
      volumes:
        - name: handover-config
          configMap: {name: "handover"}
        - name: handover-store
          emptyDir: {}
