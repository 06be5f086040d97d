# Two API processes and two workers, on Temporal with PostgreSQL and its Web UI.
#
#   export SENDER_TOKEN=$(openssl rand -hex 16) OPS_TOKEN=$(openssl rand -hex 16) POSTGRES_PASSWORD=$(openssl rand -hex 16)
#   docker compose -f docker/compose.cluster.yaml up --build

name: undercover-cluster

x-hub: &hub
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    SENDER_TOKEN: ${SENDER_TOKEN:?set it to a long random text}
    OPS_TOKEN: ${OPS_TOKEN:?set it to a long random text}
    UNDERCOVER_TOKEN: ${OPS_TOKEN}
    UNDERCOVER_UI_URL: http://127.0.0.1:8233
    TEMPORAL_ADDRESS: temporal:7233
  volumes:
    - ./config:/config:ro
  depends_on:
    namespace:
      condition: service_completed_successfully
  restart: unless-stopped
  stop_grace_period: 45s

services:
  api-1:
    <<: *hub
    command: [serve, --only, api]
    ports:
      - 127.0.0.1:8081:8081
      - 127.0.0.1:8082:8082

  api-2:
    <<: *hub
    command: [serve, --only, api]
    ports:
      - 127.0.0.1:8091:8081
      - 127.0.0.1:8092:8082

  worker:
    <<: *hub
    command: [serve, --only, worker]
    deploy:
      replicas: 2

  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random text, and keep it}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 2s
      retries: 60
    restart: unless-stopped

  # Makes the two databases, and brings them up to the server's version.
  schema:
    image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.32.1}
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: ${POSTGRES_PASSWORD}
    command:
      - sh
      - -euc
      - |
        prepare() {
          temporal-sql-tool --database "$$1" create-database
          temporal-sql-tool --database "$$1" setup-schema --version 0.0
          temporal-sql-tool --database "$$1" update-schema --schema-dir "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility
    depends_on:
      postgres:
        condition: service_healthy

  # It has no login, so its port isn't published.
  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.32.1}
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD}
      BIND_ON_IP: 0.0.0.0
    volumes:
      - ./temporal.yaml:/etc/temporal/config/dynamicconfig/docker.yaml:ro
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 2s
      retries: 60
    depends_on:
      schema:
        condition: service_completed_successfully
    restart: unless-stopped

  namespace:
    image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.32.1}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - sh
      - -euc
      - |
        for try in $$(seq 60); do
          temporal workflow count --namespace default && exit
          temporal operator namespace create --namespace default --retention 7d || true
          sleep 2
        done
        exit 1
    depends_on:
      temporal:
        condition: service_healthy

  ui:
    image: temporalio/ui:${TEMPORAL_UI_VERSION:-2.55.0}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
    ports:
      - 127.0.0.1:8233:8080
    depends_on:
      temporal:
        condition: service_healthy
    restart: unless-stopped

volumes:
  postgres:
