# Two nodes behind HAProxy, on https://127.0.0.1:50051:
#   export ORIEL_TOKEN=$(openssl rand -hex 32) ORIEL_PEM="$(cat cert.pem key.pem)"
#   docker compose -f deploy/compose.yaml up --build
name: oriel

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  stop_grace_period: 15s
  cap_drop: [ALL]

x-environment: &environment
  ORIEL_SERVER_TOKEN: ${ORIEL_TOKEN:?set ORIEL_TOKEN to a secret of at least 16 characters}
  # TLS ends at the proxy, and the network behind it does not leave the machine.
  ORIEL_SERVER_ALLOW_PLAINTEXT: "true"
  ORIEL_SERVER_NODES: oriel-0,oriel-1
  ORIEL_SERVER_METRICS_LISTEN: 0.0.0.0:9464

services:
  oriel-0:
    <<: *node
    environment:
      <<: *environment
      ORIEL_SERVER_NODE: oriel-0
    volumes: ["oriel-0:/var/lib/oriel"]
  oriel-1:
    <<: *node
    environment:
      <<: *environment
      ORIEL_SERVER_NODE: oriel-1
    volumes: ["oriel-1:/var/lib/oriel"]
  proxy:
    image: haproxy:2.6
    restart: unless-stopped
    # The image's own signal waits for every stream to end.
    stop_signal: SIGTERM
    cap_drop: [ALL]
    ports: ["127.0.0.1:50051:50051"]
    environment:
      ORIEL_TLS_PEM: /run/secrets/tls.pem
    secrets: [tls.pem]
    volumes: ["./haproxy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]

# From a variable, since a mounted key file would have to be readable by the proxy's user.
secrets:
  tls.pem: {environment: ORIEL_PEM}

volumes:
  oriel-0:
  oriel-1:
