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
  ClusterFullyPrivate:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::ClusterFullyPrivate'}
    Value: 'true'
  ClusterSecurityGroupId:
    Export:
      Name: {'Fn::Sub': '${AWS::StackName}::ClusterSecurityGroupId'}
    Value:
      Fn::GetAtt: [ControlPlane, ClusterSecurityGroupId]
  ClusterStackName: {Value: eksctl-private-cluster}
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
      - {Key: Name, Value: eksctl-private-cluster/ClusterSharedNodeSecurityGroup}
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
          - {Type: audit}
      Name: private
      ResourcesVpcConfig:
        EndpointPrivateAccess: true
        EndpointPublicAccess: false
        SecurityGroupIds:
        - {Ref: ControlPlaneSecurityGroup}
        SubnetIds:
        - {Ref: SubnetPrivateZONE1}
        - {Ref: SubnetPrivateZONE2}
        - {Ref: SubnetPrivateZONE3}
      RoleArn:
        Fn::GetAtt: [ServiceRole, Arn]
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/ControlPlane}
      Version: '1.34'
    Type: AWS::EKS::Cluster
  ControlPlaneSecurityGroup:
    Properties:
      GroupDescription: Communication between the control plane and worker nodegroups
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/ControlPlaneSecurityGroup}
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
  PrivateRouteTableZONE1:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/PrivateRouteTableZONE1}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PrivateRouteTableZONE2:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/PrivateRouteTableZONE2}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
  PrivateRouteTableZONE3:
    Properties:
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/PrivateRouteTableZONE3}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::RouteTable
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
      - {Key: Name, Value: eksctl-private-cluster/ServiceRole}
    Type: AWS::IAM::Role
  SubnetPrivateZONE1:
    Properties:
      AvailabilityZone: {Ref: AvailabilityZone1}
      CidrBlock: 192.168.96.0/19
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/SubnetPrivateZONE1}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPrivateZONE2:
    Properties:
      AvailabilityZone: {Ref: AvailabilityZone2}
      CidrBlock: 192.168.128.0/19
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/SubnetPrivateZONE2}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  SubnetPrivateZONE3:
    Properties:
      AvailabilityZone: {Ref: AvailabilityZone3}
      CidrBlock: 192.168.160.0/19
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/SubnetPrivateZONE3}
      - {Key: kubernetes.io/role/internal-elb, Value: '1'}
      VpcId: {Ref: VPC}
    Type: AWS::EC2::Subnet
  VPC:
    Properties:
      CidrBlock: 192.168.0.0/16
      EnableDnsHostnames: true
      EnableDnsSupport: true
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/VPC}
    Type: AWS::EC2::VPC
  VPCEndpointAUTOSCALING:
    Properties:
      PrivateDnsEnabled: true
      SecurityGroupIds:
      - {Ref: ClusterSharedNodeSecurityGroup}
      ServiceName: com.amazonaws.us-west-2.autoscaling
      SubnetIds:
      - {Ref: SubnetPrivateZONE1}
      - {Ref: SubnetPrivateZONE2}
      - {Ref: SubnetPrivateZONE3}
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/VPCEndpointAUTOSCALING}
      VpcEndpointType: Interface
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCEndpoint
  VPCEndpointEC2:
    Properties:
      PrivateDnsEnabled: true
      SecurityGroupIds:
      - {Ref: ClusterSharedNodeSecurityGroup}
      ServiceName: com.amazonaws.us-west-2.ec2
      SubnetIds:
      - {Ref: SubnetPrivateZONE1}
      - {Ref: SubnetPrivateZONE2}
      - {Ref: SubnetPrivateZONE3}
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/VPCEndpointEC2}
      VpcEndpointType: Interface
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCEndpoint
  VPCEndpointECRAPI:
    Properties:
      PrivateDnsEnabled: true
      SecurityGroupIds:
      - {Ref: ClusterSharedNodeSecurityGroup}
      ServiceName: com.amazonaws.us-west-2.ecr.api
      SubnetIds:
      - {Ref: SubnetPrivateZONE1}
      - {Ref: SubnetPrivateZONE2}
      - {Ref: SubnetPrivateZONE3}
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/VPCEndpointECRAPI}
      VpcEndpointType: Interface
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCEndpoint
  VPCEndpointECRDKR:
    Properties:
      PrivateDnsEnabled: true
      SecurityGroupIds:
      - {Ref: ClusterSharedNodeSecurityGroup}
      ServiceName: com.amazonaws.us-west-2.ecr.dkr
      SubnetIds:
      - {Ref: SubnetPrivateZONE1}
      - {Ref: SubnetPrivateZONE2}
      - {Ref: SubnetPrivateZONE3}
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/VPCEndpointECRDKR}
      VpcEndpointType: Interface
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCEndpoint
  VPCEndpointLOGS:
    Properties:
      PrivateDnsEnabled: true
      SecurityGroupIds:
      - {Ref: ClusterSharedNodeSecurityGroup}
      ServiceName: com.amazonaws.us-west-2.logs
      SubnetIds:
      - {Ref: SubnetPrivateZONE1}
      - {Ref: SubnetPrivateZONE2}
      - {Ref: SubnetPrivateZONE3}
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/VPCEndpointLOGS}
      VpcEndpointType: Interface
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCEndpoint
  VPCEndpointS3:
    Properties:
      RouteTableIds:
      - {Ref: PrivateRouteTableZONE1}
      - {Ref: PrivateRouteTableZONE2}
      - {Ref: PrivateRouteTableZONE3}
      ServiceName: com.amazonaws.us-west-2.s3
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/VPCEndpointS3}
      VpcEndpointType: Gateway
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCEndpoint
  VPCEndpointSTS:
    Properties:
      PrivateDnsEnabled: true
      SecurityGroupIds:
      - {Ref: ClusterSharedNodeSecurityGroup}
      ServiceName: com.amazonaws.us-west-2.sts
      SubnetIds:
      - {Ref: SubnetPrivateZONE1}
      - {Ref: SubnetPrivateZONE2}
      - {Ref: SubnetPrivateZONE3}
      Tags:
      - {Key: Name, Value: eksctl-private-cluster/VPCEndpointSTS}
      VpcEndpointType: Interface
      VpcId: {Ref: VPC}
    Type: AWS::EC2::VPCEndpoint
Tags: {alpha.eksctl.io/cluster-name: private, alpha.eksctl.io/cluster-oidc-enabled: 'false', alpha.eksctl.io/eksctl-version: 0.230.0,
  eksctl.cluster.k8s.io/v1alpha1/cluster-name: private}
