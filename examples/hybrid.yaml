# Machines on your premises join as nodes, with credentials from Systems Manager.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: hybrid
  region: us-west-2
  version: "1.34"

vpc:
  cidr: 10.30.0.0/16
  clusterEndpoints:
    privateAccess: true

remoteNetworkConfig:
  # vpcGatewayID: tgw-…   adds the routes to these ranges
  remoteNodeNetworks:
    - cidrs: [10.80.0.0/20]
  remotePodNetworks:
    - cidrs: [10.81.0.0/16]

managedNodeGroups:
  - name: cloud
    privateNetworking: true
