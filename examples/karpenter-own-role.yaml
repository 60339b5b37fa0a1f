# Karpenter in your own VPC, with a node role and a security group that you spell out.
# Set the variables to your ids.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: shop
  region: us-west-2
  version: "1.34"

vpc:
  id: ${VPC_ID:-vpc-0123456789abcdef0}
  subnets:
    private:
      us-west-2a:
        id: ${SUBNET_A:-subnet-0123456789abcdef0}
      us-west-2b:
        id: ${SUBNET_B:-subnet-0123456789abcdef1}

managedNodeGroups:
  - name: system
    instanceType: t3.medium
    desiredCapacity: 2
    privateNetworking: true

karpenter:
  version: 1.14.1
  defaultInstanceProfile: shop-node-karpenter
  nodeRole:
    name: shop-node-karpenter
    # The whole list: apply detaches any other policy.
    attachPolicyARNs:
      - arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy
      - arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy
      - arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly
      - arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore
      - arn:aws:iam::aws:policy/AWSXrayWriteOnlyAccess
      - arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy
      - arn:aws:iam::aws:policy/CloudWatchApplicationInsightsFullAccess
    policyName: custom-policy
    attachPolicy:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Action: s3:GetObject
          Resource: arn:aws:s3:::shop-node-setup/*
  nodeSecurityGroup:
    name: shop-node-sg
    ingressFrom:
      - ${COREDNS_GROUP:-sg-0123456789abcdef0}
    endpointSecurityGroups:
      - ${ENDPOINT_GROUP:-sg-0123456789abcdef1}
  nodeClasses:
    - name: default
      spec:
        instanceProfile: shop-node-karpenter
