# Settings in which test_every_field.py changes one property at a time.
# Each tries the properties that start with its `tries`, on a cluster that has only what it states.
- tries: [apiVersion, kind, metadata, upgradePolicy, availabilityZones, localZones, vpc, kube, cloudWatch, secretsEncryption, controlPlaneScalingConfig,
          zonalShiftConfig, accessConfig, addonsConfig, autoModeConfig, privateCluster, iam.service, iam.fargate, iam.withOIDC, iam.vpc]
- tries: [cloudWatch, iam.serviceRole, vpc.manage]
  cloudWatch: {clusterLogging: {enableTypes: [api]}}
  iam: {serviceRoleARN: "arn:aws:iam::123456789012:role/old"}
  vpc: {sharedNodeSecurityGroup: sg-old}
- tries: [vpc, availabilityZones]
  vpc: &existing
    id: vpc-1
    subnets:
      private: {a: {id: subnet-private-a}, b: {id: subnet-private-b}}
      public: {a: {id: subnet-public-a}, b: {id: subnet-public-b}}
- tries: [vpc.subnets]
  vpc:
    cidr: 10.0.0.0/16
    subnets:
      private: {a: {az: us-west-2a, cidr: 10.0.0.0/20}, b: {az: us-west-2b, cidr: 10.0.16.0/20}}
      public: {a: {az: us-west-2a, cidr: 10.0.32.0/20}, b: {az: us-west-2b, cidr: 10.0.48.0/20}}
- tries: [vpc]
  kubernetesNetworkConfig: {ipFamily: IPv6}
  iam: {withOIDC: true}
  vpc: {ipv6Cidr: "2001:db8:1::/56", ipv6Pool: ipv6pool-ec2-old, clusterEndpoints: {privateAccess: true}}
- tries: [privateCluster, vpc.nat, vpc.publicAccessCIDRs]
  privateCluster: {enabled: true}
  vpc: *existing
- tries: [autoModeConfig]
  autoModeConfig: {enabled: true}
- tries: [outpost]
  outpost: {controlPlaneOutpostARN: &outpost "arn:aws:outposts:us-west-2:123456789012:outpost/op-0123456789abcdef0"}
- tries: [outpost]
  outpost: {controlPlaneOutpostARN: *outpost, etcdInstanceType: m5.large}
- tries: [remoteNetworkConfig]
  remoteNetworkConfig: {remoteNodeNetworks: [{cidrs: [10.80.0.0/16]}], remotePodNetworks: [{cidrs: [10.81.0.0/16]}]}
- tries: [remoteNetworkConfig.iam]
  remoteNetworkConfig: {remoteNodeNetworks: [{cidrs: [10.80.0.0/16]}], iam: {provider: IRA, caBundleCert: old}}
- tries: [remoteNetworkConfig.iam]
  remoteNetworkConfig: {remoteNodeNetworks: [{cidrs: [10.80.0.0/16]}], iam: {roleARN: &role "arn:aws:iam::123456789012:role/old"}}
- tries: [gitops]
  gitops: {flux: {gitProvider: github, flags: {owner: old}}}
- tries: [karpenter]
  iam: {withOIDC: true}
  karpenter: {version: 1.12.2}
  managedNodeGroups: [{name: system}]
- tries: [accessConfig, capabilities]
  accessConfig:
    accessEntries:
      - principalARN: *role
        accessPolicies: &policies
          - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy
            accessScope: {type: namespace, namespaces: [old]}
  capabilities:
    - name: old
      type: ARGOCD
      accessPolicies: *policies
      configuration:
        argocd:
          awsIdc: {idcInstanceArn: "arn:aws:sso:::instance/old"}
          rbacRoleMappings: [{role: VIEWER, identities: [{id: old, type: SSO_USER}]}]
- tries: [accessConfig.accessEntries, capabilities]
  accessConfig: {accessEntries: [{principalARN: *role}]}
  capabilities: [{name: old, type: KRO, roleArn: *role}]
- tries: [iamIdentityMappings, identityProviders, fargateProfiles, iam.fargate, kubeScheduler]
  iamIdentityMappings: [{arn: *role, username: old}]
  identityProviders: [{type: oidc, name: old, issuerURL: "https://old.example.com", clientID: old}]
  fargateProfiles: [{name: old, selectors: [{namespace: old}]}]
  kubeSchedulerConfig: {nodeResourcesFit: {scoringStrategy: {resources: [{name: cpu, weight: 1}]}}}
- tries: [iamIdentityMappings, iam.fargate]
  iamIdentityMappings: [{account: "111111111111"}]
  iam: {fargatePodExecutionRoleARN: *role}
  fargateProfiles: [{name: old, selectors: [{namespace: old}]}]
- tries: [iamIdentityMappings]
  iamIdentityMappings: [{serviceName: emr-containers, namespace: old}]
