# reidd's configuration, as installed at /etc/reidd/reidd.yaml. reidd.full.yaml shows more keys.
# Check changes with `sudo -u reidd reidd check`, and apply them with `systemctl reload reidd`.

state_dir: /var/lib/reidd
events:
  dir: /var/log/reidd

cameras:
  # Send it crops with
  #   curl --data-binary @crop.jpg 'http://127.0.0.1:8470/v1/cameras/lobby/crops?track=1'
  - id: lobby

  # A folder needs a drop-in too: see `systemctl cat reidd`.
  # - id: gate
  #   folder: { path: /srv/crops/gate, pattern: "{track}/{time}.jpg", after: delete }
