# UNTESTED: this file has not been run. Two replicas on one PostgreSQL, behind HAProxy.
#
#   for name in STANDIN_KEY POSTGRES_PASSWORD STANDIN_SALES STANDIN_OFFICER; do
#     echo "$name=$(openssl rand -hex 32)"
#   done > .env            # keep it: without STANDIN_KEY the database cannot be read
#   docker compose up
#
# Agents then call http://localhost:8787/mcp/crm with the token in STANDIN_SALES.

x-replica: &replica
  build: { context: ../.., dockerfile: examples/gateway/Containerfile }
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    # The database is on this file's private network. Across machines, drop sslmode=disable.
    STANDIN_DATABASE_URL: postgres://standin:${POSTGRES_PASSWORD:?}@postgres/standin?sslmode=disable
    STANDIN_KEY: ${STANDIN_KEY:?}
    STANDIN_SALES: ${STANDIN_SALES:?}
    STANDIN_OFFICER: ${STANDIN_OFFICER:?}

services:
  replica-a:
    <<: *replica
    volumes: [home-a:/var/lib/standin, ./config:/config:ro, ../code:/examples:ro]
  replica-b:
    <<: *replica
    volumes: [home-b:/var/lib/standin, ./config:/config:ro, ../code:/examples:ro]
  balancer:
    image: docker.io/library/haproxy:2.8
    ports: ["127.0.0.1:8787:8787"]
    volumes: [./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro]
    depends_on: [replica-a, replica-b]
  postgres:
    image: docker.io/library/postgres:15
    environment:
      POSTGRES_USER: standin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U standin
      interval: 2s
      retries: 30

volumes:
  home-a:
  home-b:
  database:
