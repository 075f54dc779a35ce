# Build and push deploy/Dockerfile, put its name and your bucket below, and then:
#   kubectl create secret generic gridarena --from-env-file=keys.env    # AWS_ACCESS_KEY_ID, WANDB_API_KEY, ...
#   kubectl apply -f deploy/kuberay-job.yaml
# A job that is started again resumes from its mirror.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: gridarena
spec:
  entrypoint: >-
    gridarena train cluster.address=auto cluster.learners=8 stop.seconds=3600
    run_dir=runs/kuberay mirror=s3://my-bucket/runs/kuberay wandb.mode=online
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0" # the image's; authOptions needs it, and KubeRay 1.5.1 or newer
    authOptions: {mode: token} # KubeRay makes the token, without which this Ray does not start
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # the head's cores are for the driver and its evaluations
      template:
        spec:
          containers:
            - name: head
              image: &image gridarena:latest
              envFrom: [{secretRef: {name: gridarena}}]
              resources:
                limits: {cpu: 2, memory: 4Gi}
    workerGroupSpecs:
      - groupName: learners
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources:
                  limits: {cpu: 2, memory: 4Gi}
