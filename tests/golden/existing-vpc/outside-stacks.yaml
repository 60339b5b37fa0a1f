made by API:
  addon/coredns: {AddonName: coredns, ClusterName: existing-vpc, ResolveConflicts: OVERWRITE}
  addon/kube-proxy: {AddonName: kube-proxy, ClusterName: existing-vpc, ResolveConflicts: OVERWRITE}
  addon/metrics-server: {AddonName: metrics-server, ClusterName: existing-vpc, ResolveConflicts: OVERWRITE}
  addon/vpc-cni: {AddonName: vpc-cni, ClusterName: existing-vpc, ResolveConflicts: OVERWRITE}
made in Kubernetes: []
waits for:
  addon/coredns: [addon/kube-proxy, addon/vpc-cni, eksctl-existing-vpc-cluster, eksctl-existing-vpc-nodegroup-general]
  addon/kube-proxy: [eksctl-existing-vpc-cluster]
  addon/metrics-server: [addon/kube-proxy, addon/vpc-cni, eksctl-existing-vpc-cluster, eksctl-existing-vpc-nodegroup-general]
  addon/vpc-cni: [eksctl-existing-vpc-cluster]
  eksctl-existing-vpc-cluster: []
  eksctl-existing-vpc-nodegroup-general: [addon/kube-proxy, addon/vpc-cni, eksctl-existing-vpc-cluster]
