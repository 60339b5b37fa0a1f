AWSTemplateFormatVersion: '2010-09-09'
Description: IAM role for the service account analytics/reports [created by kubewright]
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
        - Action: ['s3:GetObject']
          Effect: Allow
          Resource: arn:aws:s3:::example-reports/*
        Version: '2012-10-17'
      PolicyName: eksctl-large-addon-iamserviceaccount-analytics-reports-Policy1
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
          - :sub":"system:serviceaccount:analytics:reports"}}}]}
    Type: AWS::IAM::Role
Tags: {alpha.eksctl.io/cluster-name: large, alpha.eksctl.io/eksctl-version: 0.230.0, alpha.eksctl.io/iamserviceaccount-name: analytics/reports,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: large, team: platform}
