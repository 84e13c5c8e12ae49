# From the root of the repository: docker build -f deploy/Dockerfile -t oriel .

FROM rust:1.95-bookworm AS build
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends nasm && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin oriel-server --bin oriel \
    && install -D -t /out target/release/oriel-server target/release/oriel

FROM debian:bookworm-slim
# Only a GPU needs these, so `--build-arg GPU_PACKAGES=` makes a smaller image that draws on the CPU. Mesa has the AMD
# and Intel drivers. NVIDIA's runtime mounts its own, which links to EGL and Xext.
ARG GPU_PACKAGES="libegl1 libvulkan1 libxext6 mesa-vulkan-drivers"
# hadolint ignore=DL3008,SC2086
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates $GPU_PACKAGES \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/oriel --create-home oriel
COPY --from=build /out/ /usr/local/bin/
ENV ORIEL_SERVER_LISTEN=0.0.0.0:50051 \
    ORIEL_SERVER_DATA_DIR=/var/lib/oriel \
    ORIEL_SERVER_LOG_FORMAT=json \
    NVIDIA_DRIVER_CAPABILITIES=graphics,utility
USER 10001:10001
VOLUME /var/lib/oriel
EXPOSE 50051
ENTRYPOINT ["oriel-server"]
