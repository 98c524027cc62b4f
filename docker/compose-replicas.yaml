# Three replicas on one PostgreSQL. See docs/scaling.md.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 32)
#   docker compose --file docker/compose-replicas.yaml up --build --detach
name: linserve-replicas
services:
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: linserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, linserve]
      interval: 2s
      retries: 30
    restart: unless-stopped
  linserve:
    image: linserve
    build:
      context: ..
      dockerfile: docker/Dockerfile
    deploy:
      replicas: 3
    depends_on:
      database:
        condition: service_healthy
    environment:
      LINSERVE_STORE: postgresql://linserve@database/linserve
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - tokens:/data  # so that one token serves for all three
    ports:
      - 127.0.0.1:50051-50053:50051
    mem_limit: 2g
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    restart: unless-stopped
    stop_grace_period: 30s
volumes:
  database:
  tokens:
