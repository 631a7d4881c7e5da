# The keys of a single host, each with its default unless the comment says otherwise. Those for
# tokens, MQTT, Frigate, webhooks and NATS are on their pages in docs/. Only state_dir and cameras
# are required. Check a file with `reidd check`, and apply it with `systemctl reload reidd`.
# Keys marked (restart) cannot change in a reload.

# Names this site in every event's source. The default is "default". (restart)
site: head-office

# The folder for the store. Relative paths start at this file's folder. (restart)
state_dir: /var/lib/reidd

# The HTTP API and the console. Any address but loopback needs tokens. (restart)
listen: 127.0.0.1:8470

# A model file, or "bundled". By default the store keeps the model that it began with, even
# after an upgrade. Naming another expires every identity. (restart)
# model: site.safetensors

# Threads that turn crops into embeddings. The default is one for each core. (restart)
# workers: 2

gallery:
  retention: 30m          # an identity expires this long after it was last seen
  max_age: 12h            # or this long after it was created
  max_identities: 100000  # or, if it has gone unseen longest, once there are this many

matching:
  track_gap: 30s          # a track ends after this long with no crop
  # Raise this for fewer wrong links, and lower it for fewer missed ones.
  # min_probability: 0.8

events:
  dir: /var/log/reidd     # the default is <state_dir>/events (restart)
  retention: 72h          # in the store and in the log
  max_bytes: 10GB         # for each of the two

# Keep a small picture of each track for the console, until its identity expires.
thumbnails: false

# Keep descriptors for `reidd adapt --config`. They are personal data.
descriptors:
  keep: false
  retention: 24h
  max_bytes: 500MB

# Top-level keys that start with x- are ignored, so they can hold anchors.
x-spool: &spool
  pattern: "{track}/{time}.jpg"
  after: delete

cameras:
  # Every camera takes HTTP uploads. This one has no other feed.
  - id: gate

  - id: lobby
    silent_after: 2h      # emit camera.silent after this long with no crop; the default is never
    folder:
      <<: *spool
      path: /srv/crops/lobby

  - id: warehouse
    zone: depot           # cameras match each other only within a zone; those with none share one
    timezone: UTC         # of the dates in file names; the default is the host's
    clock_offset: -20s    # added to its times: this camera's clock is 20 s fast
    folder:
      path: /srv/crops/warehouse
      # With no pattern, every image is a crop with no track, dated by its modification time.
      pattern: "**/{time:%Y%m%d%H%M%S%3f}_{track}.jpg"
      after: move         # keep (the default), delete or move
      move_to: /srv/crops/read/warehouse
      start: backlog      # on first start read every file, not only the recent ones
      rescan: 2s          # for NFS and SMB, which send no notifications; the default is 10s

# Known walking times. What is not stated is learnt.
links:
  - { from: lobby, to: gate, min: 5s, max: 2m }