- tries: [iam.serviceAccounts, iam.podIdentityAssociations]
  addons: [&agent {name: eks-pod-identity-agent}]
  iam:
    withOIDC: true
    serviceAccounts: [{metadata: {name: old}, attachPolicyARNs: &arns ["arn:aws:iam::aws:policy/Old"]}]
    podIdentityAssociations:
      - &association
        namespace: old
        serviceAccountName: old
        disableSessionTags: true
        permissionPolicy: {Statement: [{Effect: Allow, Action: "s3:GetObject", Resource: "*"}]}
- tries: [iam.serviceAccounts, iam.podIdentityAssociations]
  addons: [*agent]
  iam:
    withOIDC: true
    serviceAccounts: [{metadata: {name: old}, attachRoleARN: *role}]
    podIdentityAssociations: [&with-role {namespace: old, serviceAccountName: old, roleARN: *role}]
- tries: [iam.serviceAccounts]
  iam: {withOIDC: true, serviceAccounts: [{metadata: {name: old}, attachPolicyARNs: *arns, roleOnly: true}]}
- tries: [addons]
  iam: {withOIDC: true}
  addons: [{name: vpc-cni}, *agent]
- tries: [addons]
  addons: [{name: aws-ebs-csi-driver}, *agent]
- tries: [addons]
  addons: [{name: aws-ebs-csi-driver, podIdentityAssociations: [{<<: *association, disableSessionTags: false}]}, *agent]
- tries: [addons]
  addons: [{name: aws-ebs-csi-driver, podIdentityAssociations: [*with-role]}, *agent]
- tries: [managedNodeGroups, nodeGroups]
  managedNodeGroups:
    - name: managed
      instanceType: t3.medium
      taints: [{key: old, effect: NoSchedule}]
      additionalVolumes: [{volumeName: /dev/sdf, volumeSize: 100}]
      nodeRepairConfig: {nodeRepairConfigOverrides: [{repairAction: NoAction}]}
  nodeGroups:
    - name: own
      instanceType: t3.medium
      taints: [{key: old, effect: NoSchedule}]
      additionalVolumes: [{volumeName: /dev/sdf, volumeSize: 100}]
      asgMetricsCollection: [{granularity: 1Minute}]
- tries: [managedNodeGroups.ssh, nodeGroups.ssh, managedNodeGroups.volume, nodeGroups.volume, managedNodeGroups.additionalVolumes,
          nodeGroups.additionalVolumes, managedNodeGroups.bottlerocket, nodeGroups.bottlerocket, managedNodeGroups.ef, nodeGroups.ef,
          managedNodeGroups.instanceMarket, nodeGroups.instanceMarket, nodeGroups.localZones, nodeGroups.c, managedNodeGroups.max, nodeGroups.max]
  availabilityZones: [us-west-2a, us-west-2b]
  localZones: [us-west-2-lax-1a, us-west-2-lax-1b]
  managedNodeGroups:
    - &special
      name: managed
      amiFamily: Bottlerocket
      instanceType: c5n.9xlarge
      ssh: {publicKeyName: old}
      volumeEncrypted: true
      additionalVolumes: [{volumeName: /dev/sdf, volumeEncrypted: true}]
      capacityReservation: {capacityReservationTarget: {capacityReservationID: cr-old}}
  nodeGroups: [{<<: *special, name: own}]
- tries: [managedNodeGroups.instance, nodeGroups.instance]
  managedNodeGroups: [{name: managed, instanceSelector: {vCPUs: 2}}]
  nodeGroups: [{name: own, instanceSelector: {vCPUs: 2}}]
- tries: [managedNodeGroups.instanceSelector, nodeGroups.instanceSelector]
  managedNodeGroups: [{name: managed, instanceSelector: {vCPUs: 4}}]
  nodeGroups: [{name: own, instanceSelector: {vCPUs: 4}}]
- tries: [managedNodeGroups.ami, nodeGroups.ami, managedNodeGroups.override, nodeGroups.instancesDistribution]
  managedNodeGroups: [{name: managed, amiFamily: AmazonLinux2023}]
  nodeGroups: [{name: own, amiFamily: AmazonLinux2023, instancesDistribution: {instanceTypes: [m5.large]}}]
- tries: [managedNodeGroups]
  managedNodeGroups:
    - {name: managed, instanceTypes: [m5.large], launchTemplate: {id: lt-old}, additionalVolumes: [{volumeName: /dev/sdf}]}
- tries: [nodeGroups.outpostARN, nodeGroups.subnets, managedNodeGroups.subnets, fargateProfiles.subnets]
  vpc: *existing
  managedNodeGroups: [{name: managed}]
  nodeGroups: [{name: own}]
  fargateProfiles: [{name: old, selectors: [{namespace: old}]}]
