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
  Policy1:
    Properties:
      PolicyDocument:
        Statement:
        - Action: ['ec2:AssignIpv6Addresses', 'ec2:DescribeInstances', 'ec2:DescribeTags', 'ec2:DescribeNetworkInterfaces',
            'ec2:DescribeInstanceTypes', 'ec2:DescribeSubnets', 'ec2:DescribeSecurityGroups']
          Effect: Allow
          Resource: '*'
        - Action: ['ec2:CreateTags']
          Effect: Allow
          Resource: arn:aws:ec2:*:*:network-interface/*
        Version: '2012-10-17'
      PolicyName: eksctl-ipv6-addon-vpc-cni-Policy1
      Roles:
      - {Ref: Role1}
    Type: AWS::IAM::Policy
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
    Type: AWS::IAM::Role
Tags: {alpha.eksctl.io/addon-name: vpc-cni, alpha.eksctl.io/cluster-name: ipv6, alpha.eksctl.io/eksctl-version: 0.230.0, eksctl.cluster.k8s.io/v1alpha1/cluster-name: ipv6}
