# One small node group runs Karpenter, and Karpenter starts the nodes for everything else.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: demo
  region: us-west-2
  version: "1.34"

managedNodeGroups:
  - name: system
    instanceType: t3.medium
    desiredCapacity: 2
    privateNetworking: true

karpenter:
  version: 1.14.1
  nodePools:
    - name: general
      spec:
        limits:
          cpu: 100
        disruption:
          consolidationPolicy: WhenEmptyOrUnderutilized
          consolidateAfter: 1m
        template:
          spec:
            requirements:
              - { key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand] }
              - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
              - { key: kubernetes.io/arch, operator: In, values: [amd64] }
