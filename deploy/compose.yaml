# Two nodes and their database. docs/cluster.md says how to use this.
x-node: &node
  build: ..
  init: true
  restart: unless-stopped
  # The models' keys and the bots' tokens, one a line.
  env_file: .env
  environment:
    TEAMGATE_STORE: postgres://teamgate:${POSTGRES_PASSWORD:?set it in deploy/.env}@database/teamgate
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: teamgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username teamgate
      interval: 2s
      retries: 30

  # A node that comes back under its hostname takes its work back at once.
  first:
    <<: *node
    hostname: first
    ports:
      - 127.0.0.1:8000:8000

  second:
    <<: *node
    hostname: second
    ports:
      - 127.0.0.1:8001:8000

volumes:
  database:
