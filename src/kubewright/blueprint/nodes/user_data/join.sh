#!/bin/bash
. /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh

options=(--apiserver-endpoint "$API_SERVER_URL" --b64-cluster-ca "$B64_CLUSTER_CA")
options+=(--dns-cluster-ip "$CLUSTER_DNS" --kubelet-extra-args "$KUBELET_EXTRA_ARGS")
if [[ $CONTAINER_RUNTIME ]]; then options+=(--container-runtime "$CONTAINER_RUNTIME"); fi
if [[ ${CLUSTER_ID:-} ]]; then options+=(--enable-local-outpost true --cluster-id "$CLUSTER_ID"); fi
/etc/eks/bootstrap.sh "$CLUSTER_NAME" "${options[@]}"

# bootstrap.sh writes the kubelet's file and starts it, so the user's settings can only follow.
if [[ $(<"$KUBELET_EXTRA_CONFIG") != '{}' ]]; then
  jq --slurpfile extra "$KUBELET_EXTRA_CONFIG" '. * $extra[0]' "$KUBELET_CONFIG" >"$TMP_KUBE_CONF"
  cat "$TMP_KUBE_CONF" >"$KUBELET_CONFIG"
  if [[ $0 == *ubuntu* ]]; then snap restart kubelet-eks; else systemctl restart kubelet; fi
fi
