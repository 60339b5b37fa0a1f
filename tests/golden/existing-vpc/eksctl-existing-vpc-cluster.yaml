AWSTemplateFormatVersion: '2010-09-09'
Description: EKS cluster [created by kubewright]
Outputs:
  ARN:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::ARN'}
    Value:
      Fn::GetAtt: [ControlPlane, Arn]
  CertificateAuthorityData:
    Value:
      Fn::GetAtt: [ControlPlane, CertificateAuthorityData]
  ClusterSecurityGroupId:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::ClusterSecurityGroupId'}
    Value:
      Fn::GetAtt: [ControlPlane, ClusterSecurityGroupId]
  ClusterStackName: {Value: eksctl-existing-vpc-cluster}
  Endpoint:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::Endpoint'}
    Value:
      Fn::GetAtt: [ControlPlane, Endpoint]
  FeatureNATMode: {Value: Single}
  SecurityGroup:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::SecurityGroup'}
    Value: {Ref: ControlPlaneSecurityGroup}
  ServiceRoleARN:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::ServiceRoleARN'}
    Value:
      Fn::GetAtt: [ServiceRole, Arn]
  SharedNodeSecurityGroup:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::SharedNodeSecurityGroup'}
    Value: {Ref: ClusterSharedNodeSecurityGroup}
  SubnetsPrivate:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::SubnetsPrivate'}
    Value: subnet-0123456789abcdef1,subnet-0123456789abcdef2
  VPC:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::VPC'}
    Value: vpc-0123456789abcdef0
Resources:
  ClusterSharedNodeSecurityGroup:
    Properties:
      GroupDescription: Communication between all nodes in the cluster
      Tags:
      - {Key: Name, Value: eksctl-existing-vpc-cluster/ClusterSharedNodeSecurityGroup}
      VpcId: vpc-0123456789abcdef0
    Type: AWS::EC2::SecurityGroup
  ControlPlane:
    Properties:
      AccessConfig: {AuthenticationMode: API_AND_CONFIG_MAP, BootstrapClusterCreatorAdminPermissions: true}
      BootstrapSelfManagedAddons: false
      KubernetesNetworkConfig: {IpFamily: ipv4}
      Name: existing-vpc
      ResourcesVpcConfig:
        EndpointPrivateAccess: true
        EndpointPublicAccess: true
        SecurityGroupIds:
        - {Ref: ControlPlaneSecurityGroup}
        SubnetIds: [subnet-0123456789abcdef1, subnet-0123456789abcdef2]
      RoleArn:
        Fn::GetAtt: [ServiceRole, Arn]
      Tags:
      - {Key: Name, Value: eksctl-existing-vpc-cluster/ControlPlane}
      Version: '1.34'
    Type: AWS::EKS::Cluster
  ControlPlaneSecurityGroup:
    Properties:
      GroupDescription: Communication between the control plane and worker nodegroups
      Tags:
      - {Key: Name, Value: eksctl-existing-vpc-cluster/ControlPlaneSecurityGroup}
      VpcId: vpc-0123456789abcdef0
    Type: AWS::EC2::SecurityGroup
  IngressControlPlaneExtraCIDR0:
    Properties:
      CidrIp: 172.20.0.0/16
      Description: From 172.20.0.0/16 to the control plane
      FromPort: 443
      GroupId: {Ref: ControlPlaneSecurityGroup}
      IpProtocol: tcp
      ToPort: 443
    Type: AWS::EC2::SecurityGroupIngress
  IngressDefaultClusterToNodeSG:
    Properties:
      Description: From managed to self-managed nodes
      FromPort: 0
      GroupId: {Ref: ClusterSharedNodeSecurityGroup}
      IpProtocol: '-1'
      SourceSecurityGroupId:
        Fn::GetAtt: [ControlPlane, ClusterSecurityGroupId]
      ToPort: 65535
    Type: AWS::EC2::SecurityGroupIngress
  IngressInterNodeGroupSG:
    Properties:
      Description: Between nodes
      FromPort: 0
      GroupId: {Ref: ClusterSharedNodeSecurityGroup}
      IpProtocol: '-1'
      SourceSecurityGroupId: {Ref: ClusterSharedNodeSecurityGroup}
      ToPort: 65535
    Type: AWS::EC2::SecurityGroupIngress
  IngressNodeToDefaultClusterSG:
    Properties:
      Description: From self-managed nodes to the cluster
      FromPort: 0
      GroupId:
        Fn::GetAtt: [ControlPlane, ClusterSecurityGroupId]
      IpProtocol: '-1'
      SourceSecurityGroupId: {Ref: ClusterSharedNodeSecurityGroup}
      ToPort: 65535
    Type: AWS::EC2::SecurityGroupIngress
  ServiceRole:
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: ['sts:AssumeRole', 'sts:TagSession']
          Effect: Allow
          Principal:
            Service: [eks.amazonaws.com]
        Version: '2012-10-17'
      ManagedPolicyArns: ['arn:aws:iam::aws:policy/AmazonEKSClusterPolicy', 'arn:aws:iam::aws:policy/AmazonEKSVPCResourceController']
      Tags:
      - {Key: Name, Value: eksctl-existing-vpc-cluster/ServiceRole}
    Type: AWS::IAM::Role
Tags: {alpha.eksctl.io/cluster-name: existing-vpc, alpha.eksctl.io/cluster-oidc-enabled: 'false', alpha.eksctl.io/eksctl-version: 0.230.0,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: existing-vpc}
