state_dir: /var/lib/reidd/state
listen: 0.0.0.0:8470
access:
  tokens: [{ name: owner, scope: admin, secret: { env: REIDD_TOKEN } }]
thumbnails: true
# For a home. By default, anyone who is away for 30 minutes is someone new.
gallery: { retention: 24h, max_age: 24h }
brokers: [{ id: home, url: "mqtt://mosquitto:1883" }]
frigate: [{ id: nvr, url: "http://frigate:5000" }]
# Give each camera the name that it has in Frigate.
cameras:
  - { id: porch, frigate: {} }
  - { id: garden, frigate: {} }
