AWSTemplateFormatVersion: '2010-09-09'
Description: IAM role for the pods of ebs-csi-controller-sa [created by kubewright]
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
          Principal: {Service: pods.eks.amazonaws.com}
        Version: '2012-10-17'
      ManagedPolicyArns: ['arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy']
    Type: AWS::IAM::Role
Tags: {alpha.eksctl.io/addon-name: aws-ebs-csi-driver, alpha.eksctl.io/addon-podidentityassociation-name: /ebs-csi-controller-sa,
  alpha.eksctl.io/cluster-name: access, alpha.eksctl.io/eksctl-version: 0.230.0, eksctl.cluster.k8s.io/v1alpha1/cluster-name: access}
