AWSTemplateFormatVersion: '2010-09-09'
Description: EKS access entry [created by kubewright]
Resources:
  AccessEntry:
    Properties:
      AccessPolicies:
      - AccessScope:
          Namespaces: [shop]
          Type: namespace
        PolicyArn: arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy
      ClusterName: access
      KubernetesGroups: [shop]
      PrincipalArn: arn:aws:iam::123456789012:role/shop-developers
      Tags:
      - {Key: Name, Value: eksctl-access-accessentry-2IUWNKRV56EQTF2ZGQB6W3M5VDVGBDK2/AccessEntry}
    Type: AWS::EKS::AccessEntry
Tags: {alpha.eksctl.io/cluster-name: access, alpha.eksctl.io/eksctl-version: 0.230.0, eksctl.cluster.k8s.io/v1alpha1/cluster-name: access}
