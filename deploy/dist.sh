#!/bin/bash
# Builds the release tarball in OUT_DIR (default target/dist) and prints its path.
# Usage: deploy/dist.sh [OUT_DIR]
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
out=${1:-$target/dist}
mkdir -p "$out"
out=$(cd "$out" && pwd)
cd "$root"

cargo build --release --locked --bin oriel-server --bin oriel >&2
version=$("$target/release/oriel-server" --version)
name=oriel-${version##* }-$(rustc --print host-tuple)

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage/$name"/{bin,completions}
cp "$target/release/oriel" "$target/release/oriel-server" "$stage/$name/bin"
cp -R README.md CHANGELOG.md LICENSE* client/viewer/page/vendor/*.LICENSE deploy docs "$stage/$name"
mkdir "$stage/$name/proto"
cp -R proto/oriel "$stage/$name/proto"
for shell in bash fish zsh; do
    "$target/release/oriel-server" --completions "$shell" > "$stage/$name/completions/oriel-server.$shell"
    "$target/release/oriel" completions "$shell" > "$stage/$name/completions/oriel.$shell"
done

tar -C "$stage" --owner=0 --group=0 -czf "$out/$name.tar.gz" "$name"
echo "$out/$name.tar.gz"
