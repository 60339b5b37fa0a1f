# A private API, single sign-on, Teleport, Spot workers, and a second group through overrides.
kind: KopsCluster
metadata:
  name: shop.example.com
  environment: production
  region: eu-west-1
  version: 1.35.5
stateBucket: example-kops-state
vpc:
  id: vpc-0a1b2c3d
  cidr: 10.1.0.0/16
  utilityNetNumber: 13
  natGateways:
    eu-west-1a: nat-0a
    eu-west-1b: nat-0b
    eu-west-1c: nat-0c
api:
  loadBalancer: Internal
  access: [10.0.0.0/8]
ssh:
  bastionCidr: 10.1.0.10/32
controlPlane:
  netNumber: 203
  instanceType: m6i.large
workers:
  netNumber: 210
  instanceType: m6i.xlarge
  maxSize: 12
  spotPrice: 0.12
oidc:
  issuerURL: https://login.example.com/dex
teleport:
  server: teleport.example.com:3025
  version: 18.2.0
  sha256:
    # Replace this with the checksum that Teleport publishes beside the archive.
    amd64: "0000000000000000000000000000000000000000000000000000000000000000"
  tokenParameter: /teleport/join-token
kubelet:
  kubeReserved: {cpu: 200m, memory: 512Mi}
overrides:
  cluster:
    kubeProxy: {proxyMode: ipvs}
  workers:
    rootVolumeSize: 200
  groups:
    batch:
      machineType: c6i.2xlarge
      minSize: 0
      taints: ["batch=true:NoSchedule"]
