made by API:
  addon/coredns: {AddonName: coredns, ClusterName: fargate, ConfigurationValues: '{"computeType":"Fargate"}', ResolveConflicts: OVERWRITE}
  addon/kube-proxy: {AddonName: kube-proxy, ClusterName: fargate, ResolveConflicts: OVERWRITE}
  addon/metrics-server: {AddonName: metrics-server, ClusterName: fargate, ResolveConflicts: OVERWRITE}
  addon/vpc-cni: {AddonName: vpc-cni, ClusterName: fargate, ResolveConflicts: OVERWRITE}
  fargateprofile/jobs:
    ClusterName: fargate
    FargateProfileName: jobs
    PodExecutionRoleArn: {Ref: EksctlFargateClusterFargatePodExecutionRoleARN}
    Selectors:
    - Labels:
      - {Key: compute, Value: serverless}
      Namespace: jobs
    Subnets:
    - Fn::Select:
      - 0
      - Fn::Split:
        - ','
        - {'Fn::ImportValue': 'eksctl-fargate-cluster::SubnetsPrivate'}
    - Fn::Select:
      - 1
      - Fn::Split:
        - ','
        - {'Fn::ImportValue': 'eksctl-fargate-cluster::SubnetsPrivate'}
    - Fn::Select:
      - 2
      - Fn::Split:
        - ','
        - {'Fn::ImportValue': 'eksctl-fargate-cluster::SubnetsPrivate'}
  fargateprofile/system:
    ClusterName: fargate
    FargateProfileName: system
    PodExecutionRoleArn: {Ref: EksctlFargateClusterFargatePodExecutionRoleARN}
    Selectors:
    - {Namespace: kube-system}
    Subnets:
    - Fn::Select:
      - 0
      - Fn::Split:
        - ','
        - {'Fn::ImportValue': 'eksctl-fargate-cluster::SubnetsPrivate'}
    - Fn::Select:
      - 1
      - Fn::Split:
        - ','
        - {'Fn::ImportValue': 'eksctl-fargate-cluster::SubnetsPrivate'}
    - Fn::Select:
      - 2
      - Fn::Split:
        - ','
        - {'Fn::ImportValue': 'eksctl-fargate-cluster::SubnetsPrivate'}
made in Kubernetes: []
waits for:
  addon/coredns: [addon/kube-proxy, addon/vpc-cni, eksctl-fargate-cluster, fargateprofile/jobs, fargateprofile/system]
  addon/kube-proxy: [eksctl-fargate-cluster]
  addon/metrics-server: [addon/kube-proxy, addon/vpc-cni, eksctl-fargate-cluster, fargateprofile/jobs, fargateprofile/system]
  addon/vpc-cni: [eksctl-fargate-cluster]
  eksctl-fargate-cluster: []
  fargateprofile/jobs: [eksctl-fargate-cluster]
  fargateprofile/system: [eksctl-fargate-cluster, fargateprofile/jobs]
