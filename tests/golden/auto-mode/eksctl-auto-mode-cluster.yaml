AWSTemplateFormatVersion: '2010-09-09'
Description: EKS cluster [created by kubewright]
Outputs:
  ARN:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::ARN'}
    Value:
      Fn::GetAtt: [ControlPlane, Arn]
  AutoModeNodeRoleARN:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}-NodeRoleArn'}
    Value:
      Fn::GetAtt: [AutoModeNodeRole, Arn]
  CertificateAuthorityData:
    Value:
      Fn::GetAtt: [ControlPlane, CertificateAuthorityData]
  ClusterSecurityGroupId:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::ClusterSecurityGroupId'}
    Value:
      Fn::GetAtt: [ControlPlane, ClusterSecurityGroupId]
  ClusterStackName: {Value: eksctl-auto-mode-cluster}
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
    Value:
      Fn::Join:
      - ','
      - - {Ref: SubnetPrivateZONE1}
        - {Ref: SubnetPrivateZONE2}
        - {Ref: SubnetPrivateZONE3}
  SubnetsPublic:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::SubnetsPublic'}
    Value:
      Fn::Join:
      - ','
      - - {Ref: SubnetPublicZONE1}
        - {Ref: SubnetPublicZONE2}
        - {Ref: SubnetPublicZONE3}
  VPC:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::VPC'}
    Value: {Ref: VPC}
Parameters:
  AvailabilityZone1: {Description: Zone 1 of the VPC, Type: 'AWS::EC2::AvailabilityZone::Name'}
  AvailabilityZone2: {Description: Zone 2 of the VPC, Type: 'AWS::EC2::AvailabilityZone::Name'}
  AvailabilityZone3: {Description: Zone 3 of the VPC, Type: 'AWS::EC2::AvailabilityZone::Name'}
Resources:
  AutoModeNodeRole:
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: ['sts:AssumeRole']
          Effect: Allow
          Principal:
            Service: [ec2.amazonaws.com]
        Version: '2012-10-17'
      ManagedPolicyArns: ['arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly', 'arn:aws:iam::aws:policy/AmazonEKSWorkerNodeMinimalPolicy',
        'arn:aws:iam::aws:policy/AmazonElasticContainerRegistryPublicReadOnly']
    Type: AWS::IAM::Role
  ClusterSharedNodeSecurityGroup:
    Properties:
      GroupDescription: Communication between all nodes in the cluster
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/ClusterSharedNodeSecurityGroup}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::SecurityGroup
  ControlPlane:
    Properties:
      AccessConfig: {AuthenticationMode: API, BootstrapClusterCreatorAdminPermissions: true}
      BootstrapSelfManagedAddons: false
      ComputeConfig:
        Enabled: true
        NodePools: [general-purpose, system]
        NodeRoleArn:
          Fn::GetAtt: [AutoModeNodeRole, Arn]
      KubernetesNetworkConfig:
        ElasticLoadBalancing: {Enabled: true}
        IpFamily: ipv4
      Name: auto-mode
      ResourcesVpcConfig:
        EndpointPrivateAccess: false
        EndpointPublicAccess: true
        SecurityGroupIds:
        - {Ref: ControlPlaneSecurityGroup}
        SubnetIds:
        - {Ref: SubnetPrivateZONE1}
        - {Ref: SubnetPrivateZONE2}
        - {Ref: SubnetPrivateZONE3}
      RoleArn:
        Fn::GetAtt: [ServiceRole, Arn]
      StorageConfig:
        BlockStorage: {Enabled: true}
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/ControlPlane}
      Version: '1.34'
    Type: AWS::EKS::Cluster
  ControlPlaneSecurityGroup:
    Properties:
      GroupDescription: Communication between the control plane and worker nodegroups
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/ControlPlaneSecurityGroup}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::SecurityGroup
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
  InternetGateway:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/InternetGateway}
    Type: AWS::EC2::InternetGateway
  NATGateway:
    Properties:
      AllocationId:
        Fn::GetAtt: [NATIP, AllocationId]
      SubnetId: {Ref: SubnetPublicZONE1}
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/NATGateway}
    Type: AWS::EC2::NatGateway
  NATIP:
    DependsOn: [VPCGatewayAttachment]
    Properties:
      Domain: vpc
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/NATIP}
    Type: AWS::EC2::EIP
  NATPrivateSubnetRouteZONE1:
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: {Ref: NATGateway}
      RouteTableId: {Ref: PrivateRouteTableZONE1}
    Type: AWS::EC2::Route
  NATPrivateSubnetRouteZONE2:
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: {Ref: NATGateway}
      RouteTableId: {Ref: PrivateRouteTableZONE2}
    Type: AWS::EC2::Route
  NATPrivateSubnetRouteZONE3:
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: {Ref: NATGateway}
      RouteTableId: {Ref: PrivateRouteTableZONE3}
    Type: AWS::EC2::Route
  PrivateRouteTableZONE1:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/PrivateRouteTableZONE1}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PrivateRouteTableZONE2:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/PrivateRouteTableZONE2}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PrivateRouteTableZONE3:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/PrivateRouteTableZONE3}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PublicRouteTable:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/PublicRouteTable}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PublicSubnetRoute:
    DependsOn: [VPCGatewayAttachment]
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      GatewayId: {Ref: InternetGateway}
      RouteTableId: {Ref: PublicRouteTable}
    Type: AWS::EC2::Route
  RouteTableAssociationPrivateZONE1:
    Properties:
      RouteTableId: {Ref: PrivateRouteTableZONE1}
      SubnetId: {Ref: SubnetPrivateZONE1}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPrivateZONE2:
    Properties:
      RouteTableId: {Ref: PrivateRouteTableZONE2}
      SubnetId: {Ref: SubnetPrivateZONE2}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPrivateZONE3:
    Properties:
      RouteTableId: {Ref: PrivateRouteTableZONE3}
      SubnetId: {Ref: SubnetPrivateZONE3}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPublicZONE1:
    Properties:
      RouteTableId: {Ref: PublicRouteTable}
      SubnetId: {Ref: SubnetPublicZONE1}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPublicZONE2:
    Properties:
      RouteTableId: {Ref: PublicRouteTable}
      SubnetId: {Ref: SubnetPublicZONE2}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPublicZONE3:
    Properties:
      RouteTableId: {Ref: PublicRouteTable}
      SubnetId: {Ref: SubnetPublicZONE3}
    Type: AWS::EC2::SubnetRouteTableAssociation
  ServiceRole:
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: ['sts:AssumeRole', 'sts:TagSession']
          Effect: Allow
          Principal:
            Service: [eks.amazonaws.com]
        Version: '2012-10-17'
      ManagedPolicyArns: ['arn:aws:iam::aws:policy/AmazonEKSBlockStoragePolicy', 'arn:aws:iam::aws:policy/AmazonEKSClusterPolicy',
        'arn:aws:iam::aws:policy/AmazonEKSComputePolicy', 'arn:aws:iam::aws:policy/AmazonEKSLoadBalancingPolicy', 'arn:aws:iam::aws:policy/AmazonEKSNetworkingPolicy',
        'arn:aws:iam::aws:policy/AmazonEKSVPCResourceController']
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/ServiceRole}
    Type: AWS::IAM::Role
  SubnetPrivateZONE1:
    Properties:
      AvailabilityZone: {Ref: AvailabilityZone1}
      CidrBlock: 192.168.96.0/19
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/SubnetPrivateZONE1}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPrivateZONE2:
    Properties:
      AvailabilityZone: {Ref: AvailabilityZone2}
      CidrBlock: 192.168.128.0/19
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/SubnetPrivateZONE2}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPrivateZONE3:
    Properties:
      AvailabilityZone: {Ref: AvailabilityZone3}
      CidrBlock: 192.168.160.0/19
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/SubnetPrivateZONE3}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPublicZONE1:
    Properties:
      AvailabilityZone: {Ref: AvailabilityZone1}
      CidrBlock: 192.168.0.0/19
      MapPublicIpOnLaunch: true
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/SubnetPublicZONE1}
      - {Key: kubernetes.io/role/elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPublicZONE2:
    Properties:
      AvailabilityZone: {Ref: AvailabilityZone2}
      CidrBlock: 192.168.32.0/19
      MapPublicIpOnLaunch: true
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/SubnetPublicZONE2}
      - {Key: kubernetes.io/role/elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPublicZONE3:
    Properties:
      AvailabilityZone: {Ref: AvailabilityZone3}
      CidrBlock: 192.168.64.0/19
      MapPublicIpOnLaunch: true
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/SubnetPublicZONE3}
      - {Key: kubernetes.io/role/elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  VPC:
    Properties:
      CidrBlock: 192.168.0.0/16
      EnableDnsHostnames: true
      EnableDnsSupport: true
      Tags:
      - {Key: Name, Value: eksctl-auto-mode-cluster/VPC}
    Type: AWS::EC2::VPC
  VPCGatewayAttachment:
    Properties:
      InternetGatewayId: {Ref: InternetGateway}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCGatewayAttachment
Tags: {alpha.eksctl.io/cluster-name: auto-mode, alpha.eksctl.io/cluster-oidc-enabled: 'false', alpha.eksctl.io/eksctl-version: 0.230.0,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: auto-mode}
