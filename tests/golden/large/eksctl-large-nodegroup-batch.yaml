AWSTemplateFormatVersion: '2010-09-09'
Description: 'EKS managed nodes (AMI family: Bottlerocket) [created by kubewright]'
Parameters:
  ClusterCertificateAuthority: {Description: The cluster's certificate authority, Type: String}
  ClusterEndpoint: {Description: The cluster's endpoint, Type: String}
Resources:
  LaunchTemplate:
    Properties:
      LaunchTemplateData:
        BlockDeviceMappings:
        - DeviceName: /dev/xvdb
          Ebs: {Iops: 3000, Throughput: 125, VolumeSize: 80, VolumeType: gp3}
        MetadataOptions: {HttpPutResponseHopLimit: 2, HttpTokens: required}
        SecurityGroupIds:
        - {'Fn::ImportValue': 'eksctl-large-cluster::ClusterSecurityGroupId'}
        TagSpecifications:
        - ResourceType: instance
          Tags:
          - {Key: Name, Value: large-batch-Node}
          - {Key: alpha.eksctl.io/nodegroup-name, Value: batch}
          - {Key: alpha.eksctl.io/nodegroup-type, Value: managed}
          - {Key: team, Value: platform}
        - ResourceType: volume
          Tags:
          - {Key: Name, Value: large-batch-Node}
          - {Key: alpha.eksctl.io/nodegroup-name, Value: batch}
          - {Key: alpha.eksctl.io/nodegroup-type, Value: managed}
          - {Key: team, Value: platform}
        - ResourceType: network-interface
          Tags:
          - {Key: Name, Value: large-batch-Node}
          - {Key: alpha.eksctl.io/nodegroup-name, Value: batch}
          - {Key: alpha.eksctl.io/nodegroup-type, Value: managed}
          - {Key: team, Value: platform}
        UserData:
          Fn::Base64:
            Fn::Join:
            - ''
            - - '[settings.kubernetes]

                api-server = "'
              - {Ref: ClusterEndpoint}
              - '"

                cluster-certificate = "'
              - {Ref: ClusterCertificateAuthority}
              - '"

                cluster-name = "large"

                '
      LaunchTemplateName: eksctl-large-nodegroup-batch
    Type: AWS::EC2::LaunchTemplate
  ManagedNodeGroup:
    Properties:
      AmiType: BOTTLEROCKET_x86_64
      CapacityType: SPOT
      ClusterName: large
      InstanceTypes: [c6i.xlarge, c5.xlarge]
      Labels: {alpha.eksctl.io/cluster-name: large, alpha.eksctl.io/nodegroup-name: batch}
      LaunchTemplate:
        Id: {Ref: LaunchTemplate}
      NodeRole:
        Fn::GetAtt: [NodeInstanceRole, Arn]
      NodegroupName: batch
      ScalingConfig: {DesiredSize: 1, MaxSize: 20, MinSize: 0}
      Subnets:
      - Fn::Select:
        - 0
        - Fn::Split:
          - ','
          - {'Fn::ImportValue': 'eksctl-large-cluster::SubnetsPrivate'}
      - Fn::Select:
        - 1
        - Fn::Split:
          - ','
          - {'Fn::ImportValue': 'eksctl-large-cluster::SubnetsPrivate'}
      - Fn::Select:
        - 2
        - Fn::Split:
          - ','
          - {'Fn::ImportValue': 'eksctl-large-cluster::SubnetsPrivate'}
      Tags: {alpha.eksctl.io/nodegroup-name: batch, alpha.eksctl.io/nodegroup-type: managed, team: platform}
      Taints:
      - {Effect: NO_SCHEDULE, Key: workload, Value: batch}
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
      - {Key: Name, Value: eksctl-large-nodegroup-batch/NodeInstanceRole}
    Type: AWS::IAM::Role
Tags: {alpha.eksctl.io/cluster-name: large, alpha.eksctl.io/eksctl-version: 0.230.0, alpha.eksctl.io/nodegroup-name: batch,
  alpha.eksctl.io/nodegroup-type: managed, eksctl.cluster.k8s.io/v1alpha1/cluster-name: large, team: platform}
