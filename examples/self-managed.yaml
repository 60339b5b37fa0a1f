# An Auto Scaling group of your own, mixing on-demand and spot instances.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: self-managed
  region: us-west-2
  version: "1.34"

nodeGroups:
  - name: workers
    privateNetworking: true
    minSize: 1
    desiredCapacity: 2
    maxSize: 6
    instancesDistribution:
      instanceTypes: [m6i.large, m5.large]
      onDemandBaseCapacity: 1
      onDemandPercentageAboveBaseCapacity: 0
      spotAllocationStrategy: price-capacity-optimized
    labels:
      role: worker
