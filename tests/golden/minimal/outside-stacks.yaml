made by API:
  addon/coredns: {AddonName: coredns, ClusterName: minimal, ResolveConflicts: OVERWRITE}
  addon/kube-proxy: {AddonName: kube-proxy, ClusterName: minimal, ResolveConflicts: OVERWRITE}
  addon/metrics-server: {AddonName: metrics-server, ClusterName: minimal, ResolveConflicts: OVERWRITE}
  addon/vpc-cni: {AddonName: vpc-cni, ClusterName: minimal, ResolveConflicts: OVERWRITE}
made in Kubernetes: []
waits for:
  addon/coredns: [addon/kube-proxy, addon/vpc-cni, eksctl-minimal-cluster, eksctl-minimal-nodegroup-general]
  addon/kube-proxy: [eksctl-minimal-cluster]
  addon/metrics-server: [addon/kube-proxy, addon/vpc-cni, eksctl-minimal-cluster, eksctl-minimal-nodegroup-general]
  addon/vpc-cni: [eksctl-minimal-cluster]
  eksctl-minimal-cluster: []
  eksctl-minimal-nodegroup-general: [addon/kube-proxy, addon/vpc-cni, eksctl-minimal-cluster]
