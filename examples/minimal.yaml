# A cluster in a new VPC, with one managed node group.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: minimal
  region: us-west-2
  version: "1.34"

managedNodeGroups:
  - name: general
    instanceType: m6i.large
    privateNetworking: true
    minSize: 1
    desiredCapacity: 2
    maxSize: 4
