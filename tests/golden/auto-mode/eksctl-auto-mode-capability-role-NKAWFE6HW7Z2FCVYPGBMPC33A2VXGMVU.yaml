AWSTemplateFormatVersion: '2010-09-09'
Description: IAM role for the capability kro [created by kubewright]
Outputs:
  Role1:
    Value:
      Fn::GetAtt: [Role1, Arn]
Resources:
  Role1:
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: ['sts:AssumeRole', 'sts:TagSession']
          Effect: Allow
          Principal: {Service: capabilities.eks.amazonaws.com}
        Version: '2012-10-17'
    Type: AWS::IAM::Role
Tags: {alpha.eksctl.io/cluster-name: auto-mode, alpha.eksctl.io/eksctl-version: 0.230.0, alpha.eksctl.io/iam-role-for-capability: kro,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: auto-mode}
