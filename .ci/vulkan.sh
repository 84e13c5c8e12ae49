#!/usr/bin/env bash
# Runs the tests of pictures on the GPU renderer: on lavapipe under Vulkan's validation layers, and on SwiftShader.
# Needs Debian's chromium, mesa-vulkan-drivers and vulkan-validationlayers, and binaries that `make test` has built.
set -euo pipefail
cd "$(dirname "$0")/.."
log=$(mktemp)
trap 'rm -f "$log"' EXIT

# The tests that choose their own adapters have run already. The field's own tests would take too long, since a software
# driver is slow to composite; the gallery, which both renderers must draw alike, stands in for them.
skipped=(--skip machines:: --skip adapters::antialiased --skip adapters::goldens --skip adapters::both_renderers_agree)
pictures() {
  cargo test --workspace --locked --no-fail-fast "$@" -- --include-ignored "${skipped[@]}"
}

VK_LAYER_SETTINGS_PATH=$PWD/.ci/vk_layer_settings.txt VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation ORIEL_ADAPTER=llvmpipe \
  pictures --test look --test rooms --test extraction 2>&1 | tee "$log"
# A run without the layers would find nothing.
grep -q 'Khronos Validation Layer Active' "$log"
if grep -E 'Validation (Error|Warning)' "$log" >&2; then
  echo "Vulkan's validation layers objected." >&2
  exit 1
fi

# SwiftShader snaps vertices to a sixteenth of a pixel. That opens cracks between rooms, and moves shading by more than
# the closed forms allow. With four samples it also takes each one's depth at the place that mirrors it across the pixel,
# which lets hidden triangles through. The tests that would see either are left to lavapipe.
skipped+=(--skip adapters:: --skip levels::library --skip heaps:: --skip a_thousand_small_lights --skip a_sunlit_sphere)
VK_ICD_FILENAMES=/usr/lib/chromium/vk_swiftshader_icd.json ORIEL_ADAPTER=swiftshader \
  pictures --test look --test rooms
