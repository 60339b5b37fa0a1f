# Who may use the cluster, and what its pods may do. The roles under accessEntries must exist.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: access
  region: us-west-2
  version: "1.34"

accessConfig:
  accessEntries:
    - principalARN: arn:aws:iam::123456789012:role/operators
      accessPolicies:
        - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy
          accessScope: {type: cluster}
    - principalARN: arn:aws:iam::123456789012:role/shop-developers
      kubernetesGroups: [shop]
      accessPolicies:
        - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy
          accessScope: {type: namespace, namespaces: [shop]}

identityProviders:
  - name: company
    type: oidc
    issuerURL: https://login.example.com
    clientID: kubernetes
    usernameClaim: email

addons:
  - name: eks-pod-identity-agent
  - name: aws-ebs-csi-driver
    useDefaultPodIdentityAssociations: true

iam:
  podIdentityAssociations:
    - namespace: shop
      serviceAccountName: checkout
      createServiceAccount: true
      permissionPolicy:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [sqs:SendMessage]
            Resource: arn:aws:sqs:us-west-2:123456789012:orders

managedNodeGroups:
  - name: general
    privateNetworking: true
