# Pods and services on IPv6, in a dual-stack VPC.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: ipv6
  region: us-west-2
  version: "1.34"

kubernetesNetworkConfig:
  ipFamily: IPv6

iam:
  withOIDC: true

addons:
  - name: vpc-cni
  - name: coredns
  - name: kube-proxy

managedNodeGroups:
  - name: general
    instanceType: m6i.large
    privateNetworking: true
