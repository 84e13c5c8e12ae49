#!/bin/bash
# Fails if the protocol breaks clients of the last release, which released.binpb describes. Needs buf.
# With --release, a protocol that passes then becomes the released one.
set -euo pipefail
cd "$(dirname "$0")/.."

buf breaking proto --against .ci/released.binpb
if [[ ${1:-} == --release ]]; then
    buf build proto --exclude-source-info -o .ci/released.binpb
fi
