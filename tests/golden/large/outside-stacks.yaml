made by API:
  addon/aws-ebs-csi-driver:
    AddonName: aws-ebs-csi-driver
    ClusterName: large
    ResolveConflicts: OVERWRITE
    ServiceAccountRoleArn: {Ref: EksctlLargeAddonAwsEbsCsiDriverRole1}
  addon/coredns: {AddonName: coredns, ClusterName: large, ResolveConflicts: OVERWRITE}
  addon/kube-proxy: {AddonName: kube-proxy, ClusterName: large, ResolveConflicts: OVERWRITE}
  addon/metrics-server: {AddonName: metrics-server, ClusterName: large, ResolveConflicts: OVERWRITE}
  addon/vpc-cni:
    AddonName: vpc-cni
    ClusterName: large
    ConfigurationValues: "env:\n  ENABLE_PREFIX_DELEGATION: \"true\"\n"
    ResolveConflicts: OVERWRITE
    ServiceAccountRoleArn: {Ref: EksctlLargeAddonVpcCniRole1}
  loggroup: {LogGroupName: /aws/eks/large/cluster, RetentionInDays: 30}
  oidc:
    ClientIdList: [sts.amazonaws.com]
    Tags:
    - {Key: alpha.eksctl.io/cluster-name, Value: large}
    - {Key: alpha.eksctl.io/eksctl-version, Value: 0.230.0}
    Url:
      Fn::Join:
      - ''
      - - https://
        - {Ref: ClusterOidcIssuer}
made in Kubernetes: [ServiceAccount/kube-system/aws-load-balancer-controller, Namespace/dns, ServiceAccount/dns/external-dns,
  Namespace/analytics, ServiceAccount/analytics/reports]
waits for:
  Namespace/analytics: [eksctl-large-cluster]
  Namespace/dns: [eksctl-large-cluster]
  ServiceAccount/analytics/reports: [Namespace/analytics, eksctl-large-addon-iamserviceaccount-analytics-reports, eksctl-large-cluster]
  ServiceAccount/dns/external-dns: [Namespace/dns, eksctl-large-addon-iamserviceaccount-dns-external-dns, eksctl-large-cluster]
  ServiceAccount/kube-system/aws-load-balancer-controller: [eksctl-large-addon-iamserviceaccount-kube-system-aws-load-balancer-controller,
    eksctl-large-cluster]
  addon/aws-ebs-csi-driver: [addon/kube-proxy, addon/vpc-cni, eksctl-large-addon-aws-ebs-csi-driver, eksctl-large-cluster,
    eksctl-large-nodegroup-batch, eksctl-large-nodegroup-system]
  addon/coredns: [addon/kube-proxy, addon/vpc-cni, eksctl-large-cluster, eksctl-large-nodegroup-batch, eksctl-large-nodegroup-system]
  addon/kube-proxy: [eksctl-large-cluster]
  addon/metrics-server: [addon/kube-proxy, addon/vpc-cni, eksctl-large-cluster, eksctl-large-nodegroup-batch, eksctl-large-nodegroup-system]
  addon/vpc-cni: [eksctl-large-addon-vpc-cni, eksctl-large-cluster]
  eksctl-large-addon-aws-ebs-csi-driver: [eksctl-large-cluster, oidc]
  eksctl-large-addon-iamserviceaccount-analytics-reports: [eksctl-large-cluster, oidc]
  eksctl-large-addon-iamserviceaccount-dns-external-dns: [eksctl-large-cluster, oidc]
  eksctl-large-addon-iamserviceaccount-kube-system-aws-load-balancer-controller: [eksctl-large-cluster, oidc]
  eksctl-large-addon-vpc-cni: [eksctl-large-cluster, oidc]
  eksctl-large-cluster: []
  eksctl-large-nodegroup-batch: [addon/kube-proxy, addon/vpc-cni, eksctl-large-cluster]
  eksctl-large-nodegroup-system: [addon/kube-proxy, addon/vpc-cni, eksctl-large-cluster]
  loggroup: [eksctl-large-cluster]
  oidc: [eksctl-large-cluster]
