# No nodes to look after: pods in these namespaces run on Fargate, CoreDNS among them.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: fargate
  region: us-west-2
  version: "1.34"

fargateProfiles:
  - name: system
    selectors:
      - namespace: kube-system

  - name: jobs
    selectors:
      - namespace: jobs
        labels:
          compute: serverless
