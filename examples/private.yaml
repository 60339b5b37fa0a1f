# No way to the internet: nodes reach AWS through VPC endpoints, and the API is closed once all is built.
# Later runs need a route into the VPC, or --aws-only.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: private
  region: us-west-2
  version: "1.34"

privateCluster:
  enabled: true
  additionalEndpointServices: [autoscaling]

cloudWatch:
  clusterLogging:
    enableTypes: [audit]

managedNodeGroups:
  - name: general
    privateNetworking: true
