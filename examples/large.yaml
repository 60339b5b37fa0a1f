# A production cluster: on-demand and spot nodes, logs, add-ons, and roles for three controllers.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: large
  region: us-west-2
  version: "1.34"
  tags:
    team: platform

availabilityZones: [us-west-2a, us-west-2b, us-west-2c]

vpc:
  cidr: 10.20.0.0/16
  nat:
    gateway: HighlyAvailable
  clusterEndpoints:
    privateAccess: true

cloudWatch:
  clusterLogging:
    enableTypes: [api, audit, authenticator]
    logRetentionInDays: 30

managedNodeGroups:
  - name: system
    instanceType: m6i.large
    privateNetworking: true
    minSize: 2
    desiredCapacity: 2
    maxSize: 4
    volumeEncrypted: true
    labels:
      role: system

  - name: batch
    amiFamily: Bottlerocket
    instanceTypes: [c6i.xlarge, c5.xlarge]
    spot: true
    privateNetworking: true
    minSize: 0
    desiredCapacity: 1
    maxSize: 20
    taints:
      - {key: workload, value: batch, effect: NoSchedule}

addons:
  - name: vpc-cni
    configurationValues: |
      env:
        ENABLE_PREFIX_DELEGATION: "true"
  - name: coredns
  - name: kube-proxy
  - name: aws-ebs-csi-driver

iam:
  withOIDC: true
  serviceAccounts:
    - metadata: {name: aws-load-balancer-controller, namespace: kube-system}
      wellKnownPolicies: {awsLoadBalancerController: true}
    - metadata: {name: external-dns, namespace: dns}
      wellKnownPolicies: {externalDNS: true}
    - metadata: {name: reports, namespace: analytics}
      attachPolicy:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject]
            Resource: arn:aws:s3:::example-reports/*
