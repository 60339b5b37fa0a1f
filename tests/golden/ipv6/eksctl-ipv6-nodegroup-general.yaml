AWSTemplateFormatVersion: '2010-09-09'
Description: 'EKS managed nodes (AMI family: AmazonLinux2023) [created by kubewright]'
Resources:
  LaunchTemplate:
    Properties:
      LaunchTemplateData:
        BlockDeviceMappings:
        - DeviceName: /dev/xvda
          Ebs: {Iops: 3000, Throughput: 125, VolumeSize: 80, VolumeType: gp3}
        MetadataOptions: {HttpPutResponseHopLimit: 2, HttpTokens: required}
        SecurityGroupIds:
        - {'Fn::ImportValue': 'eksctl-ipv6-cluster::ClusterSecurityGroupId'}
        TagSpecifications:
        - ResourceType: instance
          Tags:
          - {Key: Name, Value: ipv6-general-Node}
          - {Key: alpha.eksctl.io/nodegroup-name, Value: general}
          - {Key: alpha.eksctl.io/nodegroup-type, Value: managed}
        - ResourceType: volume
          Tags:
          - {Key: Name, Value: ipv6-general-Node}
          - {Key: alpha.eksctl.io/nodegroup-name, Value: general}
          - {Key: alpha.eksctl.io/nodegroup-type, Value: managed}
        - ResourceType: network-interface
          Tags:
          - {Key: Name, Value: ipv6-general-Node}
          - {Key: alpha.eksctl.io/nodegroup-name, Value: general}
          - {Key: alpha.eksctl.io/nodegroup-type, Value: managed}
      LaunchTemplateName: eksctl-ipv6-nodegroup-general
    Type: AWS::EC2::LaunchTemplate
  ManagedNodeGroup:
    Properties:
      AmiType: AL2023_x86_64_STANDARD
      ClusterName: ipv6
      InstanceTypes: [m6i.large]
      Labels: {alpha.eksctl.io/cluster-name: ipv6, alpha.eksctl.io/nodegroup-name: general}
      LaunchTemplate:
        Id: {Ref: LaunchTemplate}
      NodeRole:
        Fn::GetAtt: [NodeInstanceRole, Arn]
      NodegroupName: general
      ScalingConfig: {DesiredSize: 2, MaxSize: 2, MinSize: 2}
      Subnets:
      - Fn::Select:
        - 0
        - Fn::Split:
          - ','
          - {'Fn::ImportValue': 'eksctl-ipv6-cluster::SubnetsPrivate'}
      - Fn::Select:
        - 1
        - Fn::Split:
          - ','
          - {'Fn::ImportValue': 'eksctl-ipv6-cluster::SubnetsPrivate'}
      - Fn::Select:
        - 2
        - Fn::Split:
          - ','
          - {'Fn::ImportValue': 'eksctl-ipv6-cluster::SubnetsPrivate'}
      Tags: {alpha.eksctl.io/nodegroup-name: general, alpha.eksctl.io/nodegroup-type: managed}
    Type: AWS::EKS::Nodegroup
  NodeInstanceRole:
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: ['sts:AssumeRole']
          Effect: Allow
          Principal:
            Service: [ec2.amazonaws.com]
        Version: '2012-10-17'
      ManagedPolicyArns: ['arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly', 'arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy',
        'arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore']
      Path: /
      Tags:
      - {Key: Name, Value: eksctl-ipv6-nodegroup-general/NodeInstanceRole}
    Type: AWS::IAM::Role
Tags: {alpha.eksctl.io/cluster-name: ipv6, alpha.eksctl.io/eksctl-version: 0.230.0, alpha.eksctl.io/nodegroup-name: general,
  alpha.eksctl.io/nodegroup-type: managed, eksctl.cluster.k8s.io/v1alpha1/cluster-name: ipv6}
