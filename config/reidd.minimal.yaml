# The least that reidd needs. Send it crops with
#   curl --data-binary @crop.jpg 'http://127.0.0.1:8470/v1/cameras/lobby/crops?track=1'
state_dir: state
cameras:
  - id: lobby
  - id: gate
