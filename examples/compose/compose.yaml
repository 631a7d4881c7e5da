# reidd beside Frigate and mosquitto. docs/how-to/install.md has the steps.
services:
  reidd:
    image: reidd
    restart: unless-stopped
    ports: ["127.0.0.1:8470:8470"]
    environment:
      REIDD_TOKEN: ${REIDD_TOKEN:?put a token in .env, as the manual shows}
    volumes:
      - ./reidd.yaml:/etc/reidd/reidd.yaml:ro
      - reidd:/var/lib/reidd
    depends_on: [mosquitto, frigate]

  # It takes anyone's messages, so its port is not published.
  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    command: mosquitto -c /mosquitto-no-auth.conf

  # In frigate/config.yml, set `mqtt: { host: mosquitto }` and `snapshots: { enabled: true }`.
  frigate:
    image: ghcr.io/blakeblackshear/frigate:stable
    restart: unless-stopped
    shm_size: 256mb
    ports: ["8971:8971"]
    volumes:
      - ./frigate:/config
      - frigate:/media/frigate

volumes:
  reidd:
  frigate:
