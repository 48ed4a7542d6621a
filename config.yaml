# The demo: generated recordings, stand-ins for the pretrained networks, and tiny models.
# It needs no download and no GPU. For real data, start from `seldflow init DIR --dataset PATH`.
classes: [Female speech, Male speech, Clapping, Telephone, Bell]
datasets:
  - {path: data/demo, generator: "seldflow.demo.dataset:Generator"}

video:
  keypoints:
    detector: {name: "seldflow.demo.vision:Detector"}
    pose: {name: "seldflow.demo.vision:Pose"}

events:
  sources:
    audioset:
      kind: audioset
      path: data/demo/audioset/audio
      tables: [data/demo/audioset/audioset_train_strong.tsv]
  ontology: data/demo/audioset/ontology.json
  tagger: {name: "seldflow.demo.tagger:Tagger"}
  filter: {thd1: 0.5, thd2: 0.5}
synthesis:
  scenes: 24
  rooms: [{kind: simulated, count: 4, rt60_s: [0.2, 0.45]}]
  scene: {duration_s: 30, same_class_overlap: false, snr_db: [15, 30]}

model: {channels: 8, width: 64, layers: 1, heads: 4, blocks_per_stage: 1, pool_early: true, dropout: 0}
training: {steps: 700, batch_size: 16, clip_s: 2, learning_rate: 0.004, validations: 5}

# Each experiment overrides the sections above. Stages that experiments share are built once.
experiments:
  teacher: {}
  student:
    teacher: teacher
    model: {video: true}
    training: {steps: 200, learning_rate: 0.0005}
  student-fusion:
    extends: student
    decoding: {fusion: true}
  crnn-mic:
    features: {kind: mic-gcc}
    model: {name: crnn-2023, output: accdoa, channels: 16, width: 64, layers: 1, heads: 4, dropout: 0}
  ensemble:
    ensemble: [teacher, crnn-mic]
compare: [student, student-fusion]
