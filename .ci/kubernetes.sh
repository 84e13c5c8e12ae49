#!/bin/bash
# Applies each overlay to a real API server on loopback, which checks every field and the restricted Pod Security
# Standard. No pod runs. Needs etcd, kube-apiserver, kubectl and openssl.
set -euo pipefail
cd "$(dirname "$0")/../deploy/kubernetes"

work=$(mktemp -d)
started=()
finish() {
    kill -KILL "${started[@]}" 2> /dev/null || true
    wait 2> /dev/null
    rm -rf "$work"
}
trap finish EXIT

port=${API_SERVER_PORT:-16443}
etcd_clients=http://127.0.0.1:$((port + 1))
etcd_peers=http://127.0.0.1:$((port + 2))
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" > "$work/tokens.csv"
openssl genrsa -out "$work/accounts.key" 2048 2> /dev/null

etcd --data-dir "$work/etcd" --listen-client-urls "$etcd_clients" --advertise-client-urls "$etcd_clients" \
    --listen-peer-urls "$etcd_peers" --initial-advertise-peer-urls "$etcd_peers" \
    --initial-cluster "default=$etcd_peers" > "$work/etcd.log" 2>&1 &
started+=($!)
kube-apiserver --etcd-servers "$etcd_clients" --cert-dir "$work/certs" --bind-address 127.0.0.1 --secure-port "$port" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16 \
    --token-auth-file "$work/tokens.csv" --service-account-issuer oriel-test \
    --service-account-key-file "$work/accounts.key" --service-account-signing-key-file "$work/accounts.key" \
    > "$work/api.log" 2>&1 &
started+=($!)

api() {
    kubectl --kubeconfig /dev/null --cache-dir "$work/cache" --server "https://127.0.0.1:$port" \
        --certificate-authority "$work/certs/apiserver.crt" --token "$token" "$@"
}

until api get --raw /readyz > /dev/null 2>&1; do
    if ((SECONDS > 180)); then
        tail -n 20 "$work/etcd.log" "$work/api.log" >&2
        exit 1
    fi
    sleep 1
done

for overlay in cpu nvidia postgres postgres-nvidia; do
    api create namespace "$overlay"
    api label namespace "$overlay" pod-security.kubernetes.io/warn=restricted
    api apply --namespace "$overlay" --kustomize "$overlay" --validate=strict --warnings-as-errors
done
