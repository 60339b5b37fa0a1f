AWSTemplateFormatVersion: '2010-09-09'
Description: EKS access entry [created by kubewright]
Resources:
  AccessEntry:
    Properties:
      AccessPolicies:
      - AccessScope: {Type: cluster}
        PolicyArn: arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy
      ClusterName: access
      PrincipalArn: arn:aws:iam::123456789012:role/operators
      Tags:
      - {Key: Name, Value: eksctl-access-accessentry-CVT3JN3SKMLVWNKYJ4UWTA6ZMKULT65Y/AccessEntry}
    Type: AWS::EKS::AccessEntry
Tags: {alpha.eksctl.io/cluster-name: access, alpha.eksctl.io/eksctl-version: 0.230.0, eksctl.cluster.k8s.io/v1alpha1/cluster-name: access}
