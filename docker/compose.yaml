# docker compose --file docker/compose.yaml up --build --detach
# export LINSERVE_TOKEN=$(docker compose --file docker/compose.yaml exec linserve linserve-server --show-token)
name: linserve
services:
  linserve:
    image: linserve
    build:
      context: ..
      dockerfile: docker/Dockerfile
    ports:
      - 127.0.0.1:50051:50051
    volumes:
      - data:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    restart: unless-stopped
    stop_grace_period: 30s
volumes:
  data:
