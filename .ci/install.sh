#!/bin/bash
# Installs the committed tree each way that users can, and renders a file with each result, outside the checkout.
# Usage: .ci/install.sh [dist] [git] [package]     (default: all three)
# The builds share the target folder, so that dependencies are built once. Each replaces the release binaries in it.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# One triangle.
cat > "$work/model.gltf" << 'END'
{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
 "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
 "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]}],
 "bufferViews": [{"buffer": 0, "byteLength": 36}],
 "buffers": [{"byteLength": 36,
   "uri": "data:application/octet-stream;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA"}]}
END

# With the two binaries in the folder $1, the triangle must look different from the empty space behind the camera.
render_with() (
    cd "$work"
    rm -f seen.png unseen.png
    oriel=(env -u ORIEL_SERVER "PATH=$1" oriel render model.gltf --size 64x64 --eye "0.3,0.3,2")
    "${oriel[@]}" --target 0.3,0.3,0 -o seen.png
    "${oriel[@]}" --target 0.3,0.3,4 -o unseen.png
    [[ -s seen.png && -s unseen.png ]] && ! cmp -s seen.png unseen.png
)

from_dist() {
    tarball=$("$root/deploy/dist.sh" "$work")
    mkdir "$work/dist"
    tar -xzf "$tarball" -C "$work/dist" --strip-components 1
    render_with "$work/dist/bin"
}

from_git() {
    cargo install --locked --git "file://$root" --rev "$(git -C "$root" rev-parse HEAD)" --root "$work/git" \
        oriel-server oriel-cli
    render_with "$work/git/bin"
}

# The packages are unpacked side by side and built from nothing else, as a registry would serve them.
from_package() {
    git clone --quiet "$root" "$work/checkout"
    (cd "$work/checkout" && cargo package --workspace --exclude oriel-tests --no-verify --target-dir "$work/packaged")
    mkdir "$work/crates"
    cd "$work/crates"
    printf '[workspace]\nresolver = "3"\nmembers = ["oriel-*"]\n[patch.crates-io]\n' > Cargo.toml
    for crate in "$work"/packaged/package/*.crate; do
        tar -xzf "$crate"
        folder=$(basename "$crate" .crate)
        echo "${folder%-[0-9]*} = { path = \"$folder\" }" >> Cargo.toml
    done
    sed -n '/^\[profile/,$p' "$work/checkout/Cargo.toml" >> Cargo.toml
    cp "$work/checkout/Cargo.lock" .
    rm -rf "$work/checkout"
    cargo build --release --bin oriel-server --bin oriel
    render_with "$CARGO_TARGET_DIR/release"
    cd "$root"
}

(($#)) || set -- package git dist
for way; do
    case $way in
        dist) from_dist ;;
        git) from_git ;;
        package) from_package ;;
        *) echo "unknown way to install: $way" >&2 && exit 2 ;;
    esac
    echo "Installed by $way, the binaries render a file."
done
