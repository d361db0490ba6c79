# A portrait build on KubeRay 1.5.1 or later. Give it your image, and a ReadWriteMany claim called rushes-data.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rushes-portrait
spec:
  entrypoint: >-
    rushes portrait /data/footage -o /data/faces
    --runner ray --set runner.address=auto --set caption.device=cuda
  # A retry starts a new cluster, on which the build resumes.
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # The head only drives.
      template:
        spec:
          securityContext: &security
            fsGroup: 1000
          volumes: &volumes
            - name: data
              persistentVolumeClaim:
                claimName: rushes-data
          containers:
            - name: head
              image: &image rushes:0.1.0
              env: &caches
                - { name: HF_HOME, value: /data/cache/huggingface }
                - { name: RUSHES_CACHE, value: /data/cache/rushes }
              volumeMounts: &mounts
                - { name: data, mountPath: /data }
              resources:
                limits: { cpu: 4, memory: 16Gi }
    workerGroupSpecs:
      - groupName: gpu
        replicas: 8
        minReplicas: 8
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            securityContext: *security
            volumes: *volumes
            containers:
              - name: worker
                image: *image
                env: *caches
                volumeMounts: *mounts
                resources:
                  limits: { cpu: 96, memory: 512Gi, nvidia.com/gpu: 8 }
