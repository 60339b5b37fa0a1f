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
  ClusterStackName: {Value: eksctl-ipv6-cluster}
  Endpoint:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::Endpoint'}
    Value:
      Fn::GetAtt: [ControlPlane, Endpoint]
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
      - - {Ref: PrivateSubnetZONE1}
        - {Ref: PrivateSubnetZONE2}
        - {Ref: PrivateSubnetZONE3}
  SubnetsPublic:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::SubnetsPublic'}
    Value:
      Fn::Join:
      - ','
      - - {Ref: PublicSubnetZONE1}
        - {Ref: PublicSubnetZONE2}
        - {Ref: PublicSubnetZONE3}
  VPC:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::VPC'}
    Value: {Ref: VPC}
Parameters:
  AvailabilityZone1: {Description: Zone 1 of the VPC, Type: 'AWS::EC2::AvailabilityZone::Name'}
  AvailabilityZone2: {Description: Zone 2 of the VPC, Type: 'AWS::EC2::AvailabilityZone::Name'}
  AvailabilityZone3: {Description: Zone 3 of the VPC, Type: 'AWS::EC2::AvailabilityZone::Name'}
Resources:
  ClusterSharedNodeSecurityGroup:
    Properties:
      GroupDescription: Communication between all nodes in the cluster
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/ClusterSharedNodeSecurityGroup}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::SecurityGroup
  ControlPlane:
    Properties:
      AccessConfig: {AuthenticationMode: API_AND_CONFIG_MAP, BootstrapClusterCreatorAdminPermissions: true}
      BootstrapSelfManagedAddons: false
      KubernetesNetworkConfig: {IpFamily: ipv6}
      Name: ipv6
      ResourcesVpcConfig:
        EndpointPrivateAccess: false
        EndpointPublicAccess: true
        SecurityGroupIds:
        - {Ref: ControlPlaneSecurityGroup}
        SubnetIds:
        - {Ref: PublicSubnetZONE1}
        - {Ref: PublicSubnetZONE2}
        - {Ref: PublicSubnetZONE3}
        - {Ref: PrivateSubnetZONE1}
        - {Ref: PrivateSubnetZONE2}
        - {Ref: PrivateSubnetZONE3}
      RoleArn:
        Fn::GetAtt: [ServiceRole, Arn]
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/ControlPlane}
      Version: '1.34'
    Type: AWS::EKS::Cluster
  ControlPlaneSecurityGroup:
    Properties:
      GroupDescription: Communication between the control plane and worker nodegroups
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/ControlPlaneSecurityGroup}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::SecurityGroup
  EIP:
    DependsOn: [VPCGatewayAttachment]
    Properties:
      Domain: vpc
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/EIP}
    Type: AWS::EC2::EIP
  EgressOnlyInternetGateway:
    Properties:
      VpcId: {Ref: VPC}
    Type: AWS::EC2::EgressOnlyInternetGateway
  IPv6CidrBlock:
    Properties:
      AmazonProvidedIpv6CidrBlock: true
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCCidrBlock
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
      - {Key: Name, Value: eksctl-ipv6-cluster/InternetGateway}
    Type: AWS::EC2::InternetGateway
  NATGateway:
    Properties:
      AllocationId:
        Fn::GetAtt: [EIP, AllocationId]
      SubnetId: {Ref: PublicSubnetZONE1}
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/NATGateway}
    Type: AWS::EC2::NatGateway
  PrivateRouteTableZONE1:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/PrivateRouteTableZONE1}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PrivateRouteTableZONE2:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/PrivateRouteTableZONE2}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PrivateRouteTableZONE3:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/PrivateRouteTableZONE3}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PrivateSubnetDefaultIpv6RouteZONE1:
    DependsOn: [IPv6CidrBlock]
    Properties:
      DestinationIpv6CidrBlock: ::/0
      EgressOnlyInternetGatewayId: {Ref: EgressOnlyInternetGateway}
      RouteTableId: {Ref: PrivateRouteTableZONE1}
    Type: AWS::EC2::Route
  PrivateSubnetDefaultIpv6RouteZONE2:
    DependsOn: [IPv6CidrBlock]
    Properties:
      DestinationIpv6CidrBlock: ::/0
      EgressOnlyInternetGatewayId: {Ref: EgressOnlyInternetGateway}
      RouteTableId: {Ref: PrivateRouteTableZONE2}
    Type: AWS::EC2::Route
  PrivateSubnetDefaultIpv6RouteZONE3:
    DependsOn: [IPv6CidrBlock]
    Properties:
      DestinationIpv6CidrBlock: ::/0
      EgressOnlyInternetGatewayId: {Ref: EgressOnlyInternetGateway}
      RouteTableId: {Ref: PrivateRouteTableZONE3}
    Type: AWS::EC2::Route
  PrivateSubnetDefaultRouteZONE1:
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: {Ref: NATGateway}
      RouteTableId: {Ref: PrivateRouteTableZONE1}
    Type: AWS::EC2::Route
  PrivateSubnetDefaultRouteZONE2:
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: {Ref: NATGateway}
      RouteTableId: {Ref: PrivateRouteTableZONE2}
    Type: AWS::EC2::Route
  PrivateSubnetDefaultRouteZONE3:
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: {Ref: NATGateway}
      RouteTableId: {Ref: PrivateRouteTableZONE3}
    Type: AWS::EC2::Route
  PrivateSubnetZONE1:
    DependsOn: [IPv6CidrBlock]
    Properties:
      AssignIpv6AddressOnCreation: true
      AvailabilityZone: {Ref: AvailabilityZone1}
      CidrBlock: 192.168.96.0/19
      Ipv6CidrBlock:
        Fn::Select:
        - 3
        - Fn::Cidr:
          - Fn::Select:
            - 0
            - Fn::GetAtt: [VPC, Ipv6CidrBlocks]
          - 8
          - 64
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/PrivateSubnetZONE1}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  PrivateSubnetZONE2:
    DependsOn: [IPv6CidrBlock]
    Properties:
      AssignIpv6AddressOnCreation: true
      AvailabilityZone: {Ref: AvailabilityZone2}
      CidrBlock: 192.168.128.0/19
      Ipv6CidrBlock:
        Fn::Select:
        - 4
        - Fn::Cidr:
          - Fn::Select:
            - 0
            - Fn::GetAtt: [VPC, Ipv6CidrBlocks]
          - 8
          - 64
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/PrivateSubnetZONE2}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  PrivateSubnetZONE3:
    DependsOn: [IPv6CidrBlock]
    Properties:
      AssignIpv6AddressOnCreation: true
      AvailabilityZone: {Ref: AvailabilityZone3}
      CidrBlock: 192.168.160.0/19
      Ipv6CidrBlock:
        Fn::Select:
        - 5
        - Fn::Cidr:
          - Fn::Select:
            - 0
            - Fn::GetAtt: [VPC, Ipv6CidrBlocks]
          - 8
          - 64
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/PrivateSubnetZONE3}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  PublicRouteTable:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/PublicRouteTable}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PublicSubnetDefaultRoute:
    DependsOn: [VPCGatewayAttachment]
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      GatewayId: {Ref: InternetGateway}
      RouteTableId: {Ref: PublicRouteTable}
    Type: AWS::EC2::Route
  PublicSubnetIPv6DefaultRoute:
    DependsOn: [VPCGatewayAttachment, IPv6CidrBlock]
    Properties:
      DestinationIpv6CidrBlock: ::/0
      GatewayId: {Ref: InternetGateway}
      RouteTableId: {Ref: PublicRouteTable}
    Type: AWS::EC2::Route
  PublicSubnetZONE1:
    DependsOn: [IPv6CidrBlock]
    Properties:
      AssignIpv6AddressOnCreation: true
      AvailabilityZone: {Ref: AvailabilityZone1}
      CidrBlock: 192.168.0.0/19
      Ipv6CidrBlock:
        Fn::Select:
        - 0
        - Fn::Cidr:
          - Fn::Select:
            - 0
            - Fn::GetAtt: [VPC, Ipv6CidrBlocks]
          - 8
          - 64
      MapPublicIpOnLaunch: true
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/PublicSubnetZONE1}
      - {Key: kubernetes.io/role/elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  PublicSubnetZONE2:
    DependsOn: [IPv6CidrBlock]
    Properties:
      AssignIpv6AddressOnCreation: true
      AvailabilityZone: {Ref: AvailabilityZone2}
      CidrBlock: 192.168.32.0/19
      Ipv6CidrBlock:
        Fn::Select:
        - 1
        - Fn::Cidr:
          - Fn::Select:
            - 0
            - Fn::GetAtt: [VPC, Ipv6CidrBlocks]
          - 8
          - 64
      MapPublicIpOnLaunch: true
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/PublicSubnetZONE2}
      - {Key: kubernetes.io/role/elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  PublicSubnetZONE3:
    DependsOn: [IPv6CidrBlock]
    Properties:
      AssignIpv6AddressOnCreation: true
      AvailabilityZone: {Ref: AvailabilityZone3}
      CidrBlock: 192.168.64.0/19
      Ipv6CidrBlock:
        Fn::Select:
        - 2
        - Fn::Cidr:
          - Fn::Select:
            - 0
            - Fn::GetAtt: [VPC, Ipv6CidrBlocks]
          - 8
          - 64
      MapPublicIpOnLaunch: true
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/PublicSubnetZONE3}
      - {Key: kubernetes.io/role/elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  RouteTableAssociationPrivateZONE1:
    Properties:
      RouteTableId: {Ref: PrivateRouteTableZONE1}
      SubnetId: {Ref: PrivateSubnetZONE1}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPrivateZONE2:
    Properties:
      RouteTableId: {Ref: PrivateRouteTableZONE2}
      SubnetId: {Ref: PrivateSubnetZONE2}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPrivateZONE3:
    Properties:
      RouteTableId: {Ref: PrivateRouteTableZONE3}
      SubnetId: {Ref: PrivateSubnetZONE3}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPublicZONE1:
    Properties:
      RouteTableId: {Ref: PublicRouteTable}
      SubnetId: {Ref: PublicSubnetZONE1}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPublicZONE2:
    Properties:
      RouteTableId: {Ref: PublicRouteTable}
      SubnetId: {Ref: PublicSubnetZONE2}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPublicZONE3:
    Properties:
      RouteTableId: {Ref: PublicRouteTable}
      SubnetId: {Ref: PublicSubnetZONE3}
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
      ManagedPolicyArns: ['arn:aws:iam::aws:policy/AmazonEKSClusterPolicy', 'arn:aws:iam::aws:policy/AmazonEKSVPCResourceController']
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/ServiceRole}
    Type: AWS::IAM::Role
  VPC:
    Properties:
      CidrBlock: 192.168.0.0/16
      EnableDnsHostnames: true
      EnableDnsSupport: true
      Tags:
      - {Key: Name, Value: eksctl-ipv6-cluster/VPC}
    Type: AWS::EC2::VPC
  VPCGatewayAttachment:
    Properties:
      InternetGatewayId: {Ref: InternetGateway}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCGatewayAttachment
Tags: {alpha.eksctl.io/cluster-name: ipv6, alpha.eksctl.io/cluster-oidc-enabled: 'true', alpha.eksctl.io/eksctl-version: 0.230.0,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: ipv6}
