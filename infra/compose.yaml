# Every role in a container of its own, on PostgreSQL and Kafka.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 24) PRICEWIRE_API_KEY=$(openssl rand -hex 24)   # keep both
#   docker compose --file infra/compose.yaml up --build --detach --scale fetcher=4
#
# Fetchers use the admin key until FETCHER_API_KEY gives them one with only the fetcher scope.
name: pricewire

x-role: &role
  build:
    context: ..
    dockerfile: infra/Dockerfile
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8750/healthz')"]
    interval: 10s
    timeout: 5s
    start_period: 60s

x-storing-role: &storing-role
  <<: *role
  environment:
    PRICEWIRE_DATABASE_URL: postgresql+psycopg://pricewire@postgres/pricewire
    # Kept out of the URL, where some characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    PRICEWIRE_KAFKA_BOOTSTRAP: kafka:9092
    PRICEWIRE_API_KEY: ${PRICEWIRE_API_KEY:?choose the admin key}
  networks: [default, database]
  depends_on:
    postgres: {condition: service_healthy}
    kafka: {condition: service_healthy}

services:
  scheduler:
    <<: *storing-role
    command: [run, scheduler, --host, 0.0.0.0, --port, "8750"]
    # For several schedulers, publish a range: SCHEDULER_PORTS=8750-8752 and --scale scheduler=3.
    ports: ["127.0.0.1:${SCHEDULER_PORTS:-8750}:8750"]

  ingest:
    <<: *storing-role
    command: [run, ingest, --host, 0.0.0.0, --port, "8750"]

  observers:
    <<: *storing-role
    command: [run, observers, --host, 0.0.0.0, --port, "8750"]

  crawler:
    <<: *storing-role
    command: [run, crawler, --host, 0.0.0.0, --port, "8750"]

  # Fetchers render strangers' pages, so they have neither the database's password nor a route to it.
  fetcher:
    <<: *role
    command: [run, fetcher, --host, 0.0.0.0, --port, "8750"]
    environment:
      PRICEWIRE_SERVER: http://scheduler:8750
      PRICEWIRE_API_KEY: ${FETCHER_API_KEY:-${PRICEWIRE_API_KEY:?choose the admin key}}
      PRICEWIRE_KAFKA_BOOTSTRAP: kafka:9092
    shm_size: 1gb
    deploy:
      replicas: 2
    depends_on:
      scheduler: {condition: service_healthy}
      kafka: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: pricewire
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    networks: [database]
    shm_size: 256mb
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the temporary server of the first start listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pricewire]
      interval: 5s
      start_period: 60s

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    stop_grace_period: 60s
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With no replica to fall back on, a message is flushed to disk before it is acknowledged.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:9092"]
      interval: 15s
      timeout: 15s
      start_period: 60s

networks:
  database:
    internal: true

volumes:
  postgres:
  kafka:
