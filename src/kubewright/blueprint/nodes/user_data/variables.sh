#!/bin/bash
# Source this for the variables that a node needs to join its cluster.
set -euo pipefail
. /etc/eksctl/kubelet.env

imds=http://169.254.169.254/latest
TOKEN=$(curl -fsS --retry 5 -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 900' "$imds/api/token")
get_metadata() { curl -fsS --retry 5 -H "X-aws-ec2-metadata-token: $TOKEN" "$imds/meta-data/$1"; }

: "${MAX_PODS:=}" "${CONTAINER_RUNTIME:=}"
INSTANCE_ID=$(get_metadata instance-id)
INSTANCE_LIFECYCLE=$(get_metadata instance-life-cycle)
NODE_LABELS+=",node-lifecycle=$INSTANCE_LIFECYCLE,alpha.eksctl.io/instance-id=$INSTANCE_ID"
KUBELET_ARGS=(
  "--node-labels=$NODE_LABELS"
  ${NODE_TAINTS:+"--register-with-taints=$NODE_TAINTS"}
  ${MAX_PODS:+"--max-pods=$MAX_PODS"}
)
KUBELET_EXTRA_ARGS=${KUBELET_ARGS[*]}
KUBELET_CONFIG=/etc/kubernetes/kubelet/kubelet-config.json
KUBELET_EXTRA_CONFIG=/etc/eksctl/kubelet-extra.json
TMP_KUBE_CONF=/run/kubelet-config.merged.json
