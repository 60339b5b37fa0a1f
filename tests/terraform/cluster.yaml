# Much of what a module can hold, with text that means something to HCL wherever a user can put text.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: demo
  region: us-west-2
  version: "1.34"
  tags: { team: platform }
availabilityZones: [us-west-2a, us-west-2b]
cloudWatch:
  clusterLogging: { enableTypes: [audit], logRetentionInDays: 7 }
iam:
  withOIDC: true
  serviceAccounts:
    - metadata:
        name: reader
        namespace: apps
        annotations: { note: "${var.tags} %{ if true } \"quoted\"\nnext $${line}" }
      attachPolicy:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: ["s3:GetObject"], Resource: "arn:aws:s3:::home/${aws:username}/*" }
managedNodeGroups:
  - name: system
    instanceType: t3.medium
    desiredCapacity: 1
    privateNetworking: true
    propagateASGTags: true
    taints: [{ key: CriticalAddonsOnly, effect: PreferNoSchedule }]
    preBootstrapCommands: ["echo \"${HOME:-/}\" $${1} %{x} \\ $"]
nodeGroups:
  - name: own
    instanceType: m5.large
    desiredCapacity: 1
    iam:
      withAddonPolicies: { autoScaler: true }
    preBootstrapCommands: ["printf '%{a}\\n' \"${HOME:-/}\"\necho done"]
karpenter:
  version: 1.14.1
  nodeSecurityGroup: {}
  nodePools:
    - name: general
      spec:
        template:
          spec:
            requirements: [{ key: kubernetes.io/arch, operator: In, values: [amd64] }]
