AWSTemplateFormatVersion: '2010-09-09'
Description: EKS capability kro [created by kubewright]
Parameters:
  EksctlAutoModeCapabilityRoleNKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVURole1: {Description: The output Role1 of eksctl-auto-mode-capability-role-NKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVU,
    Type: String}
Resources:
  Capability:
    Properties:
      CapabilityName: kro
      ClusterName: auto-mode
      DeletePropagationPolicy: RETAIN
      RoleArn: {Ref: EksctlAutoModeCapabilityRoleNKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVURole1}
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-capability-NKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVU/Capability}
      Type: KRO
    Type: AWS::EKS::Capability
Tags: {alpha.eksctl.io/capability-name: kro, alpha.eksctl.io/cluster-name: auto-mode, alpha.eksctl.io/eksctl-version: 0.230.0,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: auto-mode}
