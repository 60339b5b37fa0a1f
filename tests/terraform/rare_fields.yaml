# Fields that no example has, so that the provider's schema judges their mapping too.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: { name: rare, region: us-west-2, version: "1.34", forceUpdateVersion: true }
deletionProtection: true
kubernetesNetworkConfig: { serviceIPv4CIDR: 10.100.0.0/16 }
vpc:
  autoAllocateIPv6: true
remoteNetworkConfig:
  vpcGatewayID: vgw-0123456789abcdef0
  remoteNodeNetworks: [{ cidrs: [10.80.0.0/16] }]
  iam: { provider: IRA, caBundleCert: "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n" }
accessConfig:
  accessEntries:
    - { principalARN: "arn:aws:iam::111122223333:role/1st", kubernetesUsername: first }
identityProviders:
  - name: sso
    type: oidc
    issuerURL: https://sso.example.com
    clientID: cluster
    usernamePrefix: "sso:"
    groupsClaim: groups
    groupsPrefix: "sso:"
    requiredClaims: { org: example }
addons:
  - { name: coredns, resolveConflicts: preserve, namespaceConfig: { namespace: dns } }
capabilities:
  - name: argo
    type: ARGOCD
    configuration:
      argocd:
        awsIdc: { idcInstanceArn: "arn:aws:sso:::instance/ssoins-0123456789abcdef" }
        networkAccess: { vpceIds: [vpce-0123456789abcdef0] }
managedNodeGroups:
  - name: 1-block
    instanceType: p5.48xlarge
    availabilityZones: [us-west-2a]
    efaEnabled: true
    instanceMarketOptions: { marketType: capacity-block }
    capacityReservation:
      capacityReservationTarget: { capacityReservationID: cr-0123456789abcdef0 }
  - name: pinned
    releaseVersion: 1.34.1-20251103
    ebsOptimized: true
    enableDetailedMonitoring: true
    updateConfig: { maxUnavailablePercentage: 25 }
    additionalVolumes: [{ volumeName: /dev/sdf, snapshotID: snap-0123456789abcdef0 }]
  - name: theirs
    launchTemplate: { id: lt-0123456789abcdef0 }
nodeGroups:
  - name: fabric
    instanceType: c5n.18xlarge
    efaEnabled: true
    enclaveEnabled: true
    maxInstanceLifetime: 86400
    asgSuspendProcesses: [AZRebalance]
    asgMetricsCollection: [{ granularity: 1Minute }]
  - name: bursting
    instanceType: t3.large
    cpuCredits: unlimited
    capacityReservation: { capacityReservationPreference: none }
  - name: mixed
    instancesDistribution: { instanceTypes: [m5.large, m5a.large], capacityRebalance: true, onDemandBaseCapacity: 1 }
