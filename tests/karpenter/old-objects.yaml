apiVersion: v1
kind: List
items:
  - apiVersion: karpenter.sh/v1alpha5
    kind: Provisioner
    metadata: {name: general, resourceVersion: "7"}
    spec:
      providerRef: {name: default}
      consolidation: {enabled: true}
      ttlSecondsUntilExpired: 604800
      weight: 10
      limits:
        resources: {cpu: 1000, memory: 1000Gi}
      labels: {team: shop}
      annotations: {karpenter.sh/do-not-consolidate: "true"}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
        - {key: karpenter.k8s.aws/instance-pods, operator: Gt, values: ["20"]}
      kubeletConfiguration: {maxPods: 50, containerRuntime: containerd, systemReserved: {cpu: 1}}
    status: {resources: {cpu: "8"}}
  - apiVersion: karpenter.sh/v1alpha5
    kind: Provisioner
    metadata: {name: gpu}
    spec:
      providerRef: {name: default}
      ttlSecondsAfterEmpty: 30
      taints:
        - {key: nvidia.com/gpu, value: "true", effect: NoSchedule, timeAdded: null}
      startupTaints:
        - {key: example.com/starting, effect: NoExecute}
      requirements:
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [g5]}
  - apiVersion: karpenter.sh/v1alpha5
    kind: Provisioner
    metadata: {name: inline}
    spec:
      provider:
        amiFamily: Bottlerocket
        instanceProfile: old-nodes
        launchTemplate: hand-made
        subnetSelector: {aws-ids: "subnet-0a1, subnet-0b2"}
---
apiVersion: karpenter.k8s.aws/v1alpha1
kind: AWSNodeTemplate
metadata: {name: default}
spec:
  subnetSelector: {Name: "private-a,private-b", tier: nodes}
  securityGroupSelector: {karpenter.sh/discovery: shop}
  detailedMonitoring: true
  tags: {team: shop, kubernetes.io/cluster/shop: owned}
  userData: |
    #!/bin/bash
    echo "${HOSTNAME}"
  blockDeviceMappings:
    - deviceName: /dev/xvda
      ebs: {volumeSize: 51200Mi, volumeType: gp3, encrypted: true}
---
apiVersion: karpenter.k8s.aws/v1alpha1
kind: AWSNodeTemplate
metadata: {name: ubuntu}
spec:
  amiFamily: Ubuntu
  amiSelector: {aws::name: ubuntu-eks/*, aws::owners: "099720109477"}
  subnetSelector: {tier: nodes}
  securityGroupSelector: {aws::ids: sg-0c3}
  metadataOptions: {httpPutResponseHopLimit: 1}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: karpenter-global-settings}
data:
  aws.clusterName: shop
  aws.defaultInstanceProfile: shop-nodes
  aws.tags.cost-centre: "42"
