made by API:
  addon/metrics-server: {AddonName: metrics-server, ClusterName: auto-mode, ResolveConflicts: OVERWRITE}
  capability/kro/AmazonEKSEditPolicy:
    AccessScope: {Type: cluster}
    ClusterName: auto-mode
    PolicyArn: arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy
    PrincipalArn: {Ref: EksctlAutoModeCapabilityRoleNKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVURole1}
made in Kubernetes: []
waits for:
  addon/metrics-server: [eksctl-auto-mode-cluster]
  capability/kro/AmazonEKSEditPolicy: [eksctl-auto-mode-capability-NKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVU, eksctl-auto-mode-capability-role-NKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVU,
    eksctl-auto-mode-cluster]
  eksctl-auto-mode-capability-NKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVU: [eksctl-auto-mode-capability-role-NKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVU,
    eksctl-auto-mode-cluster]
  eksctl-auto-mode-capability-role-NKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVU: []
  eksctl-auto-mode-cluster: []
