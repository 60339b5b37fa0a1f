# EKS Auto Mode runs the nodes, storage and load balancers, and EKS runs kro.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: auto-mode
  region: us-west-2
  version: "1.34"

autoModeConfig:
  enabled: true

accessConfig:
  authenticationMode: API

capabilities:
  - name: kro
    type: KRO
    accessPolicies:
      - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy
        accessScope: {type: cluster}
