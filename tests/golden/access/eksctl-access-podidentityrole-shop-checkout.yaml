AWSTemplateFormatVersion: '2010-09-09'
Description: IAM role for the pods of checkout [created by kubewright]
Outputs:
  Role1:
    Value:
      Fn::GetAtt: [Role1, Arn]
Resources:
  Policy1:
    Properties:
      PolicyDocument:
        Statement:
        - Action: ['sqs:SendMessage']
          Effect: Allow
          Resource: arn:aws:sqs:us-west-2:123456789012:orders
        Version: '2012-10-17'
      PolicyName: eksctl-access-podidentityrole-shop-checkout-Policy1
      Roles:
      - {Ref: Role1}
    Type: AWS::IAM::Policy
  Role1:
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: ['sts:AssumeRole', 'sts:TagSession']
          Effect: Allow
          Principal: {Service: pods.eks.amazonaws.com}
        Version: '2012-10-17'
    Type: AWS::IAM::Role
Tags: {alpha.eksctl.io/cluster-name: access, alpha.eksctl.io/eksctl-version: 0.230.0, alpha.eksctl.io/podidentityassociation-name: shop/checkout,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: access}
