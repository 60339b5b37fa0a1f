AWSTemplateFormatVersion: '2010-09-09'
Description: IAM role for the service account kube-system/aws-load-balancer-controller [created by kubewright]
Outputs:
  Role1:
    Value:
      Fn::GetAtt: [Role1, Arn]
Parameters:
  ClusterOidcIssuer: {Description: The cluster's oidc issuer, Type: String}
  ClusterOidcProviderArn: {Description: The cluster's oidc provider arn, Type: String}
Resources:
  PolicyAWSLoadBalancerController:
    Properties:
      PolicyDocument:
        Statement:
        - Action: ['iam:CreateServiceLinkedRole']
          Condition:
            StringEquals: {'iam:AWSServiceName': elasticloadbalancing.amazonaws.com}
          Effect: Allow
          Resource: '*'
        - Action: ['ec2:DescribeAccountAttributes', 'ec2:DescribeAddresses', 'ec2:DescribeAvailabilityZones', 'ec2:DescribeCoipPools',
            'ec2:DescribeInstances', 'ec2:DescribeInternetGateways', 'ec2:DescribeIpamPools', 'ec2:DescribeNetworkInterfaces',
            'ec2:DescribeRouteTables', 'ec2:DescribeSecurityGroups', 'ec2:DescribeSubnets', 'ec2:DescribeTags', 'ec2:DescribeVpcPeeringConnections',
            'ec2:DescribeVpcs', 'ec2:GetCoipPoolUsage', 'ec2:GetSecurityGroupsForVpc', 'elasticloadbalancing:DescribeCapacityReservation',
            'elasticloadbalancing:DescribeListenerAttributes', 'elasticloadbalancing:DescribeListenerCertificates', 'elasticloadbalancing:DescribeListeners',
            'elasticloadbalancing:DescribeLoadBalancerAttributes', 'elasticloadbalancing:DescribeLoadBalancers', 'elasticloadbalancing:DescribeRules',
            'elasticloadbalancing:DescribeSSLPolicies', 'elasticloadbalancing:DescribeTags', 'elasticloadbalancing:DescribeTargetGroupAttributes',
            'elasticloadbalancing:DescribeTargetGroups', 'elasticloadbalancing:DescribeTargetHealth', 'elasticloadbalancing:DescribeTrustStores']
          Effect: Allow
          Resource: '*'
        - Action: ['acm:DescribeCertificate', 'acm:ListCertificates', 'cognito-idp:DescribeUserPoolClient', 'iam:GetServerCertificate',
            'iam:ListServerCertificates', 'shield:CreateProtection', 'shield:DeleteProtection', 'shield:DescribeProtection',
            'shield:GetSubscriptionState', 'waf-regional:AssociateWebACL', 'waf-regional:DisassociateWebACL', 'waf-regional:GetWebACL',
            'waf-regional:GetWebACLForResource', 'wafv2:AssociateWebACL', 'wafv2:DisassociateWebACL', 'wafv2:GetWebACL', 'wafv2:GetWebACLForResource']
          Effect: Allow
          Resource: '*'
        - Action: ['ec2:AuthorizeSecurityGroupIngress', 'ec2:RevokeSecurityGroupIngress']
          Effect: Allow
          Resource: '*'
        - Action: ['ec2:CreateSecurityGroup']
          Effect: Allow
          Resource: '*'
        - Action: ['ec2:CreateTags']
          Condition:
            'Null': {'aws:RequestTag/elbv2.k8s.aws/cluster': 'false'}
            StringEquals: {'ec2:CreateAction': CreateSecurityGroup}
          Effect: Allow
          Resource: arn:aws:ec2:*:*:security-group/*
        - Action: ['ec2:CreateTags', 'ec2:DeleteTags']
          Condition:
            'Null': {'aws:RequestTag/elbv2.k8s.aws/cluster': 'true', 'aws:ResourceTag/elbv2.k8s.aws/cluster': 'false'}
          Effect: Allow
          Resource: arn:aws:ec2:*:*:security-group/*
        - Action: ['ec2:AuthorizeSecurityGroupIngress', 'ec2:RevokeSecurityGroupIngress', 'ec2:DeleteSecurityGroup']
          Condition:
            'Null': {'aws:ResourceTag/elbv2.k8s.aws/cluster': 'false'}
          Effect: Allow
          Resource: '*'
        - Action: ['elasticloadbalancing:CreateLoadBalancer', 'elasticloadbalancing:CreateTargetGroup']
          Condition:
            'Null': {'aws:RequestTag/elbv2.k8s.aws/cluster': 'false'}
          Effect: Allow
          Resource: '*'
        - Action: ['elasticloadbalancing:CreateListener', 'elasticloadbalancing:CreateRule', 'elasticloadbalancing:DeleteListener',
            'elasticloadbalancing:DeleteRule']
          Effect: Allow
          Resource: '*'
        - Action: ['elasticloadbalancing:AddTags', 'elasticloadbalancing:RemoveTags']
          Condition:
            'Null': {'aws:RequestTag/elbv2.k8s.aws/cluster': 'true', 'aws:ResourceTag/elbv2.k8s.aws/cluster': 'false'}
          Effect: Allow
          Resource: ['arn:aws:elasticloadbalancing:*:*:targetgroup/*/*', 'arn:aws:elasticloadbalancing:*:*:loadbalancer/net/*/*',
            'arn:aws:elasticloadbalancing:*:*:loadbalancer/app/*/*']
        - Action: ['elasticloadbalancing:AddTags', 'elasticloadbalancing:RemoveTags']
          Effect: Allow
          Resource: ['arn:aws:elasticloadbalancing:*:*:listener/net/*/*/*', 'arn:aws:elasticloadbalancing:*:*:listener/app/*/*/*',
            'arn:aws:elasticloadbalancing:*:*:listener-rule/net/*/*/*', 'arn:aws:elasticloadbalancing:*:*:listener-rule/app/*/*/*']
        - Action: ['elasticloadbalancing:DeleteLoadBalancer', 'elasticloadbalancing:DeleteTargetGroup', 'elasticloadbalancing:ModifyCapacityReservation',
            'elasticloadbalancing:ModifyIpPools', 'elasticloadbalancing:ModifyListenerAttributes', 'elasticloadbalancing:ModifyLoadBalancerAttributes',
            'elasticloadbalancing:ModifyTargetGroup', 'elasticloadbalancing:ModifyTargetGroupAttributes', 'elasticloadbalancing:SetIpAddressType',
            'elasticloadbalancing:SetSecurityGroups', 'elasticloadbalancing:SetSubnets']
          Condition:
            'Null': {'aws:ResourceTag/elbv2.k8s.aws/cluster': 'false'}
          Effect: Allow
          Resource: '*'
        - Action: ['elasticloadbalancing:AddTags']
          Condition:
            'Null': {'aws:RequestTag/elbv2.k8s.aws/cluster': 'false'}
            StringEquals:
              elasticloadbalancing:CreateAction: [CreateTargetGroup, CreateLoadBalancer]
          Effect: Allow
          Resource: ['arn:aws:elasticloadbalancing:*:*:targetgroup/*/*', 'arn:aws:elasticloadbalancing:*:*:loadbalancer/net/*/*',
            'arn:aws:elasticloadbalancing:*:*:loadbalancer/app/*/*']
        - Action: ['elasticloadbalancing:DeregisterTargets', 'elasticloadbalancing:RegisterTargets']
          Effect: Allow
          Resource: arn:aws:elasticloadbalancing:*:*:targetgroup/*/*
        - Action: ['elasticloadbalancing:AddListenerCertificates', 'elasticloadbalancing:ModifyListener', 'elasticloadbalancing:ModifyRule',
            'elasticloadbalancing:RemoveListenerCertificates', 'elasticloadbalancing:SetRulePriorities', 'elasticloadbalancing:SetWebAcl']
          Effect: Allow
          Resource: '*'
        Version: '2012-10-17'
      PolicyName: eksctl-large-addon-iamserviceaccount-kube-system-aws-load-balancer-controller-PolicyAWSLoadBalancerController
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
          - :sub":"system:serviceaccount:kube-system:aws-load-balancer-controller"}}}]}
    Type: AWS::IAM::Role
Tags: {alpha.eksctl.io/cluster-name: large, alpha.eksctl.io/eksctl-version: 0.230.0, alpha.eksctl.io/iamserviceaccount-name: kube-system/aws-load-balancer-controller,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: large, team: platform}
