# PostgreSQL, Temporal, its web UI and any number of workers. In this folder:
#
#   umask 077
#   for name in POSTGRES TEMPORAL WAYBILL; do echo "${name}_PASSWORD=$(openssl rand -hex 16)"; done >.env
#   printf 'AWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=%s\n' "$KEY_ID" "$SECRET" >origins.env
#   docker compose up --detach --scale worker=4
#   docker compose run --rm worker run retail s3://deliveries/retail/ --out s3://reports/retail/
#
# origins.env has the workers' credentials, as in docs/origins.md. With remote inputs and outputs they
# share no disk. These settings in .env are optional:
#
#   WAYBILL_KEYS   a directory of key files and known_hosts, which origins.env refers to as /keys/NAME
#   WAYBILL_DATA   a directory of definitions, local inputs and outputs, which is mounted as /data
#   WAYBILL_USER   the UID:GID that may read the first and write the second
#
# The UI is at http://localhost:8233. Neither it nor Temporal asks who is calling, so their ports
# must stay on loopback.
name: waybill

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.0}
  entrypoint: [/bin/sh, -euc]
  restart: on-failure:5

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, -c, max_connections=300, -c, shared_buffers=1GB, -c, max_wal_size=8GB]
    shm_size: 1gb
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
      TEMPORAL_PASSWORD: ${TEMPORAL_PASSWORD:?set it in docker/.env}
      WAYBILL_PASSWORD: ${WAYBILL_PASSWORD:?set it in docker/.env}
    ports: ["127.0.0.1:5432:5432"]
    volumes:
      - postgres:/var/lib/postgresql
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      # Over TCP, since the server that runs databases.sql listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s
      retries: 30

  temporal-schema:
    <<: *temporal-tools
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: ${TEMPORAL_PASSWORD}
    command:
      - |
        migrate() {
          temporal-sql-tool --database "$$1" setup-schema --version 0.0
          temporal-sql-tool --database "$$1" update-schema --schema-name "postgresql/v12/$$2"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.31.0}
    restart: unless-stopped
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_PASSWORD}
      BIND_ON_IP: 0.0.0.0
    ports: ["127.0.0.1:7233:7233"]
    volumes: ["./temporal.yaml:/etc/temporal/config/dynamicconfig/docker.yaml:ro"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      retries: 30

  temporal-namespace:
    <<: *temporal-tools
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        temporal operator namespace describe --namespace default ||
          temporal operator namespace create --namespace default --retention 720h

  ui:
    image: temporalio/ui:${TEMPORAL_UI_VERSION:-2.55.0}
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
    ports: ["127.0.0.1:8233:8080"]

  worker:
    build: {context: .., dockerfile: docker/Dockerfile}
    restart: unless-stopped
    depends_on:
      temporal-namespace: {condition: service_completed_successfully}
    command: [worker, --listen, ":9090"]
    user: ${WAYBILL_USER:-65532:65532}
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    env_file: [{path: origins.env, required: false}]
    environment:
      WAYBILL_DATABASE_URL: postgres://waybill@postgres/waybill?sslmode=disable
      PGPASSWORD: ${WAYBILL_PASSWORD}
      TEMPORAL_ADDRESS: temporal:7233
    # Each worker gets a free port for /healthz and /metrics, which `docker compose ps` shows.
    ports: ["127.0.0.1::9090"]
    volumes: ["${WAYBILL_DATA:-data}:/data", "${WAYBILL_KEYS:-keys}:/keys:ro"]
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/healthz"]
      interval: 10s

volumes:
  postgres:
  data:
  keys:
