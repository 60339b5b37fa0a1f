made by API:
  addon/aws-ebs-csi-driver:
    AddonName: aws-ebs-csi-driver
    ClusterName: access
    PodIdentityAssociations:
    - RoleArn: {Ref: EksctlAccessAddonAwsEbsCsiDriverPodidentityroleEbsCsiControllerSaRole1}
      ServiceAccount: ebs-csi-controller-sa
    ResolveConflicts: OVERWRITE
  addon/coredns: {AddonName: coredns, ClusterName: access, ResolveConflicts: OVERWRITE}
  addon/eks-pod-identity-agent: {AddonName: eks-pod-identity-agent, ClusterName: access, ResolveConflicts: OVERWRITE}
  addon/kube-proxy: {AddonName: kube-proxy, ClusterName: access, ResolveConflicts: OVERWRITE}
  addon/metrics-server: {AddonName: metrics-server, ClusterName: access, ResolveConflicts: OVERWRITE}
  addon/vpc-cni: {AddonName: vpc-cni, ClusterName: access, ResolveConflicts: OVERWRITE}
  identityprovider/company:
    ClusterName: access
    IdentityProviderConfigName: company
    Oidc: {ClientId: kubernetes, IssuerUrl: 'https://login.example.com', UsernameClaim: email}
    Type: oidc
  podidentity/shop/checkout:
    ClusterName: access
    Namespace: shop
    RoleArn: {Ref: EksctlAccessPodidentityroleShopCheckoutRole1}
    ServiceAccount: checkout
    Tags:
    - {Key: alpha.eksctl.io/podidentityassociation-name, Value: shop/checkout}
made in Kubernetes: [Namespace/shop, ServiceAccount/shop/checkout]
waits for:
  Namespace/shop: [eksctl-access-cluster]
  ServiceAccount/shop/checkout: [Namespace/shop, eksctl-access-cluster]
  addon/aws-ebs-csi-driver: [addon/eks-pod-identity-agent, addon/kube-proxy, addon/vpc-cni, eksctl-access-addon-aws-ebs-csi-driver-podidentityrole-ebs-csi-controller-sa,
    eksctl-access-cluster, eksctl-access-nodegroup-general]
  addon/coredns: [addon/eks-pod-identity-agent, addon/kube-proxy, addon/vpc-cni, eksctl-access-cluster, eksctl-access-nodegroup-general]
  addon/eks-pod-identity-agent: [eksctl-access-cluster]
  addon/kube-proxy: [eksctl-access-cluster]
  addon/metrics-server: [addon/eks-pod-identity-agent, addon/kube-proxy, addon/vpc-cni, eksctl-access-cluster, eksctl-access-nodegroup-general]
  addon/vpc-cni: [eksctl-access-cluster]
  eksctl-access-accessentry-2IUWNKRV56EQTF2ZGQB6W3M5VDVGBDK2: [eksctl-access-cluster]
  eksctl-access-accessentry-CVT3JN3SKMLVWNKYJ4UWTA6ZMKULT65Y: [eksctl-access-cluster]
  eksctl-access-addon-aws-ebs-csi-driver-podidentityrole-ebs-csi-controller-sa: []
  eksctl-access-cluster: []
  eksctl-access-nodegroup-general: [addon/eks-pod-identity-agent, addon/kube-proxy, addon/vpc-cni, eksctl-access-cluster]
  eksctl-access-podidentityrole-shop-checkout: []
  identityprovider/company: [eksctl-access-cluster]
  podidentity/shop/checkout: [eksctl-access-cluster, eksctl-access-podidentityrole-shop-checkout]
