# A KServe runtime that serves exported models, and one service that uses it.
# docs/api.md says what of this has been run.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: linserve
spec:
  supportedModelFormats:
    - name: linserve
      version: "1"
      autoSelect: true
  protocolVersions:
    - v2
  containers:
    - name: kserve-container
      # Build docker/Dockerfile, push it, and name it here.
      image: linserve
      args:
        # KServe copies the files of storageUri to this folder.
        - --models=/mnt/models
        - --http-listen=0.0.0.0:8080
        - --listen=0.0.0.0:9000
        # The models cannot be changed, and the cluster's gateway decides who may call them.
        - --no-auth
      ports:
        - containerPort: 8080
          protocol: TCP
      readinessProbe:
        httpGet:
          path: /v2/health/ready
          port: 8080
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
        limits:
          cpu: "1"
          memory: 1Gi
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        runAsNonRoot: true
        capabilities:
          drop: [ALL]
---
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: penguins
spec:
  predictor:
    model:
      modelFormat:
        name: linserve
      protocolVersion: v2
      # A folder with penguins.model. The file's name is the model's name in /v2/models/NAME.
      storageUri: pvc://models/penguins
