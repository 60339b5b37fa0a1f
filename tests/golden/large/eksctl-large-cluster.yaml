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
  ClusterStackName: {Value: eksctl-large-cluster}
  Endpoint:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::Endpoint'}
    Value:
      Fn::GetAtt: [ControlPlane, Endpoint]
  FeatureNATMode: {Value: HighlyAvailable}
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
      - - {Ref: SubnetPrivateUSWEST2A}
        - {Ref: SubnetPrivateUSWEST2B}
        - {Ref: SubnetPrivateUSWEST2C}
  SubnetsPublic:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::SubnetsPublic'}
    Value:
      Fn::Join:
      - ','
      - - {Ref: SubnetPublicUSWEST2A}
        - {Ref: SubnetPublicUSWEST2B}
        - {Ref: SubnetPublicUSWEST2C}
  VPC:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::VPC'}
    Value: {Ref: VPC}
Resources:
  ClusterSharedNodeSecurityGroup:
    Properties:
      GroupDescription: Communication between all nodes in the cluster
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/ClusterSharedNodeSecurityGroup}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::SecurityGroup
  ControlPlane:
    Properties:
      AccessConfig: {AuthenticationMode: API_AND_CONFIG_MAP, BootstrapClusterCreatorAdminPermissions: true}
      BootstrapSelfManagedAddons: false
      KubernetesNetworkConfig: {IpFamily: ipv4}
      Logging:
        ClusterLogging:
          EnabledTypes:
          - {Type: api}
          - {Type: audit}
          - {Type: authenticator}
      Name: large
      ResourcesVpcConfig:
        EndpointPrivateAccess: true
        EndpointPublicAccess: true
        SecurityGroupIds:
        - {Ref: ControlPlaneSecurityGroup}
        SubnetIds:
        - {Ref: SubnetPublicUSWEST2A}
        - {Ref: SubnetPublicUSWEST2B}
        - {Ref: SubnetPublicUSWEST2C}
        - {Ref: SubnetPrivateUSWEST2A}
        - {Ref: SubnetPrivateUSWEST2B}
        - {Ref: SubnetPrivateUSWEST2C}
      RoleArn:
        Fn::GetAtt: [ServiceRole, Arn]
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/ControlPlane}
      - {Key: team, Value: platform}
      Version: '1.34'
    Type: AWS::EKS::Cluster
  ControlPlaneSecurityGroup:
    Properties:
      GroupDescription: Communication between the control plane and worker nodegroups
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/ControlPlaneSecurityGroup}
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
      - {Key: Name, Value: eksctl-large-cluster/InternetGateway}
    Type: AWS::EC2::InternetGateway
  NATGatewayUSWEST2A:
    Properties:
      AllocationId:
        Fn::GetAtt: [NATIPUSWEST2A, AllocationId]
      SubnetId: {Ref: SubnetPublicUSWEST2A}
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/NATGatewayUSWEST2A}
    Type: AWS::EC2::NatGateway
  NATGatewayUSWEST2B:
    Properties:
      AllocationId:
        Fn::GetAtt: [NATIPUSWEST2B, AllocationId]
      SubnetId: {Ref: SubnetPublicUSWEST2B}
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/NATGatewayUSWEST2B}
    Type: AWS::EC2::NatGateway
  NATGatewayUSWEST2C:
    Properties:
      AllocationId:
        Fn::GetAtt: [NATIPUSWEST2C, AllocationId]
      SubnetId: {Ref: SubnetPublicUSWEST2C}
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/NATGatewayUSWEST2C}
    Type: AWS::EC2::NatGateway
  NATIPUSWEST2A:
    DependsOn: [VPCGatewayAttachment]
    Properties:
      Domain: vpc
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/NATIPUSWEST2A}
    Type: AWS::EC2::EIP
  NATIPUSWEST2B:
    DependsOn: [VPCGatewayAttachment]
    Properties:
      Domain: vpc
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/NATIPUSWEST2B}
    Type: AWS::EC2::EIP
  NATIPUSWEST2C:
    DependsOn: [VPCGatewayAttachment]
    Properties:
      Domain: vpc
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/NATIPUSWEST2C}
    Type: AWS::EC2::EIP
  NATPrivateSubnetRouteUSWEST2A:
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: {Ref: NATGatewayUSWEST2A}
      RouteTableId: {Ref: PrivateRouteTableUSWEST2A}
    Type: AWS::EC2::Route
  NATPrivateSubnetRouteUSWEST2B:
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: {Ref: NATGatewayUSWEST2B}
      RouteTableId: {Ref: PrivateRouteTableUSWEST2B}
    Type: AWS::EC2::Route
  NATPrivateSubnetRouteUSWEST2C:
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: {Ref: NATGatewayUSWEST2C}
      RouteTableId: {Ref: PrivateRouteTableUSWEST2C}
    Type: AWS::EC2::Route
  PrivateRouteTableUSWEST2A:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/PrivateRouteTableUSWEST2A}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PrivateRouteTableUSWEST2B:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/PrivateRouteTableUSWEST2B}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PrivateRouteTableUSWEST2C:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/PrivateRouteTableUSWEST2C}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PublicRouteTable:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/PublicRouteTable}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PublicSubnetRoute:
    DependsOn: [VPCGatewayAttachment]
    Properties:
      DestinationCidrBlock: 0.0.0.0/0
      GatewayId: {Ref: InternetGateway}
      RouteTableId: {Ref: PublicRouteTable}
    Type: AWS::EC2::Route
  RouteTableAssociationPrivateUSWEST2A:
    Properties:
      RouteTableId: {Ref: PrivateRouteTableUSWEST2A}
      SubnetId: {Ref: SubnetPrivateUSWEST2A}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPrivateUSWEST2B:
    Properties:
      RouteTableId: {Ref: PrivateRouteTableUSWEST2B}
      SubnetId: {Ref: SubnetPrivateUSWEST2B}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPrivateUSWEST2C:
    Properties:
      RouteTableId: {Ref: PrivateRouteTableUSWEST2C}
      SubnetId: {Ref: SubnetPrivateUSWEST2C}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPublicUSWEST2A:
    Properties:
      RouteTableId: {Ref: PublicRouteTable}
      SubnetId: {Ref: SubnetPublicUSWEST2A}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPublicUSWEST2B:
    Properties:
      RouteTableId: {Ref: PublicRouteTable}
      SubnetId: {Ref: SubnetPublicUSWEST2B}
    Type: AWS::EC2::SubnetRouteTableAssociation
  RouteTableAssociationPublicUSWEST2C:
    Properties:
      RouteTableId: {Ref: PublicRouteTable}
      SubnetId: {Ref: SubnetPublicUSWEST2C}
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
      - {Key: Name, Value: eksctl-large-cluster/ServiceRole}
    Type: AWS::IAM::Role
  SubnetPrivateUSWEST2A:
    Properties:
      AvailabilityZone: us-west-2a
      CidrBlock: 10.20.96.0/19
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/SubnetPrivateUSWEST2A}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPrivateUSWEST2B:
    Properties:
      AvailabilityZone: us-west-2b
      CidrBlock: 10.20.128.0/19
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/SubnetPrivateUSWEST2B}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPrivateUSWEST2C:
    Properties:
      AvailabilityZone: us-west-2c
      CidrBlock: 10.20.160.0/19
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/SubnetPrivateUSWEST2C}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPublicUSWEST2A:
    Properties:
      AvailabilityZone: us-west-2a
      CidrBlock: 10.20.0.0/19
      MapPublicIpOnLaunch: true
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/SubnetPublicUSWEST2A}
      - {Key: kubernetes.io/role/elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPublicUSWEST2B:
    Properties:
      AvailabilityZone: us-west-2b
      CidrBlock: 10.20.32.0/19
      MapPublicIpOnLaunch: true
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/SubnetPublicUSWEST2B}
      - {Key: kubernetes.io/role/elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPublicUSWEST2C:
    Properties:
      AvailabilityZone: us-west-2c
      CidrBlock: 10.20.64.0/19
      MapPublicIpOnLaunch: true
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/SubnetPublicUSWEST2C}
      - {Key: kubernetes.io/role/elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  VPC:
    Properties:
      CidrBlock: 10.20.0.0/16
      EnableDnsHostnames: true
      EnableDnsSupport: true
      Tags:
      - {Key: Name, Value: eksctl-large-cluster/VPC}
    Type: AWS::EC2::VPC
  VPCGatewayAttachment:
    Properties:
      InternetGatewayId: {Ref: InternetGateway}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCGatewayAttachment
Tags: {alpha.eksctl.io/cluster-name: large, alpha.eksctl.io/cluster-oidc-enabled: 'true', alpha.eksctl.io/eksctl-version: 0.230.0,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: large, team: platform}
