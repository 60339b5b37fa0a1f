made by API:
  addon/coredns: {AddonName: coredns, ClusterName: hybrid, ResolveConflicts: OVERWRITE}
  addon/kube-proxy: {AddonName: kube-proxy, ClusterName: hybrid, ResolveConflicts: OVERWRITE}
  addon/metrics-server: {AddonName: metrics-server, ClusterName: hybrid, ResolveConflicts: OVERWRITE}
  addon/vpc-cni: {AddonName: vpc-cni, ClusterName: hybrid, ResolveConflicts: OVERWRITE}
made in Kubernetes: []
waits for:
  addon/coredns: [addon/kube-proxy, addon/vpc-cni, eksctl-hybrid-cluster, eksctl-hybrid-nodegroup-cloud]
  addon/kube-proxy: [eksctl-hybrid-cluster]
  addon/metrics-server: [addon/kube-proxy, addon/vpc-cni, eksctl-hybrid-cluster, eksctl-hybrid-nodegroup-cloud]
  addon/vpc-cni: [eksctl-hybrid-cluster]
  eksctl-hybrid-cluster: []
  eksctl-hybrid-nodegroup-cloud: [addon/kube-proxy, addon/vpc-cni, eksctl-hybrid-cluster]
