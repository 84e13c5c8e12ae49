# Passed to the test binaries. `--include-ignored` adds the tests that need ../shared or other programs; see .ci/run.
TEST_FLAGS ?=
BENCHES := culling rooms extraction field frames streams operate tools
TARGET := $(or $(CARGO_TARGET_DIR),target)
PEERS := $(abspath $(TARGET))/peers

.PHONY: build setup demo test lint bench bench-gpu bench-peers dist wheel check-install

# The compiler's allocator then asks for huge pages, which saves it a twentieth of its time on Linux.
build: export MALLOC_CONF = thp:always,metadata_thp:always
build: setup
	cargo build --release --locked --bins

setup:
	@deploy/setup.sh

demo: build
	$(TARGET)/release/oriel demo --output demo.png --level demo.glb

# The GPU renderer is tested on lavapipe.
test:
	@deploy/setup.sh libvulkan1 mesa-vulkan-drivers
	cargo test --workspace --locked --no-fail-fast -- $(TEST_FLAGS)

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings

# The fleet is measured on a real PostgreSQL behind HAProxy, and the viewer in Chromium.
bench: build
	@deploy/setup.sh chromium haproxy postgresql
	cargo bench --workspace --locked $(addprefix --bench ,$(BENCHES))
	npm install --no-package-lock --no-audit --no-fund --prefix client/viewer
	node client/viewer/tests/benchmark.js $(TARGET)/release/oriel

bench-gpu: build
	cargo bench --workspace --locked --bench gpu

bench-peers: build $(PEERS)/ready
	ORIEL_PEERS_PYTHON=$(PEERS)/bin/python cargo bench --workspace --locked --bench peers
	ORIEL_PEERS_PYTHON=$(PEERS)/bin/python cargo bench --workspace --locked --bench field -- first-frame

$(PEERS)/ready:
	deploy/setup.sh chromium libvulkan1 mesa-vulkan-drivers python3-venv libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0
	python3 -m venv $(PEERS)
	$(PEERS)/bin/pip install numpy pillow panda3d panda3d-gltf panda3d-simplepbr pygfx gltflib imageio
	npm install --no-package-lock --no-audit --no-fund --prefix tests/benches/three
	touch $@

dist: setup
	deploy/dist.sh

wheel: build
	python/build-wheel $(TARGET)/release $(TARGET)/dist

# Three release builds, so it is for before a release and not for every commit.
check-install: setup
	.ci/install.sh
