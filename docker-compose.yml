# drover with Temporal on PostgreSQL, on one Docker host. See docs/deployment.md.
# Profiles: workers, gitea, observability.
name: drover

x-drover: &drover
  image: drover
  pull_policy: never
  restart: unless-stopped
  # Agents save a checkpoint, and then forge calls finish.
  stop_grace_period: 1m
  # Sandboxes are containers beside this one, so it needs the group of the engine's socket.
  group_add: ["${DOCKER_GID:-0}"]
  healthcheck:
    test: [CMD, curl, -fsS, "http://127.0.0.1:8420/healthz"]
    interval: 10s
    start_period: 2m

x-telemetry: &telemetry
  DROVER_LOG_FORMAT: json
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

x-model-keys: &model-keys
  ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}

x-worker: &worker
  <<: *drover
  profiles: [workers]
  depends_on:
    drover: {condition: service_healthy}
  volumes:
    # With no name, so that each replica has its own.
    - /data
    - artifacts:/artifacts
    - ${DROVER_CONFIG_DIR:-./deploy/compose}:/etc/drover:ro
    - /var/run/docker.sock:/var/run/docker.sock

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:1.32.1
  restart: on-failure

services:
  drover:
    <<: *drover
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [serve]
    depends_on:
      temporal-namespace: {condition: service_completed_successfully}
      sandbox-image: {condition: service_completed_successfully}
    environment:
      <<: [*telemetry, *model-keys]
      DROVER_DASHBOARD_TOKEN: ${DROVER_DASHBOARD_TOKEN:?set it to 16 or more random characters}
      FORGE_TOKEN: ${FORGE_TOKEN:-}
      FORGE_READ_TOKEN: ${FORGE_READ_TOKEN:-}
    ports: ["127.0.0.1:8420:8420"]
    volumes:
      - data:/data
      - artifacts:/artifacts
      - ${DROVER_CONFIG_DIR:-./deploy/compose}:/etc/drover:ro
      - /var/run/docker.sock:/var/run/docker.sock

  # It is here to be built, and exits at once.
  sandbox-image:
    image: drover-sandbox
    build: deploy/sandbox
    pull_policy: build
    command: ["true"]
    network_mode: none

  agents:
    <<: *worker
    command: [worker, --queues, agents, --listen, ":8420"]
    environment:
      <<: [*telemetry, *model-keys]
      FORGE_READ_TOKEN: ${FORGE_READ_TOKEN:-}

  gates:
    <<: *worker
    command: [worker, --queues, gates, --listen, ":8420"]
    environment:
      <<: *telemetry
      FORGE_READ_TOKEN: ${FORGE_READ_TOKEN:-}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &postgres-password ${POSTGRES_PASSWORD:?set it to random letters and digits}
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, temporal]
      interval: 5s
      start_period: 1m
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql/data"]

  temporal-schema:
    <<: *temporal-tools
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: *postgres-password
    networks: [database]
    command:
      - sh
      - -ec
      - |
        migrate() {
          export SQL_DATABASE=$$1
          temporal-sql-tool create-database
          temporal-sql-tool setup-schema --version 0.0
          temporal-sql-tool update-schema --schema-dir /etc/temporal/schema/postgresql/v12/$$2/versioned
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  temporal:
    image: temporalio/server:1.32.1
    restart: unless-stopped
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *postgres-password
      SQL_MAX_CONNS: "10"
      BIND_ON_IP: 0.0.0.0
      # Its four services share this container.
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
      LOG_LEVEL: warn
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      start_period: 1m
    networks: [default, database]
    ports: ["127.0.0.1:7233:7233"]
    volumes: ["./deploy/compose/temporal.yaml:/etc/temporal/dynamic.yaml:ro"]

  temporal-namespace:
    <<: *temporal-tools
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - sh
      - -c
      - |
        until temporal operator namespace describe --namespace default; do
          temporal operator namespace create --namespace default --retention 90d
          sleep 2
        done

  temporal-ui:
    image: temporalio/ui:2.55.0
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # It has no login, and a signal can approve a merge.
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
    ports: ["127.0.0.1:8233:8080"]

  gitea:
    image: gitea/gitea:1.25
    profiles: [gitea]
    restart: unless-stopped
    environment:
      GITEA__security__INSTALL_LOCK: "true"
      GITEA__server__DISABLE_SSH: "true"
      GITEA__server__ROOT_URL: http://localhost:3000/
      GITEA__service__DISABLE_REGISTRATION: "true"
      GITEA__webhook__ALLOWED_HOST_LIST: drover
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["gitea:/data"]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [observability]
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/observability/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/observability/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  # Traces come here once OTEL_EXPORTER_OTLP_ENDPOINT is http://jaeger:4318.
  jaeger:
    image: jaegertracing/all-in-one:1.72.0
    profiles: [observability]
    restart: unless-stopped
    environment:
      COLLECTOR_OTLP_HTTP_HOST_PORT: 0.0.0.0:4318
      MEMORY_MAX_TRACES: "5000"
    ports: ["127.0.0.1:16686:16686"]

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [observability]
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/drover.json
    ports: ["127.0.0.1:3001:3000"]
    volumes:
      - ./deploy/observability/grafana-datasources.yaml:/etc/grafana/provisioning/datasources/drover.yaml:ro
      - ./deploy/observability/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/drover.yaml:ro
      - ./deploy/observability/dashboard.json:/etc/grafana/dashboards/drover.json:ro

networks:
  database: {internal: true}

volumes:
  artifacts:
  data:
  gitea:
  postgres:
  prometheus:
