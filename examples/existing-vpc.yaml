# A cluster in a VPC that you have already. Put in your own ids.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: existing-vpc
  region: us-west-2
  version: "1.34"

vpc:
  id: vpc-0123456789abcdef0
  subnets:
    private:
      us-west-2a: {id: subnet-0123456789abcdef1}
      us-west-2b: {id: subnet-0123456789abcdef2}
  clusterEndpoints:
    privateAccess: true
  extraCIDRs: [172.20.0.0/16]

managedNodeGroups:
  - name: general
    privateNetworking: true
