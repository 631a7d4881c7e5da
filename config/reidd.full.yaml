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

# For a detector, or a model of a network: see docs/how-to/networks.md. (restart)
# onnxruntime: /opt/onnxruntime/lib/libonnxruntime.so
network:
  provider: cpu           # or openvino, xnnpack or cuda, with their own `options`
  thinning: true          # describe only a few crops a second of each track

# For cameras that have `video`: see docs/how-to/video.md.
# detector:
#   model: yolox_nano.onnx # the default is the one from `reidd fetch yolox-nano`
#   format: yolox         # or yolov8
#   min_score: 0.5        # the score that a box needs to begin a track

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

visits:
  settle: 10s             # a new identity waits this long before its visit.started

events:
  dir: /var/log/reidd     # the default is <state_dir>/events (restart)
  retention: 72h          # in the store and in the log
  max_bytes: 10GB         # for each of the two

# Keep a small picture of each track for the console, until its identity expires.
thumbnails: false

# Keep each track's embedding and thumbnail this long after its identity expires, so that search
# can look back. They are personal data. By default none is kept.
# history: { keep: 24h }

# The time zone of reports. The default is the host's.
# timezone: Europe/London
reports:
  retention: 400d         # of their totals, which name no one

# What an operator may tag an identity as. A tag is a role, never a name.
tags: [staff, follow]

# Fit a model to this site while running. It keeps a sketch of each track, which is personal data.
learning:
  enabled: false
  retention: 72h
  max_tracks: 20000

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
    # Points run from [0, 0] at the top left to [1, 1] at the bottom right. By default there are none.
    size: [1280, 720]     # of the frame; needed only if reidd never sees a whole one
    lines:
      - { id: entrance, from: [0.1, 0.8], to: [0.9, 0.8], inside: [0.5, 0.2] }
    areas:
      - { id: display, corners: [[0.6, 0.3], [0.9, 0.3], [0.9, 0.7], [0.6, 0.7]] }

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

  # - id: yard
  #   video:              # needs ffmpeg and the detector
  #     url: rtsp://cam.lan/sub
  #     user: viewer
  #     password: { file: yard.secret }
  #     fps: 7            # the most frames a second that are looked at
  #     timeout: 10s      # the stream has stalled after this long with no frame
  #     aspect: "16:9"    # for a camera that squeezes its picture; the default is what it states
  #     transport: tcp    # or udp
  #     clock: camera     # or host, if the times in the stream are wrong
  #     hwaccel: vaapi    # or cuda or drm; the default is to decode on the processor
  #     mask: [[[0, 0], [1, 0], [1, 0.2], [0, 0.2]]]  # where no one is looked for; the default is nowhere

# Known walking times. What is not stated is learnt.
links:
  - { from: lobby, to: gate, min: 5s, max: 2m }
