# docker compose --file docker/compose.yaml up --build
name: linserve
services:
  linserve:
    image: linserve
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      # Only this machine can reach the published port. See docs/security.md before you change that.
      LINSERVE_NO_AUTH: "1"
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
