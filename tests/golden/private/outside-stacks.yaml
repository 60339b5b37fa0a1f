made by API:
  addon/coredns: {AddonName: coredns, ClusterName: private, ResolveConflicts: OVERWRITE}
  addon/kube-proxy: {AddonName: kube-proxy, ClusterName: private, ResolveConflicts: OVERWRITE}
  addon/metrics-server: {AddonName: metrics-server, ClusterName: private, ResolveConflicts: OVERWRITE}
  addon/vpc-cni: {AddonName: vpc-cni, ClusterName: private, ResolveConflicts: OVERWRITE}
made in Kubernetes: []
waits for:
  addon/coredns: [addon/kube-proxy, addon/vpc-cni, eksctl-private-cluster, eksctl-private-nodegroup-general]
  addon/kube-proxy: [eksctl-private-cluster]
  addon/metrics-server: [addon/kube-proxy, addon/vpc-cni, eksctl-private-cluster, eksctl-private-nodegroup-general]
  addon/vpc-cni: [eksctl-private-cluster]
  eksctl-private-cluster: []
  eksctl-private-nodegroup-general: [addon/kube-proxy, addon/vpc-cni, eksctl-private-cluster]
