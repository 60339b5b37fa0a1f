made by API:
  addon/coredns: {AddonName: coredns, ClusterName: ipv6, ResolveConflicts: OVERWRITE}
  addon/kube-proxy: {AddonName: kube-proxy, ClusterName: ipv6, ResolveConflicts: OVERWRITE}
  addon/metrics-server: {AddonName: metrics-server, ClusterName: ipv6, ResolveConflicts: OVERWRITE}
  addon/vpc-cni:
    AddonName: vpc-cni
    ClusterName: ipv6
    ResolveConflicts: OVERWRITE
    ServiceAccountRoleArn: {Ref: EksctlIpv6AddonVpcCniRole1}
  oidc:
    ClientIdList: [sts.amazonaws.com]
    Tags:
    - {Key: alpha.eksctl.io/cluster-name, Value: ipv6}
    - {Key: alpha.eksctl.io/eksctl-version, Value: 0.230.0}
    Url:
      Fn::Join:
      - ''
      - - https://
        - {Ref: ClusterOidcIssuer}
made in Kubernetes: []
waits for:
  addon/coredns: [addon/kube-proxy, addon/vpc-cni, eksctl-ipv6-cluster, eksctl-ipv6-nodegroup-general]
  addon/kube-proxy: [eksctl-ipv6-cluster]
  addon/metrics-server: [addon/kube-proxy, addon/vpc-cni, eksctl-ipv6-cluster, eksctl-ipv6-nodegroup-general]
  addon/vpc-cni: [eksctl-ipv6-addon-vpc-cni, eksctl-ipv6-cluster]
  eksctl-ipv6-addon-vpc-cni: [eksctl-ipv6-cluster, oidc]
  eksctl-ipv6-cluster: []
  eksctl-ipv6-nodegroup-general: [addon/kube-proxy, addon/vpc-cni, eksctl-ipv6-cluster]
  oidc: [eksctl-ipv6-cluster]
