# How to start, upgrade and back up: docs/operations.md. The variables are in .env.example.
name: borso

x-logging: &logging
  driver: local  # rotates by itself

x-borso: &borso
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging
  volumes:
    - data:/data
    - ${IMPORT_FOLDER:-./import}:/import:ro

x-catalogue: &catalogue
  env_file:
    - path: .env
      required: false
  depends_on:
    postgres:
      condition: service_healthy

x-settings: &settings
  BORSO_DATA: /data
  BORSO_IMPORT_ROOTS: /import
  BORSO_LOG_FORMAT: ${BORSO_LOG_FORMAT:-json}
  BORSO_DATABASE_URL: postgresql://borso@postgres:5432/borso
  # Apart from the URL, so that it may hold any character.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, see .env.example}

services:
  postgres:
    image: postgres:15.18-bookworm
    restart: unless-stopped
    stop_grace_period: 1m
    shm_size: 1gb
    logging: *logging
    command: [postgres, -c, shared_buffers=1GB, -c, max_wal_size=4GB, -c, max_connections=200]
    environment:
      POSTGRES_USER: borso
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, see .env.example}
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that sets up a new database listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, borso]
      interval: 2s
      retries: 150

  api:
    <<: [*borso, *catalogue]
    command: [borso, serve, --no-worker]
    environment:
      <<: *settings
      BORSO_HOST: 0.0.0.0
      BORSO_PORT: "8000"
      BORSO_ADMIN_KEY: ${BORSO_ADMIN_KEY:?set it in .env, see .env.example}
    ports:
      - ${LISTEN:-127.0.0.1:8000}:8000

  indexer:
    <<: [*borso, *catalogue]
    command: [borso, worker]
    environment:
      <<: *settings
      BORSO_DASK_SCHEDULER: ${BORSO_DASK_SCHEDULER:-${COMPOSE_PROFILES:+tcp://scheduler:8786}}
    networks: [default, cluster]
    cpu_shares: 256  # searches go first
    healthcheck:
      disable: true

  # The scheduler runs any code that it is sent. Never publish its port.
  scheduler:
    <<: *borso
    profiles: [cluster]
    command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    volumes: []
    networks: [cluster]
    healthcheck:
      disable: true

  encoder:
    <<: *borso
    profiles: [cluster]
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "${ENCODER_THREADS:-1}", --no-nanny, --no-dashboard]
    environment:  # each is passed on only if it is set
      BORSO_DECODE_MEMORY:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_REGION:
      AWS_ENDPOINT:
      AWS_ALLOW_HTTP:
    depends_on: [scheduler]
    networks: [cluster]
    cpu_shares: 256
    healthcheck:
      disable: true

networks:
  cluster:

volumes:
  database:
  data:
