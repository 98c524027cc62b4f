# Three replicas on a PostgreSQL that you provide. docs/scaling.md says how to make the secret.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: linserve
spec:
  replicas: 3
  # gRPC's clients look a name up at most every 30 s, so they need that long to find a new pod.
  minReadySeconds: 35
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: linserve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: linserve}
    spec:
      automountServiceAccountToken: false
      # Service links would add LINSERVE_* variables, which is how the server is configured.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40 # above the pause and --drain-seconds together
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: linserve}
      containers:
        - name: linserve
          image: linserve:0.3.0 # build docker/Dockerfile, push it, and name it here
          env:
            - name: LINSERVE_STORE
              valueFrom:
                secretKeyRef: {name: linserve, key: store}
            - {name: LINSERVE_TOKENS, value: /etc/linserve/tokens}
            - {name: LINSERVE_HTTP_LISTEN, value: "0.0.0.0:8080"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8080}
          # A replica listens once it has loaded every aliased version. These probes work under
          # TLS too.
          startupProbe:
            exec: {command: [linserve-server, --check-health]}
            periodSeconds: 2
            timeoutSeconds: 6
            failureThreshold: 150
          livenessProbe:
            tcpSocket: {port: http}
            timeoutSeconds: 5
          readinessProbe:
            exec: {command: [linserve-server, --check-health]}
            periodSeconds: 5
            timeoutSeconds: 6
          # Callers need a moment to learn that the pod is leaving. This needs Kubernetes 1.30.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          # --threads and --max-memory follow the limits.
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tokens, mountPath: /etc/linserve, readOnly: true}
      volumes:
        - name: tokens
          secret:
            secretName: linserve
            defaultMode: 0440
            items: [{key: tokens, path: tokens}]
---
# Headless: the name gives every ready pod's address, so that a client can balance call by call.
apiVersion: v1
kind: Service
metadata:
  name: linserve
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: linserve}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
    - {name: http, port: 8080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: linserve
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: linserve}
