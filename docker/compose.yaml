# One process, with its embedded engine.
#
#   export SENDER_TOKEN=$(openssl rand -hex 16) OPS_TOKEN=$(openssl rand -hex 16)
#   docker compose -f docker/compose.yaml up --build

name: undercover

services:
  hub:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      SENDER_TOKEN: ${SENDER_TOKEN:?set it to a long random text}
      OPS_TOKEN: ${OPS_TOKEN:?set it to a long random text}
      UNDERCOVER_TOKEN: ${OPS_TOKEN} # for `docker compose exec hub undercover jobs`
    ports:
      - 127.0.0.1:8081:8081
      - 127.0.0.1:8082:8082
    volumes:
      # The folder, since a mounted file would stay the old one after an editor replaces it.
      - ./config:/config:ro
      - data:/data
    restart: unless-stopped
    stop_grace_period: 45s

volumes:
  data:
