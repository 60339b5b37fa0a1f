# The least that a kops cluster needs. The VPC, its NAT gateways and a Route 53 zone exist already.
kind: KopsCluster
metadata:
  name: k8s.example.com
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
controlPlane:
  netNumber: 203
workers:
  netNumber: 210
  maxSize: 6
