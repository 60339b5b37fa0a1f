AWSTemplateFormatVersion: '2010-09-09'
Description: IAM role for the add-on vpc-cni [created by kubewright]
Outputs:
  Role1:
    Value:
      Fn::GetAtt: [Role1, Arn]
Parameters:
  ClusterOidcIssuer: {Description: The cluster's oidc issuer, Type: String}
  ClusterOidcProviderArn: {Description: The cluster's oidc provider arn, Type: String}
Resources:
  Role1:
    Properties:
      AssumeRolePolicyDocument:
        Fn::Join:
        - ''
        - - '{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["sts:AssumeRoleWithWebIdentity"],"Principal":{"Federated":"'
          - {Ref: ClusterOidcProviderArn}
          - '"},"Condition":{"StringEquals":{"'
          - {Ref: ClusterOidcIssuer}
          - :aud":"sts.amazonaws.com","
          - {Ref: ClusterOidcIssuer}
          - :sub":"system:serviceaccount:kube-system:aws-node"}}}]}
      ManagedPolicyArns: ['arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy']
    Type: AWS::IAM::Role
Tags: {alpha.eksctl.io/addon-name: vpc-cni, alpha.eksctl.io/cluster-name: large, alpha.eksctl.io/eksctl-version: 0.230.0,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: large, team: platform}
