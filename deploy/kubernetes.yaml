# Three workers that share one link. They need no volume and no stable identity: the link's state is on the target.
#     kubectl create secret generic cutover-clients --from-file=source.properties --from-file=target.properties
#     kubectl apply --filename deploy/kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: cutover-link
data:
  link.yaml: |
    source: { address: "old-kafka:9093", config: /etc/cutover/clients/source.properties }
    target: { address: "new-kafka:9093", config: /etc/cutover/clients/target.properties }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutover-mirror
spec:
  replicas: 3
  selector:
    matchLabels: { app: cutover-mirror }
  template:
    metadata:
      labels: { app: cutover-mirror }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      # A handover takes at most the link's request_timeout.
      terminationGracePeriodSeconds: 30
      containers:
        - name: mirror
          image: cutover # built from deploy/Dockerfile, and pushed where your cluster can pull it
          args: [mirror, --link, /etc/cutover/link/link.yaml, --metrics, "0.0.0.0:9464", --log-format, json]
          ports:
            - { name: metrics, containerPort: 9464 }
          # /health fails for a failed partition or a lost lease, and a restart mends neither.
          readinessProbe:
            httpGet: { path: /health, port: metrics }
          livenessProbe:
            httpGet: { path: /metrics, port: metrics }
          resources:
            requests: { cpu: "1", memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            runAsNonRoot: true
          volumeMounts:
            - { name: link, mountPath: /etc/cutover/link }
            - { name: clients, mountPath: /etc/cutover/clients }
      volumes:
        - { name: link, configMap: { name: cutover-link } }
        - { name: clients, secret: { secretName: cutover-clients } }
