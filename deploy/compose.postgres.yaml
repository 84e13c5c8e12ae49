# Any number of nodes on one database, behind HAProxy on https://127.0.0.1:50051:
#   export ORIEL_TOKEN=$(openssl rand -hex 32) ORIEL_PEM="$(cat cert.pem key.pem)"
#   export ORIEL_DATABASE_PASSWORD=$(openssl rand -hex 32)
#   docker compose -f deploy/compose.postgres.yaml up --build --scale node=3
name: oriel-postgres

services:
  database:
    image: postgres:15
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: oriel
      POSTGRES_PASSWORD: ${ORIEL_DATABASE_PASSWORD:?set ORIEL_DATABASE_PASSWORD to a secret of letters and digits}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 2s
      retries: 30
    networks: [database]
    volumes: ["database:/var/lib/postgresql/data"]
  node:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # The ids of temporary worlds end in the container's name, and the proxy finds it by that.
    entrypoint: [sh, -c, 'exec oriel-server --node "$$HOSTNAME"']
    deploy: {replicas: 2}
    depends_on:
      database: {condition: service_healthy}
    restart: unless-stopped
    stop_grace_period: 15s
    cap_drop: [ALL]
    networks: [database, nodes]
    environment:
      # TLS ends at the proxy, and the networks behind it do not leave the machine.
      ORIEL_SERVER_STORE: postgres://oriel:${ORIEL_DATABASE_PASSWORD}@database/oriel?sslmode=disable
      ORIEL_SERVER_ALLOW_PLAINTEXT: "true"
      # The image sets a folder, which a database replaces.
      ORIEL_SERVER_DATA_DIR: ""
      ORIEL_SERVER_TOKEN: ${ORIEL_TOKEN:?set ORIEL_TOKEN to a secret of at least 16 characters}
      ORIEL_SERVER_METRICS_LISTEN: 0.0.0.0:9464
  proxy:
    image: haproxy:2.6
    restart: unless-stopped
    # The image's own signal waits for every stream to end.
    stop_signal: SIGTERM
    cap_drop: [ALL]
    networks: [nodes]
    ports: ["127.0.0.1:50051:50051"]
    environment:
      ORIEL_TLS_PEM: /run/secrets/tls.pem
      ORIEL_POOL: node
      ORIEL_DOMAIN: .oriel-nodes
    secrets: [tls.pem]
    volumes: ["./haproxy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]

networks:
  database: {internal: true}
  nodes: {name: oriel-nodes}

# From a variable, since a mounted key file would have to be readable by the proxy's user.
secrets:
  tls.pem: {environment: ORIEL_PEM}

volumes:
  database:
