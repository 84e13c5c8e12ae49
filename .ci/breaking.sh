#!/bin/bash
# Fails if the protocol breaks clients of the last release, which is the newest tag v* behind HEAD. Needs buf.
set -euo pipefail
cd "$(dirname "$0")/.."

release=$(git tag --list 'v[0-9]*' --merged HEAD --sort=-version:refname | sed -n 1p)
if [[ -z $release ]]; then
    echo "No release is tagged, so there is no protocol to break."
    exit 0
fi

released=$(mktemp -d)
trap 'rm -rf "$released"' EXIT
git archive "$release" proto | tar -x -C "$released"
buf breaking proto --against "$released/proto"
echo "The protocol is compatible with $release."
